/* Linux's constants and types, and the calls that take one line on macOS. See calls.h. */
#pragma once

#include <sys/mount.h>

#define st_atim st_atimespec
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#define dirent64 dirent
#define HOST_NAME_MAX _POSIX_HOST_NAME_MAX
#define program_invocation_short_name getprogname()
#define O_PATH O_EVTONLY
#define MAP_POPULATE 0

/* The system never sees these. */
enum { O_TMPFILE = 1 << 26, SOCK_CLOEXEC = O_CLOEXEC, SOCK_NONBLOCK = 1 << 20 };
enum { F_ADD_SEALS = -1, F_SEAL_SEAL, F_SEAL_SHRINK, F_SEAL_GROW, F_SEAL_WRITE };
enum { TIOCSPTLCK = 1, TIOCGPTPEER, AT_EMPTY_PATH, TMPFS_MAGIC };
enum {
    RESOLVE_NO_XDEV = 1,
    RESOLVE_NO_MAGICLINKS = 2,
    RESOLVE_NO_SYMLINKS = 4,
    RESOLVE_BENEATH = 8,
    RESOLVE_IN_ROOT = 16
};

struct open_how {
    uint64_t flags, mode, resolve;
};

/* Compiled Wasm is ELF everywhere. */
typedef struct {
    char before[48];
    uint32_t e_flags;
} Elf64_Ehdr;

static inline int linux_fail(int cause) {
    errno = cause;
    return -1;
}

/* Their callers do without them. */
enum { F_SETPIPE_SZ = -2 };
enum {
    POSIX_FADV_NORMAL,
    POSIX_FADV_SEQUENTIAL,
    POSIX_FADV_RANDOM,
    POSIX_FADV_WILLNEED,
    POSIX_FADV_DONTNEED,
    POSIX_FADV_NOREUSE
};
#define posix_fadvise(fd, offset, size, advice) ((void)(advice), 0)
#define splice(...) linux_fail(ENOSYS)
#define tee(...) linux_fail(ENOSYS)
#define fallocate(...) linux_fail(EOPNOTSUPP)
#define prctl(...) linux_fail(ENOSYS)

typedef uint64_t eventfd_t;
typedef long cpu_set_t;
#define sched_getaffinity(pid, size, cores) ((*(cores) = sysconf(_SC_NPROCESSORS_ONLN)) < 1)
#define CPU_COUNT(cores) (*(cores))

#define fdatasync fsync
/* Its attributes and ACLs are of other kinds. */
#define flistxattr(fd, names, size) ((ssize_t)0)
#define utimensat(fd, empty, times, flags) futimens(fd, times)

/* No file is a mount. */
enum { STATX_ATTR_MOUNT_ROOT = 1 };
struct statx {
    uint64_t stx_attributes;
};
#define statx(fd, empty, flags, mask, into) ((int)((into)->stx_attributes = 0))

/* events.c. An event fires once, for reading. */
enum { EPOLLIN = 1, EPOLLONESHOT = 2, EPOLL_CTL_ADD, EPOLL_CTL_MOD };
struct epoll_event {
    uint32_t events;
    struct {
        uint32_t u32;
    } data;
};
struct itimerspec {
    struct timespec it_value;
};
#define epoll_create1(flags) linux_event_queue()
#define timerfd_create(clock, flags) linux_event_queue()
int linux_event_queue(void);
int epoll_ctl(int queue, int operation, int fd, const struct epoll_event *event);
int epoll_wait(int queue, struct epoll_event *event, int one, int forever);
int timerfd_settime(int timer, int flags, const struct itimerspec *time, void *null);
