#include "base/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/text.h"

void folder_open(struct folder *folder, const char *path) {
    folder_adopt(folder, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void folder_adopt(struct folder *folder, int fd) {
    folder->fd = fd;
    folder->at = folder->size = 0;
}

void folder_close(struct folder *folder) {
    drop_fd(&folder->fd);
}

struct dirent *folder_next(struct folder *folder) {
    while (folder->fd >= 0) {
        if (folder->at == folder->size) {
            long size =
                syscall(SYS_getdents64, folder->fd, folder->entries, sizeof folder->entries);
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
        if (entry->d_type == DT_UNKNOWN &&
            fstatat(folder->fd, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0)
            entry->d_type = IFTODT(info.st_mode);
        return entry;
    }
    return NULL;
}
