#include "jail/init/git_commit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "git/keys.h"
#include "jail/init/init.h"
#include "jail/init/mounts.h"

enum { LEASE_ATTEMPTS = 200 };

static bool is_regular(int file, struct stat *info) {
    if (file < 0 || fstat(file, info) < 0)
        return false;
    errno = EINVAL;
    return S_ISREG(info->st_mode);
}

/* With a lease, nobody has the file open or can open it, so no reader joins the start of one text
 * to the end of another. Some file systems have no leases. */
static bool shut_out_readers(int file) {
    for (int attempt = 0; attempt < LEASE_ATTEMPTS; attempt++) {
        if (fcntl(file, F_SETLEASE, F_WRLCK) == 0 || errno != EAGAIN)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    errno = EBUSY;
    return false;
}

/* A new file would be without its mount for a moment, in which a guest could open it for good. So
 * the old one is written over: its room is claimed first, and one write leaves a whole config. */
static bool write_over(int file, struct buffer *text, size_t old_size) {
    size_t size = text->length;
    while (text->length < old_size && !text->failed)
        buffer_put(text, "\n", 1);
    return !text->failed && shut_out_readers(file) &&
           (!size || fallocate(file, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) == 0 ||
            errno == EOPNOTSUPP) &&
           lseek(file, 0, SEEK_SET) == 0 && file_write_all(file, text->data, text->length) &&
           ftruncate(file, (off_t)size) == 0;
}

static int refuse(struct runner *runner, const struct place *git_dir, const char *name,
                  const char *key) {
    SCRATCH_ARENA(arena);
    call_note(runner, NOTE_CONFIG_REFUSED,
              arena_format(&arena, "%.200s\n%s/%s", key, git_dir->host, name));
    return EPERM;
}

/* What the builder thread is to open from under its guard, and the outcome. */
static struct {
    int folder, file, error;
    const char *name;
} opening;

static void open_uncovered(void) {
    SCOPED(drop_fd) int folder = init_has_deputy() ? dup(opening.folder) : mount_uncovered(opening.folder);
    opening.file = folder < 0 ? -1
                              : file_open(folder, opening.name, O_RDWR | O_NONBLOCK | O_NOCTTY,
                                          RESOLVE_NO_SYMLINKS);
    opening.error = errno;
}

static int open_guarded(const struct place *git_dir, const char *name) {
    opening.folder = git_dir->fd;
    opening.name = name;
    run_unconfined(open_uncovered);
    errno = opening.error;
    return opening.file;
}

/* In a repository that exists, `git init` tries chmod on the config to learn whether the file
 * system keeps modes. The guard makes that fail, so what it saves next is wrong. */
static bool is_misled_init(struct arena *arena, pid_t guest, const struct git_config *before,
                           const struct git_config *after) {
    const char *old = git_config_get(arena, before, "core.filemode", NULL);
    const char *new = git_config_get(arena, after, "core.filemode", NULL);
    char words[4096] = "";
    return new && !(old && text_equal(old, new)) &&
           file_read_small(init.proc, arena_format(arena, "%d/cmdline", guest), words,
                           sizeof words) &&
           memmem(words, sizeof words, "\0init", sizeof "\0init");
}

/* The lock is read once, and those very bytes are checked and written. It is removed last, so a
 * crash leaves a whole copy. */
int git_commit_config(struct runner *runner, pid_t guest, const struct place *git_dir,
                      const char *name) {
    SCRATCH_ARENA(arena);
    SCOPED(buffer_free) struct buffer old_text = {0};
    SCOPED(buffer_free) struct buffer new_text = {0};
    struct git_config before = {0}, after = {0};
    struct stat info;
    const char *lock_name = arena_format(&arena, "%s.lock", name);
    SCOPED(drop_fd) int lock = place_open(git_dir, lock_name, O_RDONLY);
    if (!is_regular(lock, &info))
        return errno;
    SCOPED(drop_fd) int file = open_guarded(git_dir, name);
    if (!is_regular(file, &info))
        return errno;
    /* Writing would change the file under its other names too. */
    if (info.st_nlink > 1)
        return EBUSY;
    git_config_read_one(&arena, &after, lock, &new_text);
    git_config_read_one(&arena, &before, file, &old_text);
    const char *key = before.malformed || after.malformed ? "" : git_risky_change(&before, &after);
    if (key)
        return refuse(runner, git_dir, name, key);
    if (!is_misled_init(&arena, guest, &before, &after) &&
        !write_over(file, &new_text, old_text.length))
        return errno;
    return unlinkat(git_dir->fd, lock_name, 0) < 0 ? errno : 0;
}
