/* Reads from a guest that waits in a system call for the broker. Failures leave their cause in
 * errno. The guest's other threads run on, so only the copies that these return can be trusted. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether its memory can be reached only by way of /proc, as in older versions of Docker. */
bool tracee_needs_proc(void);
bool tracee_write(const struct seccomp_notif *call, uint64_t address, void *data, size_t size);
bool tracee_read(const struct seccomp_notif *call, uint64_t address, void *into, size_t size);
/* A text of up to `size` bytes with its NUL. */
bool tracee_read_text(const struct seccomp_notif *call, uint64_t address, char *into, size_t size);
/* The id of the process whose thread it is. */
pid_t tracee_process(const struct seccomp_notif *call);
mode_t tracee_umask(const struct seccomp_notif *call);
/* Whether a signal waits for its call to end. */
bool tracee_has_signal(const struct seccomp_notif *call);
/* Opens, with O_PATH, what one of its descriptors or AT_FDCWD stands for. */
int tracee_open_fd(const struct seccomp_notif *call, int fd);
/* A copy of one of its descriptors, or -1. */
int tracee_take_fd(const struct seccomp_notif *call, int fd);

/* Ends its call with an errno, or with success for zero; TRACEE_CONTINUE leaves it to the kernel.
 */
enum { TRACEE_CONTINUE = -1, TRACEE_ANSWERED = -2 /* Or it will be, by another. */ };
void tracee_answer(int listener, uint64_t id, int error);
/* Has its call return `*fd`, which this takes. Returns TRACEE_ANSWERED or an errno. */
int tracee_give(int listener, uint64_t id, int *fd, bool closes_on_exec);
