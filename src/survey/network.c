/* What guests need to use the network as the caller does. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/upstream.h"
#include "survey/parts.h"

/* A company's proxy signs with an authority of its own, which these variables name. */
static void grant_trust(struct view *view, const char *variable) {
    struct arena *arena = &view->arena;
    const char *given = getenv(variable);
    const char *path = given && *given ? file_resolve(arena, view->caller_dir, given, NULL) : "";
    struct stat info;
    if (stat(path, &info) < 0 ||
        !(text_equal(variable, UPSTREAM_TRUST_DIR) ? S_ISDIR(info.st_mode) : S_ISREG(info.st_mode)))
        return;
    if (!view_reaches(view, path, false))
        LIST_ADD(arena, &view->grants,
                 (struct grant){path, path, arena_format(arena, "the caller's %s", variable),
                                GRANT_SYSTEM, info.st_mode & S_IFMT});
    LIST_ADD(arena, &view->trust_env, arena_format(arena, "%s=%s", variable, path));
}

void grant_network_files(struct view *view) {
    for (const char *const *variable = upstream_trust_variables; *variable; variable++)
        grant_trust(view, *variable);
    /* Most resolvers ask there anyway, but some insist on the file. */
    LIST_ADD(&view->arena, &view->made,
             (struct made_file){"/etc/resolv.conf", "nameserver 127.0.0.1\n"});
}
