#include "jail/init/git_folder.h"

#include <sys/stat.h>

#include "base/folder.h"
#include "base/path.h"

enum { MAX_DEPTH = 32 };

static enum git_folder search(const char *path, int depth) {
    SCRATCH_ARENA(arena);
    struct stat info;
    if (lstat(path_join(&arena, path, "HEAD"), &info) == 0 && !S_ISDIR(info.st_mode))
        return GIT_FOLDER_REPOSITORY;
    FOLDER(dir, path);
    for (struct dirent *entry; depth < MAX_DEPTH && (entry = folder_next(&dir));)
        if (entry->d_type == DT_DIR &&
            search(path_join(&arena, path, entry->d_name), depth + 1) != GIT_FOLDER_UNFINISHED)
            return GIT_FOLDER_ABOVE_REPOSITORY;
    return GIT_FOLDER_UNFINISHED;
}

enum git_folder git_folder_at(const char *path) {
    return search(path, 0);
}
