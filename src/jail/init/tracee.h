/* Reads from a guest that waits in a system call for the broker. Failures leave their cause in
 * errno. The guest's other threads run on, so only the copies that these return can be trusted. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool tracee_read(const struct seccomp_notif *call, uint64_t address, void *into, size_t size);
/* A text of up to `size` bytes with its NUL. */
bool tracee_read_text(const struct seccomp_notif *call, uint64_t address, char *into, size_t size);
/* A copy of one of its descriptors, or -1. */
int tracee_take_fd(const struct seccomp_notif *call, int fd);

/* Ends its call with an errno, or with success for zero; TRACEE_CONTINUE leaves it to the kernel.
 */
enum { TRACEE_CONTINUE = -1 };
void tracee_answer(int listener, uint64_t id, int error);
