/* Linux's calls, as far as Hutch uses them, on top of what macOS has. The macOS build puts this
 * before every file, so that those need no second way. A name in parentheses is the system's own.
 */
#pragma once

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#include "macos/linux/names.h"
#else /* The tests run this layer on Linux. */
#define O_SEARCH (O_PATH | O_DIRECTORY)
#define O_SYMLINK O_NOFOLLOW
#define freadlink(fd, into, size) (readlinkat)(fd, "", into, size)
#include <linux/openat2.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#endif

/* Any other system call fails to compile. */
#define syscall(name, ...) linux_##name(__VA_ARGS__)
#define linux_SYS_sched_getattr(...) (-1)
#define linux_SYS_sched_setattr(...) ((void)0)
#define linux_SYS_getdents64 linux_getdents64

/* beneath.c */
int linux_SYS_openat2(int dir, const char *path, const struct open_how *how, size_t size);

/* files.c. Those that take a path also know /proc/self/fd/N and O_TMPFILE. */
#define open(...) linux_openat(AT_FDCWD, __VA_ARGS__)
#define openat(...) linux_openat(__VA_ARGS__)
#define readlink(...) linux_readlinkat(AT_FDCWD, __VA_ARGS__)
#define readlinkat(...) linux_readlinkat(__VA_ARGS__)
#define chmod(...) linux_chmod(__VA_ARGS__)
#define linkat(...) linux_linkat(__VA_ARGS__)
#define fcntl(...) linux_fcntl(__VA_ARGS__)
#define ioctl(fd, request, value) linux_ioctl(fd, request, (void *)(intptr_t)(value))
#define getdents64(...) linux_getdents64(__VA_ARGS__)
#define memfd_create(name, flags) linux_memfd_create()
#define sendfile(into, from, null, size) linux_sendfile(into, from, size)
#define dlinfo(library, origin, into) linux_library_origin(into)
int linux_openat(int dir, const char *path, int flags, ...);
ssize_t linux_readlinkat(int dir, const char *path, char *into, size_t size);
int linux_chmod(const char *path, mode_t mode);
int linux_linkat(int from_dir, const char *from, int to_dir, const char *to, int flags);
int linux_fcntl(int fd, int command, ...);
int linux_ioctl(int fd, unsigned long request, void *value);
ssize_t linux_getdents64(int fd, void *into, size_t size);
int linux_memfd_create(void);
ssize_t linux_sendfile(int into, int from, size_t size);
int linux_library_origin(char *into);
int linux_SYS_close_range(unsigned first, unsigned last, unsigned flags);

/* channels.c. The last three are only for a SOCK_SEQPACKET pair. */
#define pipe2(...) linux_pipe2(__VA_ARGS__)
#define socket(...) linux_socket(__VA_ARGS__)
#define socketpair(...) linux_socketpair(__VA_ARGS__)
#define sendmsg(...) linux_sendmsg(__VA_ARGS__)
#define recvmsg(socket, header, flags) linux_recvmsg(socket, header)
#define recv(...) linux_recv(__VA_ARGS__)
int linux_pipe2(int ends[2], int flags);
int linux_socket(int family, int type, int protocol);
int linux_socketpair(int family, int type, int protocol, int ends[2]);
ssize_t linux_sendmsg(int socket, const struct msghdr *header, int flags);
ssize_t linux_recvmsg(int socket, struct msghdr *header);
ssize_t linux_recv(int socket, void *into, size_t size, int flags);

/* counters.c */
#define eventfd(count, flags) linux_eventfd(count)
#define eventfd_write(...) linux_count_up(__VA_ARGS__)
#define eventfd_read(fd, one) (*(one) = 1, linux_count_down(fd, false))
#define sem_init(semaphore, shared, count) (*(int *)(semaphore) = linux_eventfd(count))
#define sem_post(semaphore) linux_count_up(*(int *)(semaphore), 1)
#define sem_wait(semaphore) linux_count_down(*(int *)(semaphore), true)
#define sem_destroy(semaphore) close(*(int *)(semaphore))
int linux_eventfd(uint64_t count);
void linux_count_up(int counter, uint64_t count);
int linux_count_down(int counter, bool waits);

/* waiting.c */
#define poll(...) linux_poll(__VA_ARGS__)
#define ppoll(events, count, timeout, null) linux_ppoll(events, count, timeout)
#define sigwaitinfo(signals, null) (sigwait(signals, &(int){0}) ? -1 : 0)
#define pthread_mutex_timedlock(...) linux_timedlock(__VA_ARGS__)
int linux_poll(struct pollfd *events, size_t count, int milliseconds);
int linux_ppoll(struct pollfd *events, size_t count, const struct timespec *timeout);
int linux_timedlock(pthread_mutex_t *lock, const struct timespec *deadline);

/* texts.c */
#undef vsnprintf
#define vsnprintf(...) linux_vsnprintf(__VA_ARGS__)
#define strchrnul(...) linux_strchrnul(__VA_ARGS__)
#define memrchr(...) linux_memrchr(__VA_ARGS__)
#define mempcpy(...) linux_mempcpy(__VA_ARGS__)
#define strverscmp(...) linux_strverscmp(__VA_ARGS__)
#define reallocarray(...) linux_reallocarray(__VA_ARGS__)
#define getrandom(into, size, flags) linux_getrandom(into, size)
int linux_vsnprintf(char *into, size_t size, const char *format, va_list arguments);
char *linux_strchrnul(const char *text, int wanted);
void *linux_memrchr(const void *data, int wanted, size_t size);
void *linux_mempcpy(void *into, const void *from, size_t size);
int linux_strverscmp(const char *a, const char *b);
void *linux_reallocarray(void *items, size_t count, size_t item_size);
ssize_t linux_getrandom(void *into, size_t size);
