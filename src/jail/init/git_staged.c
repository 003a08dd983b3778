#include "jail/init/git_staged.h"

#include <fcntl.h>

#include "base/scope.h"
#include "git/index.h"
#include "jail/init/git_disarm.h"
#include "jail/init/guest_time.h"
#include "jail/init/init.h"

/* A guest may have laid repositories out in a circle. */
enum { MAX_DEPTH = 16, MAX_TREES = 4096, MAX_BYTES = 256 << 20 };

struct search {
    guard_note_fn *note;
    size_t trees, bytes;
    enum git_staged outcome;
};

static bool read_links(struct search *search, struct arena *arena, const struct place *git_dir,
                       text_list *links) {
    struct stat info;
    if (!place_stat(git_dir, "index", &info))
        return errno == ENOENT;
    search->bytes += (size_t)info.st_size;
    if (!S_ISREG(info.st_mode) || search->bytes > MAX_BYTES)
        return false;
    SCOPED(drop_fd) int index = place_open(git_dir, "index", O_RDONLY);
    return index >= 0 && git_index_read_links(arena, index, links);
}

static bool is_guarded(const struct place *git_dir) {
    return place_is_guarded(git_dir, "config") || place_is_guarded(git_dir, "commondir");
}

static void visit(struct search *search, const struct place *tree, int depth) {
    SCRATCH_ARENA(arena);
    if (depth)
        git_disarm_folder(tree, search->note);
    SCOPED(place_close) struct place git_dir = git_dir_of(&arena, tree);
    if (git_dir.fd < 0 || (!depth && !is_guarded(&git_dir)))
        return;
    if (search->outcome == GIT_STAGED_GUARDED && !is_guarded(&git_dir))
        search->outcome = GIT_STAGED_DISARMED;
    text_list links = {0};
    if (!read_links(search, &arena, &git_dir, &links))
        search->outcome = GIT_STAGED_UNKNOWN;
    FOR_EACH (link, links) {
        if (depth == MAX_DEPTH || ++search->trees > MAX_TREES) {
            search->outcome = GIT_STAGED_UNKNOWN;
            return;
        }
        SCOPED(place_close) struct place inner = place_below(&arena, tree, *link);
        if (inner.fd >= 0)
            visit(search, &inner, depth + 1);
    }
}

enum git_staged git_staged_disarm(guard_note_fn *note) {
    struct search search = {.note = note};
    FOR_EACH (host, init.plan.named_writable) {
        SCOPED(place_close) struct place root = place_at(*host);
        if (root.fd >= 0)
            visit(&search, &root, 0);
    }
    return search.outcome;
}

static bool has_recent_index(int git_dir) {
    struct stat info;
    return fstatat(git_dir, "index", &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           guest_time_is_recent(&info);
}

bool git_staged_has_changed(void) {
    return guards_any_git_dir(has_recent_index);
}
