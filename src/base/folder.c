#include "base/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"

#include "base/look.h"
#include "base/platform.h"
#include "base/text.h"

void folder_open(struct folder *folder, const char *path) {
    folder_adopt(folder, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static void note_failure(const struct folder *folder) {
    if (folder->arena)
        look_failed(folder->arena, folder->path);
}

void folder_look(struct folder *folder, struct arena *arena, const char *path) {
    folder_open(folder, path);
    folder->arena = arena;
    folder->path = path;
    if (folder->fd < 0)
        note_failure(folder);
}

void folder_adopt(struct folder *folder, int fd) {
    folder->fd = fd;
    folder->at = folder->size = 0;
    folder->arena = NULL;
}

void folder_close(struct folder *folder) {
    drop_fd(&folder->fd);
}

struct dirent *folder_next(struct folder *folder) {
    while (folder->fd >= 0) {
        if (folder->at == folder->size) {
            long size =
                syscall(SYS_getdents64, folder->fd, folder->entries, sizeof folder->entries);
            if (size < 0)
                note_failure(folder);
            if (size <= 0)
                break;
            folder->at = 0;
            folder->size = (size_t)size;
        }
        struct dirent *entry = (struct dirent *)(folder->entries + folder->at);
        folder->at += entry->d_reclen;
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        struct stat info;
        if (entry->d_type != DT_UNKNOWN)
            return entry;
        if (fstatat(folder->fd, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0)
            entry->d_type = IFTODT(info.st_mode);
        else
            note_failure(folder);
        return entry;
    }
    return NULL;
}

struct removal {
    int top;
    unsigned hoisted;
};

static int open_up(int parent, const char *name) {
    /* There, a closed folder cannot be opened even as a place. */
    if (IS_FOR_MACOS)
        fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
    SCOPED(drop_fd) int place =
        file_open(parent, name, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", place);
    if (place < 0 || faccessat(place, ".", R_OK | W_OK, 0) < 0)
        chmod(link, S_IRWXU);
    return file_open(place, ".", O_RDONLY | O_DIRECTORY, 0);
}

/* What lies deeper than the stack should go is moved to the top, for the next round. */
static void remove_entries(struct removal *removal, int opened, int depth) {
    enum { MAX_DEPTH = 8 };
    SCOPED(folder_close) struct folder folder = {.fd = opened};
    for (struct dirent *entry; (entry = folder_next(&folder));) {
        const char *name = entry->d_name;
        if (unlinkat(folder.fd, name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0) == 0)
            continue;
        SCOPED(drop_fd) int inner = open_up(folder.fd, name);
        char hoisted[32];
        snprintf(hoisted, sizeof hoisted, ".deep-%u", removal->hoisted);
        if (depth == MAX_DEPTH) {
            removal->hoisted += renameat(folder.fd, name, removal->top, hoisted) == 0 ||
                                errno == ENOTEMPTY || errno == ENOTDIR;
            continue;
        }
        remove_entries(removal, take_fd(&inner), depth + 1);
        unlinkat(folder.fd, name, AT_REMOVEDIR);
    }
}

void folder_remove(int parent, const char *name) {
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || unlinkat(parent, name, 0) == 0)
        return;
    SCOPED(drop_fd) int top = open_up(parent, name);
    struct removal removal = {top};
    unsigned before;
    do {
        before = removal.hoisted;
        remove_entries(&removal, open_up(top, "."), 0);
    } while (removal.hoisted != before);
    unlinkat(parent, name, AT_REMOVEDIR);
}
