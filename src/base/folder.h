/* Lists a folder without the heap, whose first use costs a short program more than the listing. */
#pragma once

#include <dirent.h>

#include "base/arena.h"
#include "base/scope.h"

struct folder {
    int fd; /* -1 if it could not be opened, with the cause in errno. */
    size_t at, size;
    struct arena *arena; /* With `path`, if this is a look. */
    const char *path;
    _Alignas(struct dirent) char entries[8 << 10];
};

/* Declares `name`, open at `path` until the scope ends. */
#define FOLDER(name, path)                                                                         \
    SCOPED(folder_close) struct folder name;                                                       \
    folder_open(&(name), path)

/* The same as a look, which may fail `arena`; see look.h. */
#define LOOK_IN(arena, name, path)                                                                 \
    SCOPED(folder_close) struct folder name;                                                       \
    folder_look(&(name), arena, path)

void folder_open(struct folder *folder, const char *path);
void folder_look(struct folder *folder, struct arena *arena, const char *path);
/* Takes over `fd`, which may be -1. */
void folder_adopt(struct folder *folder, int fd);
void folder_close(struct folder *folder);
/* The next entry other than "." and "..", with its d_type known; NULL at the end. */
struct dirent *folder_next(struct folder *folder);
/* Like rm -rf, but it opens up closed folders, and follows no link and enters no mount. */
void folder_remove(int parent, const char *name);
