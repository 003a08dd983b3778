#include "layer/tree.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/limits.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/text.h"
#include "git/index.h"
#include "git/layout.h"
#include "layer/owner.h"

enum { MAX_INDEX_SIZE = 1 << 30, MAX_OPEN_DEPTH = 32 };

int tree_open(int root, const char *path, int flags) {
    struct open_how how = {
        .flags = (unsigned)(flags | O_NOFOLLOW | O_CLOEXEC |
                            (flags & O_PATH ? 0 : O_NONBLOCK | O_NOCTTY)),
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };
    return (int)AS_OWNER(SYS_openat2, root, *path ? path : ".", &how, sizeof how);
}

int tree_open_parent(int root, const char *path) {
    SCRATCH_ARENA(arena);
    return tree_open(root, path_parent(&arena, path), O_PATH | O_DIRECTORY);
}

bool tree_stat(int root, const char *path, struct stat *info) {
    SCOPED(drop_fd) int fd = tree_open(root, path, O_PATH);
    *info = (struct stat){0};
    return fd < 0 ? errno == ENOENT || errno == ENOTDIR || errno == ELOOP : fstat(fd, info) == 0;
}

mode_t tree_type(int root, const char *path) {
    struct stat info;
    tree_stat(root, path, &info);
    return info.st_mode & S_IFMT;
}

bool tree_list(struct arena *arena, int root, const char *path, text_list *names) {
    SCOPED(folder_close) struct folder listing;
    folder_adopt(&listing, tree_open(root, path, O_RDONLY | O_DIRECTORY));
    if (listing.fd < 0)
        return false;
    for (struct dirent *entry; (errno = 0, entry = folder_next(&listing));)
        LIST_ADD(arena, names, arena_text(arena, entry->d_name));
    return !errno && !arena->failed;
}

static bool read_link(int root, const char *path, char target[PATH_MAX]) {
    SCOPED(drop_fd) int link = tree_open(root, path, O_PATH);
    ssize_t size = link < 0 ? -1 : readlinkat(link, "", target, PATH_MAX - 1);
    target[size < 0 ? 0 : size] = '\0';
    return size >= 0;
}

bool tree_read(int root, const char *path, struct buffer *into) {
    char target[PATH_MAX];
    mode_t type = tree_type(root, path);
    if (S_ISLNK(type) && read_link(root, path, target)) {
        buffer_put_text(into, target);
        into->length -= !into->failed;
        return !into->failed;
    }
    errno = type ? EINVAL : ENOENT;
    SCOPED(drop_fd) int file = S_ISREG(type) ? tree_open(root, path, O_RDONLY) : -1;
    return file >= 0 && file_read_all(file, into);
}

static bool digest_file(int file, bool is_index, crypto_generichash_blake2b_state *state) {
    SCOPED(buffer_free) struct buffer entries = {.limit = MAX_INDEX_SIZE};
    if (is_index && git_index_put_entries(file, &entries))
        return !crypto_generichash_blake2b_update(state, (uint8_t *)entries.data, entries.length);
    uint8_t part[32 << 10];
    ssize_t size;
    while ((size = read(file, part, sizeof part)) > 0)
        crypto_generichash_blake2b_update(state, part, (size_t)size);
    return size == 0;
}

bool tree_fingerprint(int root, const char *path, bool is_index, struct fingerprint *out) {
    struct stat info;
    if (!tree_stat(root, path, &info))
        return false;
    *out = (struct fingerprint){info.st_mode};
    crypto_generichash_blake2b_state state;
    crypto_generichash_blake2b_init(&state, NULL, 0, DIGEST_SIZE);
    if (S_ISLNK(info.st_mode)) {
        char target[PATH_MAX];
        if (!read_link(root, path, target))
            return false;
        crypto_generichash_blake2b_update(&state, (uint8_t *)target, strlen(target));
    } else if (S_ISREG(info.st_mode)) {
        SCOPED(drop_fd) int file = tree_open(root, path, O_RDONLY);
        if (file < 0 || !digest_file(file, is_index, &state))
            return false;
    } else {
        return true;
    }
    return !crypto_generichash_blake2b_final(&state, out->digest, DIGEST_SIZE);
}

/* The first call shares blocks where it can, and does not cross file systems. */
static bool copy_range(int from, int to, off_t at, off_t end) {
    long size = lseek(to, at, SEEK_SET) < 0 ? -1 : 1;
    while (size > 0 && at < end) {
        size = syscall(SYS_copy_file_range, from, &at, to, NULL, (size_t)(end - at), 0);
        if (size < 0)
            size = sendfile(to, from, &at, (size_t)(end - at));
    }
    return size >= 0;
}

/* Holes stay holes, or a file that cost a guest nothing would fill the disk. */
static bool copy_bytes(int from, int to, off_t size) {
    for (off_t at = 0, end; at < size; at = end) {
        at = lseek(from, at, SEEK_DATA);
        if (at < 0)
            return errno == ENXIO && ftruncate(to, size) == 0;
        end = lseek(from, at, SEEK_HOLE);
        if (end < 0 || !copy_range(from, to, at, end))
            return false;
    }
    return true;
}

