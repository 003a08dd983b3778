/* Opens every short path in the current directory with Linux's openat2 and with the one for macOS.
 * Prints where they differ, and then how many were opened and how many refused. */
#include <sys/syscall.h>

#include "base/scope.h"

static const char *const names[] = {"",   ".",        "..",     "dir",     "file", "missing",
                                    "up", "absolute", "to_dir", "to_file", "loop"};
static const int flag_sets[] = {O_RDONLY, O_RDONLY | O_NOFOLLOW, O_RDONLY | O_DIRECTORY, O_PATH,
                                O_PATH | O_NOFOLLOW};
static const unsigned resolve_sets[] = {RESOLVE_BENEATH, RESOLVE_IN_ROOT, RESOLVE_NO_SYMLINKS,
                                        RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};

/* The inode, or the negated errno. */
static long outcome_of(long result) {
    SCOPED(drop_fd) int fd = (int)result;
    struct stat info;
    return fd < 0 || fstat(fd, &info) < 0 ? -errno : (long)info.st_ino;
}

int main(void) {
    size_t count = COUNT(names), opened = 0, refused = 0;
    int root = open(".", O_RDONLY | O_DIRECTORY);
    for (size_t i = 0; i < count * count * count * COUNT(flag_sets) * COUNT(resolve_sets); i++) {
        size_t kind = i / count / count / count;
        char path[64];
        snprintf(path, sizeof path, "%s/%s/%s", names[i % count], names[i / count % count],
                 names[i / count / count % count]);
        struct open_how how = {(uint64_t)flag_sets[kind % COUNT(flag_sets)], 0,
                               resolve_sets[kind / COUNT(flag_sets)]};
        long theirs;
        while ((theirs = outcome_of((syscall)(SYS_openat2, root, path, &how, sizeof how))) ==
               -EAGAIN)
            continue;
        long ours = outcome_of(syscall(SYS_openat2, root, path, &how, sizeof how));
        if (ours != theirs)
            printf("%s, flags %#llo, resolve %#llx: %ld, not %ld\n", path, how.flags, how.resolve,
                   ours, theirs);
        ++*(ours < 0 ? &refused : &opened);
    }
    return printf("%zu %zu\n", opened, refused) < 0;
}
