/* Linked into copies of Hutch's programs. Before each allocation it makes a system call that does
 * nothing, so that `inject` can fail the allocation by failing that call. */
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool may_allocate(void) {
    int saved = errno;
    bool may = syscall(SYS_sched_yield) == 0 || errno != ENOMEM;
    errno = may ? saved : ENOMEM;
    return may;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters, *__wrap_##name parameters;                                     \
    void *__wrap_##name parameters {                                                               \
        return may_allocate() ? __real_##name arguments : NULL;                                    \
    }

/* NOLINTBEGIN(bugprone-reserved-identifier) */
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
/* NOLINTEND(bugprone-reserved-identifier) */
