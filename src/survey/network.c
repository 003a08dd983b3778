/* What guests need to use the network as the caller does. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/upstream.h"
#include "survey/parts.h"

#define NODE_TRUST "NODE_EXTRA_CA_CERTS"

enum { MAX_BUNDLE_SIZE = 4 << 20 };

static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"};

/* NULL if it is unset, or leads through a link that a guest could have made. */
static const char *trust_path(struct view *view, const char *variable) {
    const char *given = getenv(variable);
    text_list links = {0};
    const char *path =
        given && *given ? file_resolve(&view->arena, view->caller_dir, given, &links) : NULL;
    FOR_EACH (link, links)
        if (view_reaches(view, *link, true))
            return NULL;
    return path;
}

/* A company's proxy signs with an authority of its own, which these variables name. */
static void grant_trust(struct view *view, const char *variable) {
    struct arena *arena = &view->arena;
    const char *path = trust_path(view, variable);
    struct stat info;
    if (!path || !look_stat(arena, path, &info) ||
        !(text_equal(variable, UPSTREAM_TRUST_DIR) ? S_ISDIR(info.st_mode) : S_ISREG(info.st_mode)))
        return;
    const char *rule = arena_format(arena, "the caller's %s", variable);
    if (!view_reaches(view, path, false))
        LIST_ADD(arena, &view->grants,
                 (struct grant){path, path, rule, GRANT_SYSTEM, info.st_mode & S_IFMT});
    guard_add(view, "/", (struct guard){path, rule, GUARD_READ_ONLY});
    LIST_ADD(arena, &view->trust_env, arena_format(arena, "%s=%s", variable, path));
}

/* Git asks only once a server has said 401. Forges take any user name with a token. */
static const char *git_credentials(struct arena *arena, const text_list *secrets) {
    SCOPED(buffer_free) struct buffer text = {.limit = SIZE_MAX / 2};
    FOR_EACH (entry, *secrets) {
        struct secret_rule secret;
        const struct host_rule *rule = &secret.toward;
        if (secret_rule_parse(arena, *entry, &secret) || rule->first_port != rule->last_port)
            continue;
        const char *section =
            arena_format(arena,
                         "[credential \"%s://%s%s:%u\"]\n\tusername = x-access-token\n"
                         "\thelper = \"!echo password=%s #\"\n",
                         rule->protocols == PROTOCOL_TLS ? "https" : "http",
                         rule->match == MATCH_BELOW ? "*." : "", host_format(arena, &rule->host),
                         rule->first_port, secret_placeholder(arena, secret.name));
        buffer_put(&text, section, strlen(section));
    }
    arena->failed |= text.failed;
    return text.length ? arena_slice(arena, text.data, text.length) : "";
}

/* Most resolvers ask there anyway, but some insist on the file. */
void make_resolver_settings(struct view *view) {
    const char *text =
        view->has_deputy ? "nameserver 127.0.0.1\noptions use-vc\n" : "nameserver 127.0.0.1\n";
    if (view->may_reach_network || view->has_deputy)
        LIST_ADD(&view->arena, &view->made, (struct made_file){"/etc/resolv.conf", text});
}

void grant_network_files(struct view *view, const hutch_policy *policy) {
    for (const char *const *variable = upstream_trust_variables; *variable; variable++)
        grant_trust(view, *variable);
    view->git_credentials = git_credentials(&view->arena, &policy->network.secrets);
}

/* The certificates that a program which reads `variable` trusts outside. Node adds its own. */
static const char *bundle_for(struct view *view, const char *variable) {
    const char *path = trust_path(view, variable);
    if (path || text_equal(variable, NODE_TRUST))
        return path ? path : "";
    path = trust_path(view, upstream_trust_variables[0]);
    for (size_t i = 0; !path && i < COUNT(system_bundles); i++)
        path = look_access(&view->arena, system_bundles[i], R_OK) ? system_bundles[i] : NULL;
    return path ? path : "";
}

static const char *make_bundle(struct view *view, text_list *sources, const char *source,
                               const char *certificate) {
    struct arena *arena = &view->arena;
    size_t place = 0;
    while (place < sources->count && !text_equal(sources->at[place], source))
        place++;
    const char *path = arena_format(arena, "%s/trust-%zu.pem", view->own.files, place);
    if (place < sources->count)
        return path;
    LIST_ADD(arena, sources, source);
    const char *others =
        survey_judge(view, arena, file_resolve(arena, "/", source, NULL), false).allowed
            ? file_read_text(arena, source, MAX_BUNDLE_SIZE)
            : NULL;
    LIST_ADD(
        arena, &view->made,
        (struct made_file){path, arena_format(arena, "%s%s", certificate, others ? others : "")});
    return path;
}

void survey_trust(struct view *view, const char *certificate) {
    struct arena *arena = &view->arena;
    text_list sources = {0};
    for (const char *const *variable = upstream_trust_variables; variable[1]; variable++)
        LIST_ADD(
            arena, &view->trust_env,
            arena_format(arena, "%s=%s", *variable,
                         make_bundle(view, &sources, bundle_for(view, *variable), certificate)));
    /* wget reads none of those, but adds the file that its settings name. */
    const char *wgetrc = path_join(arena, view->own.files, "wgetrc");
    LIST_ADD(arena, &view->made,
             (struct made_file){wgetrc, arena_format(arena, "ca_certificate = %s/trust-0.pem\n",
                                                     view->own.files)});
    LIST_ADD(arena, &view->trust_env, arena_format(arena, "SYSTEM_WGETRC=%s", wgetrc));
}
