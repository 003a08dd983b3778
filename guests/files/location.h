/* Where a path that a model wrote is in the jail, and what to say when it cannot be used. */
#pragma once

#include <stdbool.h>
#include <wasi/api.h>

/* The first preopen, which is "/". */
enum { ROOT_FD = 3 };

struct location {
    const char *path;  /* Absolute. Its ".." are left to the kernel, which knows the links. */
    const char *tidy;  /* Absolute, without "..". */
    const char *shown; /* Relative to the work dir, if it is inside. */
    int error;         /* From looking at it; if zero, `status` is set. */
    __wasi_filestat_t status;
};

const char *location_work_dir(void);
const char *location_expand_home(const char *given);
struct location location_find(const char *given);
bool location_exists(const char *absolute);
/* An absolute path as ROOT_FD takes it. */
const char *location_from_root(const char *absolute);

/* These end the call with an error that says "Cannot <verb> <path>" and why. */
_Noreturn void location_fail(const struct location *location, const char *verb, int error);
void location_require_file(const struct location *location, const char *verb);
