/* Files that have no name, and those that are named by a descriptor. */
#include <inttypes.h>

#include "base/file.h"
#include "base/overlay_dir.h"
#include "base/scope.h"
#include "base/text.h"
#include "macos/kernel.h"

#define OWN_DESCRIPTORS "/proc/self/fd/"

struct name {
    char text[32];
};

static bool names_descriptor(const char *path, int *fd) {
    if (!text_starts(path, OWN_DESCRIPTORS))
        return false;
    *fd = (int)strtol(path + strlen(OWN_DESCRIPTORS), NULL, 10);
    return true;
}

static int make_temporary(int dir, mode_t mode, struct name *name) {
    uint64_t chance;
    getrandom(&chance, sizeof chance, 0);
    snprintf(name->text, sizeof name->text, ".hutch-%016" PRIx64, chance);
    return (openat)(dir, name->text, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
}

static int make_nameless(int dir, const char *path, mode_t mode) {
    struct name name;
    SCOPED(drop_fd) int folder = (openat)(dir, path, O_SEARCH | O_CLOEXEC);
    int file = folder < 0 ? -1 : make_temporary(folder, mode, &name);
    if (file >= 0)
        unlinkat(folder, name.text, 0);
    return file;
}

/* A guest may have put another file in its place. */
static int reopen(int fd, int flags) {
    char path[PATH_MAX];
    struct stat old, new;
    SCOPED(drop_fd) int opened = kernel_path_of(fd, path) ? openat(AT_FDCWD, path, flags | O_NOFOLLOW) : -1;
    if (opened < 0 || fstat(fd, &old) < 0 || fstat(opened, &new) < 0)
        return -1;
    errno = ENOENT;
    return old.st_dev == new.st_dev && old.st_ino == new.st_ino ? take_fd(&opened) : -1;
}

/* Unlike O_PATH, macOS's nearest flag needs leave to read. A folder needs only leave to search. */
static int open_place(int dir, const char *path, int flags) {
    int for_link =
        flags & O_NOFOLLOW && !(flags & O_DIRECTORY) ? (flags & ~O_NOFOLLOW) | O_SYMLINK : flags;
    int fd = (openat)(dir, path, for_link | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 || (errno != EACCES && errno != EPERM))
        return fd;
    int refusal = errno;
    fd = (openat)(dir, path, (flags & ~O_PATH) | O_SEARCH);
    errno = refusal;
    return fd;
}

int linux_openat(int dir, const char *path, int flags, ...) {
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list more;
    va_start(more, flags);
    mode_t mode = flags & O_CREAT || is_nameless ? (mode_t)va_arg(more, int) : 0;
    va_end(more);
    int fd;
    if (names_descriptor(path, &fd))
        return reopen(fd, flags);
    if (is_nameless)
        return make_nameless(dir, path, mode);
    return flags & O_PATH ? open_place(dir, path, flags) : (openat)(dir, path, flags, mode);
}

ssize_t linux_readlinkat(int dir, const char *path, char *into, size_t size) {
    char found[PATH_MAX];
    int fd;
    if (!*path)
        return freadlink(dir, into, size);
    bool is_program = text_equal(path, "/proc/self/exe");
    if (!is_program && !names_descriptor(path, &fd))
        return (readlinkat)(dir, path, into, size);
    if (!(is_program ? kernel_own_program(found) : kernel_path_of(fd, found)))
        return -1;
    return (char *)mempcpy(into, found, strnlen(found, size)) - into;
}

int linux_chmod(const char *path, mode_t mode) {
    int fd;
    return names_descriptor(path, &fd) ? fchmod(fd, mode) : (chmod)(path, mode);
}

ssize_t linux_sendfile(int into, int from, size_t size) {
    char chunk[32 << 10];
    for (size_t left = size; left;) {
        ssize_t got = read(from, chunk, left < sizeof chunk ? left : sizeof chunk);
        if (got <= 0 || !file_write_all(into, chunk, (size_t)got))
            return -1;
        left -= (size_t)got;
    }
    return (ssize_t)size;
}

/* On failure, no copy is left. */
static bool copy_to_temporary(int from, int dir, struct name *name) {
    struct stat info;
    SCOPED(drop_fd) int copy = fstat(from, &info) < 0 ? -1 : make_temporary(dir, 0600, name);
    if (copy < 0)
        return false;
    bool is_whole = lseek(from, 0, SEEK_SET) == 0 &&
                    sendfile(copy, from, NULL, (size_t)info.st_size) >= 0 &&
                    fchmod(copy, info.st_mode & ALLPERMS) == 0;
    if (!is_whole)
        unlinkat(dir, name->text, 0);
    return is_whole;
}

/* A file that has lost its name cannot get one, so a copy does. */
int linux_linkat(int from_dir, const char *from, int to_dir, const char *to, int flags) {
    struct name name;
    int fd;
    if (!names_descriptor(from, &fd))
        return (linkat)(from_dir, from, to_dir, to, flags);
    if (!copy_to_temporary(fd, to_dir, &name))
        return -1;
    int result = renameat(to_dir, name.text, to_dir, to);
    if (result < 0)
        unlinkat(to_dir, name.text, 0);
    return result;
}

/* A folder that no guest is granted, as it holds the sandboxes' own. */
static int open_private_folder(void) {
    char path[64];
    struct stat info;
    snprintf(path, sizeof path, "/var/tmp/hutch-%u", geteuid());
    mkdir(path, 0700);
    SCOPED(drop_fd) int folder = (openat)(AT_FDCWD, path, O_SEARCH | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || fstat(folder, &info) < 0)
        return -1;
    errno = EACCES;
    return info.st_uid == geteuid() ? take_fd(&folder) : -1;
}

int linux_memfd_create(void) {
    SCOPED(drop_fd) int folder = open_private_folder();
    return folder < 0 ? -1 : make_nameless(folder, ".", 0600);
}

/* The descriptor becomes the only one of a copy, and can only read. */
static int seal(int fd) {
    struct name name;
    SCOPED(drop_fd) int folder = open_private_folder();
    if (folder < 0 || !copy_to_temporary(fd, folder, &name))
        return -1;
    SCOPED(drop_fd) int copy = (openat)(folder, name.text, O_RDONLY | O_CLOEXEC);
    unlinkat(folder, name.text, 0);
    return copy < 0 || dup2(copy, fd) < 0 ? -1 : (fcntl)(fd, F_SETFD, FD_CLOEXEC);
}

int linux_fcntl(int fd, int command, ...) {
    va_list more;
    va_start(more, command);
    void *value = command == F_GETFD || command == F_GETFL ? NULL : va_arg(more, void *);
    va_end(more);
    errno = EINVAL;
    if (command == F_SETPIPE_SZ)
        return -1;
    return command == F_ADD_SEALS ? seal(fd) : (fcntl)(fd, command, value);
}

int linux_ioctl(int fd, unsigned long request, void *value) {
    char path[PATH_MAX];
    if (request == TIOCSPTLCK)
        return grantpt(fd) < 0 ? -1 : unlockpt(fd);
    if (request == TIOCGPTPEER)
        return ptsname_r(fd, path, sizeof path) ? -1 : open(path, (int)(intptr_t)value);
    return (ioctl)(fd, request, value);
}

ssize_t linux_getdents64(int fd, void *into, size_t size) {
    return kernel_read_folder(fd, into, size);
}

int linux_library_origin(char *into) {
    static const char anchor = 0;
    Dl_info symbol;
    if (!dladdr(&anchor, &symbol) || !realpath(symbol.dli_fname, into))
        return -1;
    *strrchr(into, '/') = '\0';
    return 0;
}

int linux_SYS_close_range(unsigned first, unsigned last, __attribute__((unused)) unsigned flags) {
    DIR *open_ones = opendir("/dev/fd");
    if (!open_ones)
        return -1;
    for (struct dirent *entry; (entry = readdir(open_ones));) {
        unsigned long fd = strtoul(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd >= first && fd <= last && (int)fd != dirfd(open_ones))
            close((int)fd);
    }
    return closedir(open_ones);
}

/* There are no overlays. */
bool overlay_dir_rebuild(__attribute__((unused)) int parent,
                         __attribute__((unused)) const char *name) {
    return false;
}
