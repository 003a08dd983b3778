#include "jail/make_filters/guests.h"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "jail/make_filters/deputy.h"
#include "jail/make_filters/rules.h"
#include "jail/protocol.h"

/* Many also need a capability; refusing them here keeps their code out of reach. */
static const char *const refused_calls[] = {
    "acct",          "bpf",
    "chroot",        "delete_module",
    "fanotify_init", "finit_module",
    "fsconfig",      "fsmount",
    "fsopen",        "fspick",
    "init_module",   "ioperm",
    "iopl",          "kexec_file_load",
    "kexec_load",    "modify_ldt",
    "mount",         "mount_setattr",
    "move_mount",    "open_by_handle_at",
    "open_tree",     "perf_event_open",
    "pivot_root",    "quotactl",
    "quotactl_fd",   "reboot",
    "swapoff",       "swapon",
    "syslog",        "umount2",
    "userfaultfd",
};

/* Programs fall back when these seem not to exist. The flags of clone3 are beyond a filter's
 * sight, io_uring would go round it, and keyrings are shared with the host. */
static const char *const absent_calls[] = {
    "add_key", "clone3", "io_uring_setup", "keyctl", "memfd_secret", "request_key",
};

static void refuse_namespaces(scmp_filter_ctx filter) {
    /* Without a user namespace of its own, a guest lacks the capability for every other kind. */
    RULE(filter, REFUSE, SCMP_SYS(clone), HAS_BITS(0, CLONE_NEWUSER));
    RULE(filter, REFUSE, SCMP_SYS(unshare), HAS_BITS(0, CLONE_NEWUSER));
}

/* Leaves unix, IPv4, IPv6 and routing netlink. Some other families, such as vsock, cross network
 * namespaces. */
static void limit_sockets(scmp_filter_ctx filter) {
    static const unsigned families[][2] = {{3, 0}, {4, 3}, {8, 1}, {11, 0}, {12, 3}};
    uint32_t no_family = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    for (size_t i = 0; i < COUNT(families); i++)
        RULE(filter, no_family, SCMP_SYS(socket),
             SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX & ~families[i][1], families[i][0]));
    RULE(filter, no_family, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    RULE(filter, no_family, SCMP_SYS(socket), INT_IS(0, AF_NETLINK),
         SCMP_A2(SCMP_CMP_GT, NETLINK_SOCK_DIAG));
    RULE(filter, no_family, SCMP_SYS(socket), SCMP_A2(SCMP_CMP_GT, IPPROTO_ICMPV6));
}

/* A file that is made with this bit loses it when it is written, so only chmod matters. */
static void refuse_setuid_files(scmp_filter_ctx filter) {
    RULE(filter, REFUSE, SCMP_SYS(chmod), HAS_BITS(1, S_ISUID));
    RULE(filter, REFUSE, SCMP_SYS(fchmod), HAS_BITS(1, S_ISUID));
    RULE(filter, REFUSE, SCMP_SYS(fchmodat), HAS_BITS(2, S_ISUID));
}

/* Shared folders need this bit, and only init can tell a folder from a program. */
static void trap_setgid_modes(scmp_filter_ctx filter) {
    static const int calls[][2] = {
        {SCMP_SYS(chmod), 1}, {SCMP_SYS(fchmod), 1}, {SCMP_SYS(fchmodat), 2}};
    for (size_t i = 0; i < COUNT(calls); i++)
        RULE(filter, SCMP_ACT_NOTIFY, calls[i][0],
             SCMP_CMP((unsigned)calls[i][1], SCMP_CMP_MASKED_EQ, S_ISUID | S_ISGID, S_ISGID));
}

