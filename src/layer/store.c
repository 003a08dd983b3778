#include "layer/store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "layer/owner.h"
#include "layer/tree.h"

#define FORMAT "1\n"
/* No stage's name starts with a dot. */
#define UNFINISHED ".unfinished"

bool store_write(int folder, const char *name, const void *data, size_t size) {
    SCOPED(drop_fd) int file = openat(folder, "draft", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return file >= 0 && file_size_is_allowed(size) && file_write_all(file, data, size) &&
           renameat(folder, "draft", folder, name) == 0;
}

/* Its lock is held while a stage is made or removed. */
static int lock_all_stages(const char *path) {
    SCRATCH_ARENA(arena);
    const char *stages = path_parent(&arena, path);
    SCOPED(drop_fd) int folder =
        file_make_dirs(-1, stages, 0700) ? open(stages, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return folder >= 0 && flock(folder, LOCK_EX) == 0 ? take_fd(&folder) : -1;
}

/* A child that the embedder forked meanwhile would otherwise hold the lock. */
static void unlock(int *fd) {
    int saved = errno;
    if (*fd >= 0)
        flock(*fd, LOCK_UN);
    errno = saved;
    drop_fd(fd);
}

/* The overlay marks its folders with such attributes. */
static bool keeps_attributes(int folder) {
    return fsetxattr(folder, "user.hutch", "", 0, 0) == 0;
}

static bool furnish(int stages, const char *name, const char *work_dir) {
    if (!tree_remove(stages, UNFINISHED) || mkdirat(stages, UNFINISHED, 0700) < 0)
        return false;
    SCOPED(drop_fd) int folder = tree_open(stages, UNFINISHED, O_RDONLY | O_DIRECTORY);
    return folder >= 0 && keeps_attributes(folder) && mkdirat(folder, STAGE_LAYER, 0700) == 0 &&
           store_write(folder, "format", FORMAT, strlen(FORMAT)) &&
           store_write(folder, "work-dir", work_dir, strlen(work_dir)) &&
           renameat(stages, UNFINISHED, stages, name) == 0;
}

hutch_status store_make(const char *path, const char *work_dir, hutch_error *err) {
    SCOPED(unlock) int stages = lock_all_stages(path);
    if (stages >= 0 &&
        (tree_type(stages, path_name(path)) || furnish(stages, path_name(path), work_dir)))
        return HUTCH_OK;
    return error_set(err, errno == EOPNOTSUPP ? HUTCH_UNSUPPORTED : HUTCH_SYSTEM,
                     "cannot keep a stage in %s: %m; set XDG_DATA_HOME to a folder with room, on a "
                     "file system with extended attributes",
                     path);
}

hutch_status store_open(struct store *store, const char *path, hutch_error *err) {
    struct stat info;
    char format[16], work_dir[PATH_MAX];
    store->path = arena_text(&store->arena, path);
    store->name = path_name(store->path);
    store->folder = file_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (store->folder < 0 && errno == ENOENT)
        return error_set(err, HUTCH_INVALID,
                         "there is no stage '%s'; 'hutch stage list' names them", store->name);
    if (store->folder < 0 || fstat(store->folder, &info) < 0)
        return store_fail(store, "open", path, err);
    if (info.st_uid != geteuid())
        return error_set(err, HUTCH_DENIED, "the stage in %s is not yours; choose another name",
                         path);
    if (!file_read_small(store->folder, "format", format, sizeof format))
        return store_fail_damaged(store, "format", err);
    if (!text_equal(format, FORMAT))
        return error_set(err, HUTCH_UNSUPPORTED,
                         "the stage in %s has a format that this Hutch does not know; upgrade "
                         "Hutch, or choose another name",
                         path);
    if (!file_read_small(store->folder, "work-dir", work_dir, sizeof work_dir) || *work_dir != '/')
        return store_fail_damaged(store, "work-dir", err);
    store->work_dir = arena_text(&store->arena, work_dir);
    store->layer = tree_open(store->folder, STAGE_LAYER, O_RDONLY | O_DIRECTORY);
    if (store->layer < 0)
        return store_fail_damaged(store, STAGE_LAYER, err);
    store->work = file_open(AT_FDCWD, work_dir, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    return store->arena.failed ? error_no_memory(err) : HUTCH_OK;
}

bool store_is_held(const struct store *store) {
    return store->lock >= 0 && store->locker == getpid();
}

void store_close(struct store *store) {
    if (store_is_held(store))
        fcntl(store->lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    drop_fd(&store->lock);
    drop_fd(&store->folder);
    drop_fd(&store->layer);
    drop_fd(&store->work);
    arena_free(&store->arena);
}

/* Unlike flock, this kind can be asked about without being taken. */
static struct flock whole_file(void) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

hutch_status store_lock(struct store *store, hutch_error *err) {
    SCOPED(drop_fd) int file = openat(store->folder, "format", O_RDWR | O_CLOEXEC);
    struct flock lock = whole_file();
    if (file < 0 || fcntl(file, F_OFD_SETLK, &lock) < 0)
        return errno != EAGAIN ? store_fail(store, "lock", store->path, err)
                               : error_set(err, HUTCH_DENIED,
                                           "the stage '%s' is in use; wait for its sandbox to end, "
                                           "or find that with 'hutch ps' and stop it",
                                           store->name);
    store->lock = take_fd(&file);
    store->locker = getpid();
    /* Init holds this one until its guests are dead, which may be after its caller is. */
    while (flock(store->layer, LOCK_EX) < 0)
        if (errno != EINTR)
            return store_fail(store, "lock", store->path, err);
    flock(store->layer, LOCK_UN);
    return HUTCH_OK;
}

bool store_is_in_use(const struct store *store) {
    SCOPED(drop_fd) int file = openat(store->folder, "format", O_RDONLY | O_CLOEXEC);
    struct flock lock = whole_file();
    return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool store_is_interrupted(const struct store *store) {
    return tree_type(store->folder, STORE_APPLYING) || tree_type(store->folder, STORE_UNDOING);
}

hutch_status store_require_whole(const struct store *store, hutch_error *err) {
    if (tree_type(store->folder, STORE_UNDOING))
        return error_set(err, HUTCH_DENIED,
                         "an undo was interrupted; finish it with 'hutch stage undo %s'",
                         store->name);
    if (tree_type(store->folder, STORE_APPLYING))
        return error_set(err, HUTCH_DENIED,
                         "an apply was interrupted; finish it with 'hutch stage apply %s', or take "
                         "it back with 'hutch stage undo %s'",
                         store->name, store->name);
    return HUTCH_OK;
}

hutch_status store_require_work_dir(const struct store *store, hutch_error *err) {
    if (store->work >= 0)
        return HUTCH_OK;
    return error_set(err, HUTCH_INVALID,
                     "cannot open %s, the work dir of the stage '%s'; put it back, or run 'hutch "
                     "stage discard %s'",
                     store->work_dir, store->name, store->name);
}

hutch_status store_remove(struct store *store, hutch_error *err) {
    SCOPED(unlock) int stages = lock_all_stages(store->path);
    if (stages < 0 || !tree_remove(stages, UNFINISHED) ||
        renameat(stages, store->name, stages, UNFINISHED) < 0 || !tree_remove(stages, UNFINISHED))
        return store_fail(store, "remove", store->path, err);
    return HUTCH_OK;
}

bool store_throw_away(const struct store *store, int root, const char *path) {
    SCOPED(drop_fd) int parent = tree_open_parent(root, path);
    if (parent >= 0 && AS_OWNER(SYS_unlinkat, parent, path_name(path), 0) == 0)
        return true;
    if (parent < 0 || errno != EISDIR)
        return errno == ENOENT;
    return tree_remove(store->folder, STORE_TRASH) &&
           AS_OWNER(SYS_renameat2, parent, path_name(path), store->folder, STORE_TRASH, 0) == 0 &&
           tree_remove(store->folder, STORE_TRASH);
}

hutch_status store_fail(const struct store *store, const char *doing, const char *path,
                        hutch_error *err) {
    return error_set(err, HUTCH_SYSTEM, "cannot %s %.400s (stage '%s'): %m%s", doing, path,
                     store->name, errno == ENOSPC || errno == EDQUOT ? "; free some space" : "");
}

hutch_status store_fail_damaged(const struct store *store, const char *file, hutch_error *err) {
    return error_set(err, HUTCH_INVALID,
                     "the stage '%s' is damaged: %s/%s is missing or malformed; copy what you need "
                     "from that folder, and remove it",
                     store->name, store->path, file);
}
