#include "lang/language.h"

#include <strings.h>

#include "base/scope.h"
#include "base/text.h"
#include "hutch.h"
#include "sandbox/snippets.h"

/* A statement comes before the tests, so that code which is cut short cannot swallow them. */
#define NODE_TESTS {";hutchTests.begin();", ";hutchTests.end('{mark}');"}
/* The linker puts these two around the tests' main. */
#define AFTER_C_TESTS                                                                              \
    "int __real_main(int, char **, char **); "                                                     \
    "long hutch_write(int, const void *, unsigned long) __asm__(\"write\"); "                      \
    "int __wrap_main(int count, char **words, char **env) { "                                      \
    "static const char mark[] = \"\\036\" \"{mark}\"; "                                            \
    "int code = __real_main(count, words, env); "                                                  \
    "hutch_write(2, mark, sizeof mark - 1); return code; }"
#define AFTER_RUST_TESTS                                                                           \
    "#[unsafe(no_mangle)] extern \"C\" fn __wrap_main(count: i32, words: usize) -> i32 { "         \
    "unsafe extern \"C\" { fn __real_main(count: i32, words: usize) -> i32; } "                    \
    "let code = unsafe { __real_main(count, words) }; "                                            \
    "if code != 101 { eprint!(\"\\x1e{mark}\"); } code }"

/* Python's -B keeps __pycache__ out of the work dir. */
static const struct language languages[] = {
    {"python", "py", "py", .toolchains = {"python3"}, .shims = {"python"},
     .run = {"{0}", "-B", "{shims}/python/hutch_script.py", "{source}"},
     .fork_server = {"{0}", "-B", "{shims}/python/hutch_fork_server.py", "{preload}"},
     .cell_server = {"{0}", "-B", "{shims}/python/hutch_fork_server.py", "--cells", "{preload}"},
     .keeper = {"{0}", "-B", "{shims}/python/hutch_keeper.py"}, .takes_streams = true,
     .tests = {"pass\n# hutch-tests {mark}", ""}},
    {"javascript", "js", "mjs", .toolchains = {"node"}, .shims = {"node"},
     .run = {"{0}", "{shims}/node/script.js", "{source}"},
     .keeper = {"{0}", "{shims}/node/keeper.js"}, .tests = NODE_TESTS},
    {"typescript", "ts", "ts", .toolchains = {"node"}, .shims = {"node", "typescript"},
     .transpiler = {"{0}", "{shims}/typescript/transpiler.js"},
     .run = {"{0}", "{shims}/typescript/script.js", "{output}"}, .tests = NODE_TESTS},
    /* From stdin, rustc looks for modules and included files in the current directory. */
    {"rust", "rs", "rs", .toolchains = {"rustc", "cc"},
     .compile = {"{0}", "-", "-Clinker={1}", "-o", "{output}", "{options}"},
     .defaults = {{"--edition", "--edition=2024"}}, .run = {"{output}"},
     .tests = {"", AFTER_RUST_TESTS, "-Clink-arg=-Wl,--wrap=main"}},
    {"c", NULL, "c", .toolchains = {"cc"},
     .compile = {"{0}", "{source}", "-iquote", "{here}", "-o", "{output}", "{options}", "-lm"},
     .defaults = {{"-O", "-O2"}}, .run = {"{output}"},
     .tests = {"", AFTER_C_TESTS, "-Wl,--wrap=main"}},
    {"command", "bash", "sh", .toolchains = {"bash"}, .run = {"{0}", "{source}"},
     .tests = {":", "set -- $?; printf '\\036%s' {mark} >&2; exit $1"}, .wants_bare_lines = true},
    {"wasm", "wat", "wasm", .run = {"{source}"}},
};

_Static_assert(COUNT(languages) <= MAX_LANGUAGES, "a sandbox has no room for another language");

const struct language *language_at(size_t index) {
    return index < COUNT(languages) ? &languages[index] : NULL;
}

const char *hutch_language_at(size_t index) {
    return index < COUNT(languages) ? languages[index].name : NULL;
}

size_t language_index(const struct language *language) {
    return (size_t)(language - languages);
}

const struct language *language_named(const char *name) {
    for (const struct language *row = languages; row < languages + COUNT(languages); row++)
        if (strcasecmp(name, row->name) == 0 || (row->alias && strcasecmp(name, row->alias) == 0))
            return row;
    return NULL;
}

static void add_options(const struct language *language, const char *const *given,
                        struct arena *arena, text_list *words) {
    for (size_t i = 0; i < COUNT(language->defaults) && language->defaults[i].key; i++) {
        bool replaced = false;
        for (const char *const *word = given; *word; word++)
            replaced |= text_starts(*word, language->defaults[i].key);
        if (!replaced)
            LIST_ADD(arena, words, language->defaults[i].option);
    }
    for (; *given; given++)
        LIST_ADD(arena, words, *given);
}

const char *language_fill_in(const char *word, const struct blanks *blanks, struct arena *arena) {
    const char *values[][2] = {
        {"{0}", blanks->programs[0]}, {"{1}", blanks->programs[1]}, {"{shims}", blanks->shims},
        {"{source}", blanks->source}, {"{output}", blanks->output}, {"{here}", blanks->here},
        {"{mark}", blanks->mark},
    };
    for (size_t i = 0; i < COUNT(values); i++) {
        const char *blank = strstr(word, values[i][0]);
        if (blank)
            return arena_format(arena, "%.*s%s%s", (int)(blank - word), word, values[i][1],
                                blank + strlen(values[i][0]));
    }
    return word;
}

text_list language_command(const struct language *language, command_form form,
                           const struct blanks *blanks, struct arena *arena) {
    text_list words = {0};
    for (const char *const *word = form; *word; word++) {
        if (text_equal(*word, "{options}"))
            add_options(language, blanks->compile_args, arena, &words);
        else if (!text_equal(*word, "{preload}"))
            LIST_ADD(arena, &words, language_fill_in(*word, blanks, arena));
        else
            FOR_EACH (module, blanks->preload)
                LIST_ADD(arena, &words, *module);
    }
    return words;
}