/* No other user exists inside, yet tar and cp fail for root if they cannot give files away. */
static void ignore_chown(scmp_filter_ctx filter) {
    static const int calls[][2] = {{SCMP_SYS(chown), 1},
                                   {SCMP_SYS(lchown), 1},
                                   {SCMP_SYS(fchown), 1},
                                   {SCMP_SYS(fchownat), 2}};
    for (size_t i = 0; i < COUNT(calls); i++)
        for (int id = calls[i][1]; id < calls[i][1] + 2; id++)
            RULE(filter, SCMP_ACT_ERRNO(0), calls[i][0], SCMP_CMP((unsigned)id, SCMP_CMP_NE, 0));
}

/* What a jail of namespaces needs in the deputy's place. */
static void add_for_namespaces(scmp_filter_ctx filter, unsigned variant) {
    limit_sockets(filter);
    refuse_setuid_files(filter);
    if (variant & FILTER_ROOT)
        ignore_chown(filter);
    trap_addresses(filter);
    if (variant & FILTER_DATAGRAMS) {
        RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(sendmsg), SCMP_A0(SCMP_CMP_NE, PARENT_SOCKET));
        require(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(sendmmsg), 0));
    }
    if (variant & (FILTER_GIT | FILTER_STAGE))
        add_all(filter, SCMP_ACT_NOTIFY, &target->libc_rename, 1);
    if (variant & FILTER_STAGE)
        add_all(filter, SCMP_ACT_NOTIFY, (const char *const[]){"renameat", "renameat2"}, 2);
}

/* All but setns, for which one filter makes exceptions. */
static scmp_filter_ctx guest_filter(unsigned variant) {
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    add_all(filter, REFUSE, refused_calls, COUNT(refused_calls));
    add_all(filter, ABSENT, absent_calls, COUNT(absent_calls));
    refuse_namespaces(filter);
    RULE(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socketpair), SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    if (variant & FILTER_DEPUTY)
        add_deputy(filter, variant & FILTER_HIDES, true);
    else
        add_for_namespaces(filter, variant);
    RULE(filter, REFUSE, SCMP_SYS(ioctl), INT_IS(1, TIOCSTI));
    RULE(filter, REFUSE, SCMP_SYS(ioctl), INT_IS(1, TIOCLINUX));
    /* Either would let a guest outrun or blind init's watch over memory. */
    RULE(filter, REFUSE, SCMP_SYS(prctl), INT_IS(0, PR_SET_THP_DISABLE), SCMP_A1(SCMP_CMP_EQ, 0));
    RULE(filter, REFUSE, SCMP_SYS(prctl), INT_IS(0, PR_SET_THP_DISABLE), SCMP_A2(SCMP_CMP_NE, 0));
    RULE(filter, REFUSE, SCMP_SYS(prlimit64), SCMP_A0(SCMP_CMP_NE, 0), SCMP_A2(SCMP_CMP_NE, 0));

    require(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(memfd_create), 0));
    if (variant & FILTER_DEPUTY || !(variant & FILTER_SPAWN))
        RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(rt_sigaction), INT_IS(0, SIGCHLD),
             SCMP_A1(SCMP_CMP_NE, 0));
    if (!(variant & FILTER_SPAWN)) {
        add_all(filter, SCMP_ACT_NOTIFY, (const char *const[]){"fork", "vfork"}, 2);
        RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(clone),
             SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD | CLONE_NEWUSER, 0));
    }
    return filter;
}

scmp_filter_ctx native_filter(unsigned variant) {
    scmp_filter_ctx filter = guest_filter(variant);
    require(seccomp_rule_add(filter, REFUSE, SCMP_SYS(setns), 0));
    if (!(variant & FILTER_DEPUTY))
        trap_setgid_modes(filter);
    return filter;
}

/* A job inherits it, but has no capability left with which to enter a namespace. */
scmp_filter_ctx cell_filter(unsigned variant) {
    scmp_filter_ctx filter = guest_filter(variant);
    RULE(filter, REFUSE, SCMP_SYS(setns), INT_IS(1, 0));
    RULE(filter, REFUSE, SCMP_SYS(setns), HAS_BITS(1, CLONE_NEWUSER));
    return filter;
}
