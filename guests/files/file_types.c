#include "file_types.h"

#include "base/scope.h"
#include "call.h"

static const struct {
    const char *names, *glob; /* Each name is followed by a space. */
} types[] = {
    {"asm ", "*.{asm,s,S}"},
    {"c ", "*.{c,h,H}{,.in}"},
    {"clojure ", "*.{clj,cljc,cljs}"},
    {"cmake ", "{*.cmake,CMakeLists.txt}"},
    {"cpp c++ ", "*.{{C,cc,cpp,cxx,h,H,hh,hpp,hxx}{,.in},inl}"},
    {"cs csharp ", "*.cs"},
    {"css ", "*.{css,scss}"},
    {"csv ", "*.csv"},
    {"dart ", "*.dart"},
    {"docker ", "*Dockerfile*"},
    {"elixir ", "*.{ex,exs,eex,heex}"},
    {"erlang ", "*.{erl,hrl}"},
    {"go golang ", "*.go"},
    {"graphql ", "*.{graphql,graphqls}"},
    {"h ", "*.{h,hh,hpp}"},
    {"haskell hs ", "*.{hs,lhs,hsc}"},
    {"html ", "*.{html,htm,ejs}"},
    {"java ", "*.{java,jsp,properties}"},
    {"js javascript jsx ", "*.{js,jsx,mjs,cjs,vue}"},
    {"json ", "*.json"},
    {"julia ", "*.jl"},
    {"kotlin kt ", "*.{kt,kts}"},
    {"lua ", "*.lua"},
    {"make ", "{{GNUm,M,m}akefile{,.am,.in},*.mk,*.mak}"},
    {"md markdown ", "*.{md,markdown,mdx}"},
    {"nix ", "*.nix"},
    {"objc ", "*.{h,m}"},
    {"ocaml ", "*.{ml,mli,mll,mly}"},
    {"perl ", "*.{pl,pm,perl,t}"},
    {"php ", "*.{php,phtml}"},
    {"protobuf proto ", "*.proto"},
    {"py python ", "*.{py,pyi}"},
    {"r ", "*.{R,r,Rmd}"},
    {"rst ", "*.rst"},
    {"ruby rb ", "{*.rb,*.rake,*.gemspec,Gemfile,Rakefile}"},
    {"rust rs ", "*.rs"},
    {"scala ", "*.{scala,sbt}"},
    {"sh bash shell ", "{*.{sh,bash,ksh,zsh},.bashrc,.profile,.zshrc}"},
    {"sql ", "*.{sql,psql}"},
    {"svelte ", "*.svelte"},
    {"swift ", "*.swift"},
    {"tex ", "*.{tex,sty,cls,bib}"},
    {"tf terraform ", "*.{tf,tfvars}"},
    {"toml ", "{*.toml,Cargo.lock}"},
    {"ts typescript tsx ", "*.{ts,tsx,mts,cts}"},
    {"txt ", "*.txt"},
    {"vue ", "*.vue"},
    {"xml ", "*.{xml,xsd,xsl,xslt,dtd}"},
    {"yaml yml ", "*.{yaml,yml}"},
    {"zig ", "*.zig"},
};

const char *file_type_glob(const char *name) {
    for (size_t i = 0; i < COUNT(types); i++)
        for (const char *at = types[i].names; *at; at = strchr(at, ' ') + 1)
            if (span_equal((struct span){at, strchr(at, ' ')}, span_of_text(name)))
                return types[i].glob;
    reply_format("There is no type '%s'. Use the glob parameter, or one of: ", name);
    for (size_t i = 0; i < COUNT(types); i++)
        reply_text(types[i].names);
    reply.length--;
    reply_send_error();
}
