#include "jail/init/moved.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "jail/init/init.h"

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
