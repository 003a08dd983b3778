#include "jail/init/own_root.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/folder.h"
#include "jail/init/init.h"

static int open_folder(int parent, const char *name) {
    return file_open(parent, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
}

/* Another init may have swept it away before the lock was had. */
static bool is_still_there(int folder) {
    struct stat info;
    must(fstat(folder, &info), "look at a sandbox's folder");
    return info.st_nlink;
}

int own_root_claim(int parent, const char *name) {
    for (;;) {
        must(mkdirat(parent, name, 0700), "make the sandbox's folder");
        SCOPED(drop_fd) int folder = open_folder(parent, name);
        if (folder < 0 && errno == ENOENT)
            continue;
        folder = must(folder, "open the sandbox's folder");
        /* Where the file system has no locks, nothing is swept either. */
        must_not_run_out(flock(folder, LOCK_EX), "lock the sandbox's folder");
        if (is_still_there(folder))
            return take_fd(&folder);
    }
}

void own_root_sweep(int parent) {
    SCOPED(folder_close) struct folder listing;
    folder_adopt(&listing, open_folder(parent, "."));
    for (struct dirent *entry; (entry = folder_next(&listing));) {
        SCOPED(drop_fd) int folder =
            strlen(entry->d_name) == OWN_ROOT_DIGITS ? open_folder(parent, entry->d_name) : -1;
        if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0 && is_still_there(folder))
            folder_remove(parent, entry->d_name);
    }
}
