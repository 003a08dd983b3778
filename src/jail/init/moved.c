#include "jail/init/moved.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/overlay.h"

static int *files;
static size_t count;

void moved_keep_hidden(int file) {
    files = must_resize(files, count + 1, sizeof *files);
    files[count++] = file;
}

void moved_list(struct arena *arena, text_list *into) {
    struct stat info;
    for (size_t i = count; i--;) {
        const char *path =
            file_read_link(arena, path_join(arena, "/proc", own_fd_link(files[i]).text));
        if (fstat(files[i], &info) == 0 && !info.st_nlink) {
            close(files[i]);
            files[i] = files[--count];
        } else if (path) {
            LIST_ADD(arena, into, path);
        }
    }
}

bool moved_hide_again(void) {
    SCRATCH_ARENA(arena);
    text_list moved = {0};
    moved_list(&arena, &moved);
    bool any = false;
    FOR_EACH (shown, moved) {
        const char *host = overlay_host_path(&arena, *shown);
        FOR_EACH (mount, init.plan.mounts) {
            const char *below = host ? path_below(mount->host, host) : NULL;
            any |= below && *below && guards_hide(mount, below);
        }
    }
    must_be_whole(&arena);
    return any;
}
