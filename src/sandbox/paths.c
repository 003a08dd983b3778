/* Opens paths for the supervisor as a guest would find them. */
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/sandbox.h"
#include "survey/survey.h"

static bool is_shown(const struct view *view, const char *path) {
    FOR_EACH (file, view->made)
        if (file->is_link && text_equal(file->path, path))
            return true;
    return path_below(view->own.root, path) || view_reaches(view, path, false) ||
           view_leads_to_grant(view, path);
}

/* On the host's root, what is not granted must seem to be missing, and so must what lies behind a
 * link that is not granted. */
static bool is_way_shown(const struct view *view, struct arena *arena, const char *guest_path,
                         const char *end) {
    text_list steps = {0};
    file_resolve(arena, "/", guest_path, &steps);
    LIST_ADD(arena, &steps, end);
    FOR_EACH (step, steps)
        if (!is_shown(view, *step))
            return false;
    return !arena->failed;
}

static bool is_own(const struct view *view, const char *path) {
    return view_shares_root(view) ? path_below(view->own.root, path) != NULL
                                  : !view_grant_at(view, path);
}

int sandbox_open_unjudged(const hutch_sandbox *sandbox, const char *path, int flags) {
    return file_open(sandbox->jail.root, path, flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

/* Under the deputy and on macOS, no mount hides anything, so the policy is asked. */
int sandbox_open_path(const hutch_sandbox *sandbox, const char *guest_path, int flags) {
    const struct view *view = &sandbox->view;
    if (!view->has_deputy && !IS_FOR_MACOS)
        return sandbox_open_unjudged(sandbox, guest_path, flags);
    SCOPED(drop_fd) int found =
        sandbox_open_unjudged(sandbox, guest_path, O_PATH | (flags & (O_NOFOLLOW | O_DIRECTORY)));
    if (found < 0)
        return -1;
    SCRATCH_ARENA(arena);
    const char *link = arena_format(&arena, "/proc/self/fd/%d", found),
               *path = file_read_link(&arena, link);
    bool is_there =
        path && (!view_shares_root(view) || is_way_shown(view, &arena, guest_path, path));
    if (is_there && (flags & O_PATH || is_own(view, path) ||
                     survey_judge(view, &arena, view_host_path(view, &arena, path), false).allowed))
        return open(link, (flags & ~O_NOFOLLOW) | O_CLOEXEC);
    errno = is_there ? EACCES : ENOENT;
    if (arena.failed)
        errno = arena.unseen.cause ? arena.unseen.cause : ENOMEM;
    return -1;
}