bool tree_copy(int root, const char *path, int folder, const char *name) {
    char target[PATH_MAX];
    struct stat info;
    if (!tree_stat(root, path, &info))
        return false;
    errno = ENOENT;
    if (!info.st_mode)
        return false;
    if (S_ISDIR(info.st_mode))
        return AS_OWNER(SYS_mkdirat, folder, name, 0700) == 0;
    if (S_ISLNK(info.st_mode))
        return read_link(root, path, target) && AS_OWNER(SYS_symlinkat, target, folder, name) == 0;
    errno = EPERM;
    if (!S_ISREG(info.st_mode))
        return (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode)) &&
               AS_OWNER(SYS_mknodat, folder, name, (info.st_mode & S_IFMT) | 0600) == 0;
    if (!file_size_is_allowed((uint64_t)info.st_size))
        return false;
    SCOPED(drop_fd) int from = tree_open(root, path, O_RDONLY);
    SCOPED(drop_fd) int to = from < 0 ? -1
                            : (int)AS_OWNER(SYS_openat, folder, name,
                                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return to >= 0 && copy_bytes(from, to, info.st_size);
}

/* Other kinds, such as a file's capabilities, are a privilege or the system's to set. */
static bool is_carried(const char *attribute) {
    return text_starts(attribute, "user.") || text_starts(attribute, "system.posix_acl_");
}

bool tree_copy_attributes(int root, const char *path, int folder, const char *name) {
    mode_t type = tree_type(root, path);
    if (!S_ISREG(type) && !S_ISDIR(type))
        return true;
    SCOPED(drop_fd) int from = tree_open(root, path, O_RDONLY);
    ssize_t size = from < 0 ? -1 : flistxattr(from, NULL, 0);
    if (size <= 0)
        return size == 0 || errno == EOPNOTSUPP;
    SCOPED(drop_fd) int to = tree_open(folder, name, O_RDONLY);
    SCOPED(drop_text) char *names = malloc((size_t)size + XATTR_SIZE_MAX);
    if (to < 0 || !names || (size = flistxattr(from, names, (size_t)size)) < 0)
        return false;
    char *value = names + size;
    for (const char *key = names; key < value; key += strlen(key) + 1) {
        if (!is_carried(key))
            continue;
        long length = AS_OWNER(SYS_fgetxattr, from, key, value, XATTR_SIZE_MAX);
        if (length < 0 || AS_OWNER(SYS_fsetxattr, to, key, value, length, 0) < 0)
            return false;
    }
    return true;
}

bool tree_link(int root, const char *path, int folder, const char *name) {
    SCOPED(drop_fd) int parent = tree_open_parent(root, path);
    return parent >= 0 && AS_OWNER(SYS_linkat, parent, path_name(path), folder, name, 0) == 0;
}

/* By way of /proc, since chmod would follow a link that took the name meanwhile. */
bool tree_set_mode(int folder, const char *name, mode_t mode) {
    char handle[32];
    SCOPED(drop_fd) int fd = tree_open(folder, name, O_PATH);
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", fd);
    return fd >= 0 && (S_ISLNK(mode) || chmod(handle, mode & 07777) == 0);
}

/* What lies too deep is moved up into `top`, which is then gone through again. */
static bool remove_within(int top, int folder, const char *name, int depth) {
    if (AS_OWNER(SYS_unlinkat, folder, name, 0) == 0 || errno == ENOENT)
        return true;
    SCRATCH_ARENA(arena);
    struct stat info;
    if (errno != EISDIR || !tree_stat(folder, name, &info))
        return false;
    if ((info.st_mode & S_IRWXU) != S_IRWXU)
        tree_set_mode(folder, name, S_IRWXU);
    if (depth == MAX_OPEN_DEPTH)
        return renameat(folder, name, top, arena_format(&arena, "%jx", (uintmax_t)info.st_ino)) ==
               0;
    SCOPED(drop_fd) int inner = tree_open(folder, name, O_PATH | O_DIRECTORY);
    while (AS_OWNER(SYS_unlinkat, folder, name, AT_REMOVEDIR) < 0) {
        text_list names = {0};
        if (errno != ENOTEMPTY || !tree_list(&arena, inner, "", &names))
            return false;
        FOR_EACH (entry, names)
            if (!remove_within(depth ? top : inner, inner, *entry, depth + 1))
                return false;
    }
    return true;
}

bool tree_remove(int folder, const char *name) {
    return remove_within(-1, folder, name, 0);
}

mode_t mode_without_privilege(mode_t mode) {
    return mode & ~(mode_t)(S_ISDIR(mode) ? S_ISUID : S_ISUID | S_ISGID);
}

bool fingerprints_match(const struct fingerprint *a, const struct fingerprint *b) {
    return mode_without_privilege((mode_t)a->mode) == mode_without_privilege((mode_t)b->mode) &&
           memcmp(a->digest, b->digest, DIGEST_SIZE) == 0;
}

bool path_is_git_index(const char *path) {
    return text_equal(path_name(path), "index") && git_path_within_repository(path);
}
