#include "jail/bubblewrap.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/launch.h"

#define INIT_INSIDE "/hutch-init"
#define ADD(...) add_words(arena, words, (const char *const[]){__VA_ARGS__, NULL})

/* Not from the PATH, which may lead into a folder that guests write. */
const char *bubblewrap_find(void) {
    static const char *const places[] = {"/usr/bin/bwrap", "/bin/bwrap",
                                         "/run/current-system/sw/bin/bwrap"};
    for (size_t i = 0; i < COUNT(places); i++)
        if (access(places[i], X_OK) == 0)
            return places[i];
    return NULL;
}

static void add_words(struct arena *arena, text_list *words, const char *const *more) {
    for (; *more; more++)
        LIST_ADD(arena, words, *more);
}

/* A path that is swapped for a link meanwhile gives nothing away: Landlock's rules name the files
 * that the survey found. */
static void add_view(struct arena *arena, text_list *words, const struct view *view) {
    FOR_EACH (grant, view->grants) {
        bool is_device = S_ISCHR(grant->type) || S_ISBLK(grant->type);
        if (!grant->redundant)
            ADD(is_device         ? "--dev-bind"
                : grant->writable ? "--bind"
                                  : "--ro-bind",
                grant->host, grant->guest);
    }
    /* Init makes the other links, but its own loader may need these. */
    FOR_EACH (file, view->made)
        if (file->is_link && text_starts(file->path, "/lib") && !strchr(file->path + 1, '/') &&
            !list_has(words, file->path))
            ADD("--symlink", file->content, file->path);
}

hutch_status bubblewrap_launch(const char *program_dir, const struct view *view, int socket,
                               struct jail *jail, hutch_error *err) {
    SCRATCH_ARENA(scratch);
    struct arena *arena = &scratch;
    text_list *words = &(text_list){0};
    ADD("bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc",
        "--unshare-uts");
    ADD("--as-pid-1", "--cap-drop", "ALL", "--hostname", "hutch", "--proc", "/proc", "--dev",
        "/dev");
    add_view(arena, words, view);
    ADD("--ro-bind", path_join(arena, program_dir, "hutch-init"), INIT_INSIDE, "--chdir", "/",
        INIT_INSIDE);
    LIST_ADD(arena, words, NULL);
    jail->complaints = memfd_create("bwrap", MFD_CLOEXEC);
    if (arena->failed || jail->complaints < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m");
    return launch_program(bubblewrap_find(), (char *const *)words->at, (char *const[]){NULL},
                          socket, jail->complaints, &jail->process, err);
}
