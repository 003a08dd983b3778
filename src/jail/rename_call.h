/* The system call behind libc's rename(), by which git saves a config. Only that one goes to the
 * broker, so `mv` and other users of its newer kin lose no time. */
#pragma once

#include <sys/syscall.h>

#ifdef SYS_rename
#define LIBC_RENAME SYS_rename
#else
#define LIBC_RENAME SYS_renameat
#endif
