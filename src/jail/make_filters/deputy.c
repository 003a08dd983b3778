#include "jail/make_filters/deputy.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "jail/deputy_calls.h"
#include "jail/make_filters/rules.h"

#define OLD_CALL(row) row
#define ARG(index) index
#define TRAP(name, ...) require(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(name), 0));
#define TRAP_IF_ELSEWHERE(name, handler, index)                                                    \
    RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(name), SCMP_CMP(index, SCMP_CMP_NE, 0));
#define TRAP_CHECK(name, handler, start, path, mode)                                               \
    RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(name), HAS_BITS(mode, R_OK));                           \
    RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(name), HAS_BITS(mode, W_OK));
#define TRAP_OPEN(name, handler, start, path, flags, mode)                                         \
    trap_open(filter, SCMP_SYS(name), flags, hides);

/* Listing a folder is left to Landlock, unless some are hidden. */
static void trap_open(scmp_filter_ctx filter, int call, unsigned flags, bool hides) {
    RULE(filter, SCMP_ACT_NOTIFY, call,
         SCMP_CMP(flags, SCMP_CMP_MASKED_EQ, O_PATH | (hides ? 0 : target->directory_flag), 0));
    if (!hides)
        RULE(filter, SCMP_ACT_NOTIFY, call, HAS_BITS(flags, O_TMPFILE & ~O_DIRECTORY));
}

/* Landlock has no say over these, and a path or a descriptor for reading is enough for them. */
static void refuse_other_attributes(scmp_filter_ctx filter) {
    static const char *const extended[] = {
        "setxattr",     "lsetxattr", "fsetxattr", "removexattr", "lremovexattr",
        "fremovexattr", "getxattr",  "lgetxattr", "listxattr",   "llistxattr"};
    static const char *const superseded[] = {"utime", "utimes", "futimesat"};
    /* The groups of ioctls that belong to file systems. */
    static const unsigned groups[] = {'f', 'r', 'v', 'X', 0x15, 0x93, 0x94, 0x97, 0xbc, 0xcf, 0xf5};
    add_all(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), extended, COUNT(extended));
    add_all(filter, ABSENT, superseded, COUNT(superseded));
    for (size_t i = 0; i < COUNT(groups); i++)
        RULE(filter, SCMP_ACT_ERRNO(ENOTTY), SCMP_SYS(ioctl),
             SCMP_A1(SCMP_CMP_MASKED_EQ, 0xff00, groups[i] << 8));
}

/* Ways to the host's processes and sockets that the deputy could not check. */
static void refuse_other_ways_out(scmp_filter_ctx filter) {
    static const char *const shared_with_host[] = {
        "mq_open", "mq_unlink", "msgctl", "msgget",     "msgrcv", "msgsnd", "pidfd_send_signal",
        "semctl",  "semget",    "semop",  "semtimedop", "shmat",  "shmctl", "shmget",
    };
    add_all(filter, ABSENT, shared_with_host, COUNT(shared_with_host));
    RULE(filter, REFUSE, SCMP_SYS(fcntl), INT_IS(1, F_SETOWN_EX));
    RULE(filter, REFUSE, SCMP_SYS(ioctl), INT_IS(1, FIOSETOWN));
    RULE(filter, REFUSE, SCMP_SYS(ioctl), INT_IS(1, SIOCSPGRP));
    RULE(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(socketpair),
         SCMP_A1(SCMP_CMP_MASKED_EQ, 0xe, SOCK_DGRAM));
    /* It connects, with no call to connect. */
    RULE(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), SCMP_SYS(sendto), HAS_BITS(3, MSG_FASTOPEN));
    RULE(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), SCMP_SYS(sendmsg), HAS_BITS(2, MSG_FASTOPEN));
    RULE(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), SCMP_SYS(sendmmsg), HAS_BITS(3, MSG_FASTOPEN));
    /* These two seem to work. The first would share a port with a server of the host, and the
     * second would hide a guest's arguments from the deputy. */
    RULE(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(setsockopt), INT_IS(1, SOL_SOCKET),
         INT_IS(2, SO_REUSEPORT));
    RULE(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(prctl), INT_IS(0, PR_SET_DUMPABLE));
}

void add_deputy(scmp_filter_ctx filter, bool hides, bool for_native) {
    DEPUTY_OPENS(TRAP_OPEN)
    DEPUTY_CHECKS(TRAP_CHECK)
    DEPUTY_FILE_CALLS(TRAP)
    DEPUTY_SOCKET_CALLS(TRAP)
    DEPUTY_SIGNAL_CALLS(TRAP)
    DEPUTY_TUNING_CALLS(TRAP_IF_ELSEWHERE)
    RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(fcntl), INT_IS(1, F_SETOWN));
    /* Its flags are in memory, and could ask an older Landlock for a truncation that it misses. */
    require(seccomp_rule_add(filter, for_native ? ABSENT : SCMP_ACT_NOTIFY, SCMP_SYS(openat2), 0));
    refuse_other_attributes(filter);
    refuse_other_ways_out(filter);
}

scmp_filter_ctx worker_deputy_filter(bool hides) {
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    add_deputy(filter, hides, false);
    return filter;
}
