/* What every filter is written with. */
#pragma once

#include <errno.h>
#include <seccomp.h>
#include <stddef.h>
#include <stdio.h>

#include "base/scope.h"

/* What differs between the processors. libseccomp translates the calls' numbers, and leaves out the
 * calls that the target lacks. */
struct target {
    const char *name;
    uint32_t architecture;
    unsigned directory_flag; /* O_DIRECTORY */
    const char *libc_rename; /* See rename_call.h. */
};

extern const struct target *target;

#define REFUSE SCMP_ACT_ERRNO(EPERM)
#define ABSENT SCMP_ACT_ERRNO(ENOSYS)
/* The kernel reads only the low half of an int, so the high half must not decide. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define HAS_BITS(index, bits) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, bits, bits)
#define RULE(filter, action, call, ...)                                                            \
    require(seccomp_rule_add_array(filter, action, call,                                           \
                                   COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})),                  \
                                   (struct scmp_arg_cmp[]){__VA_ARGS__}))

static inline void require(int result) {
    if (result < 0) {
        fprintf(stderr, "libseccomp failed with error %d\n", -result);
        exit(1);
    }
}

scmp_filter_ctx new_filter(uint32_t usual_action);
void add_all(scmp_filter_ctx filter, uint32_t action, const char *const *names, size_t count);
/* Sends init the calls that name an IP address. */
void trap_addresses(scmp_filter_ctx filter);
