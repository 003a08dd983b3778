/* Runs at build time: prints the jail's seccomp filters as C, so that no start pays for them.
 * The one argument names the processor that they are for. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scope.h"
#include "base/text.h"
#include "jail/deputy_calls.h"
#include "jail/protocol.h"

/* Calls after removexattrat have not been reviewed, and fail as they would on an older kernel. */
enum {
    NEWEST_REVIEWED_CALL = 466,
    NR_FCHMODAT2 = 452,
    NR_SETXATTRAT = 463,
    NR_GETXATTRAT = 464,
    NR_LISTXATTRAT = 465,
    NR_REMOVEXATTRAT = 466
};

/* What differs between the processors. libseccomp translates the calls' numbers, and leaves out the
 * calls that the target lacks. */
static const struct target {
    const char *name;
    uint32_t architecture;
    unsigned directory_flag; /* O_DIRECTORY */
    const char *libc_rename; /* See rename_call.h. */
} targets[] =
    {
        {"x86_64", SCMP_ARCH_X86_64, 0200000, "rename"},
        {"aarch64", SCMP_ARCH_AARCH64, 040000, "renameat"},
    },
  *target;

#define REFUSE SCMP_ACT_ERRNO(EPERM)
#define ABSENT SCMP_ACT_ERRNO(ENOSYS)
/* The kernel reads only the low half of an int, so the high half must not decide. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define HAS_BITS(index, bits) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, bits, bits)
#define RULE(filter, action, call, ...)                                                            \
    require(seccomp_rule_add_array(filter, action, call,                                           \
                                   COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})),                  \
                                   (struct scmp_arg_cmp[]){__VA_ARGS__}))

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

/* All that the Wasm worker, its WASI host and the compiler's threads need. */
static const char *const worker_calls[] = {
    "brk",
    "clock_getres",
    "clock_gettime",
    "clock_nanosleep",
    "close",
    "execveat",
    "exit",
    "exit_group",
    "fadvise64",
    "fallocate",
    "fcntl",
    "fdatasync",
    "fstat",
    "fstatfs",
    "fsync",
    "ftruncate",
    "futex",
    "getdents64",
    "getegid",
    "geteuid",
    "getpid",
    "getrandom",
    "gettid",
    "linkat",
    "lseek",
    "madvise",
    "membarrier",
    "mkdirat",
    "mmap",
    "mprotect",
    "mremap",
    "munmap",
    "newfstatat",
    "openat",
    "openat2",
    "ppoll",
    "pread64",
    "preadv",
    "pwritev",
    "read",
    "readlinkat",
    "readv",
    "recvfrom",
    "recvmsg",
    "renameat",
    "renameat2",
    "restart_syscall",
    "rseq",
    "rt_sigaction",
    "rt_sigprocmask",
    "rt_sigreturn",
    "sched_getaffinity",
    "sched_yield",
    "sendmsg",
    "set_robust_list",
    "set_tid_address",
    "sigaltstack",
    "statx",
    "symlinkat",
    "tgkill",
    "unlinkat",
    "utimensat",
    "write",
    "writev",
    "arch_prctl",
    "readlink",
    "open",
    "sysinfo",
};

/* All that the gate, libcurl and the host's resolver need. It is handed its listeners. */
static const char *const gate_calls[] = {
    "accept4",
    "access",
    "bind",
    "brk",
    "clock_gettime",
    "clock_nanosleep",
    "close",
    "connect",
    "epoll_create1",
    "epoll_ctl",
    "epoll_pwait",
    "epoll_wait",
    "eventfd2",
    "exit",
    "exit_group",
    "faccessat",
    "fcntl",
    "fstat",
    "futex",
    "getdents64",
    "getegid",
    "geteuid",
    "getgid",
    "getpeername",
    "getpid",
    "getrandom",
    "getsockname",
    "getsockopt",
    "gettid",
    "getuid",
    "lseek",
    "madvise",
    "mmap",
    "mprotect",
    "mremap",
    "munmap",
    "newfstatat",
    "openat",
    "pipe2",
    "poll",
    "ppoll",
    "pread64",
    "read",
    "recvfrom",
    "recvmsg",
    "restart_syscall",
    "rseq",
    "rt_sigaction",
    "rt_sigprocmask",
    "rt_sigreturn",
    "sched_getaffinity",
    "sched_yield",
    "sendmmsg",
    "sendmsg",
    "sendto",
    "set_robust_list",
    "setsockopt",
    "shutdown",
    "sigaltstack",
    "socketpair",
    "splice",
    "sysinfo",
    "uname",
    "write",
    "writev",
};

/* What hutch-component needs besides. Nothing here lets it listen or accept. */
static const char *const component_calls[] = {
    "access",      "bind",       "epoll_create1", "epoll_ctl", "epoll_pwait",
    "epoll_wait",  "eventfd2",   "faccessat",     "fstatfs",   "getpeername",
    "getsockname", "getsockopt", "poll",          "pwrite64",  "pwritev2",
    "sendmmsg",    "setsockopt", "shutdown",      "uname",
};

static void require(int result) {
    if (result < 0) {
        fprintf(stderr, "libseccomp failed with error %d\n", -result);
        exit(1);
    }
}

static scmp_filter_ctx new_filter(uint32_t usual_action) {
    scmp_filter_ctx filter = seccomp_init(usual_action);
    require(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE));
    require(seccomp_arch_add(filter, target->architecture));
    return filter;
}

static void add_all(scmp_filter_ctx filter, uint32_t action, const char *const *names,
                    size_t count) {
    for (size_t i = 0; i < count; i++)
        require(seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(names[i]), 0));
}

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

/* A filter cannot read an address, but the size tells those of IP from most others. One that slips
 * past finds no route. */
static void trap_addresses(scmp_filter_ctx filter) {
    static const size_t sizes[] = {sizeof(struct sockaddr_in), sizeof(struct sockaddr_in6),
                                   sizeof(struct sockaddr_storage)};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(connect), INT_IS(2, sizes[i]));
        RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(sendto), INT_IS(5, sizes[i]));
    }
}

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

static void add_deputy(scmp_filter_ctx filter, bool hides, bool for_native) {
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

/* It goes on top of a worker's own. */
static scmp_filter_ctx worker_deputy_filter(bool hides) {
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    add_deputy(filter, hides, false);
    return filter;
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

static scmp_filter_ctx native_filter(unsigned variant) {
    scmp_filter_ctx filter = guest_filter(variant);
    require(seccomp_rule_add(filter, REFUSE, SCMP_SYS(setns), 0));
    return filter;
}

/* A job inherits it, but has no capability left with which to enter a namespace. */
static scmp_filter_ctx cell_filter(unsigned variant) {
    scmp_filter_ctx filter = guest_filter(variant);
    RULE(filter, REFUSE, SCMP_SYS(setns), INT_IS(1, 0));
    RULE(filter, REFUSE, SCMP_SYS(setns), HAS_BITS(1, CLONE_NEWUSER));
    return filter;
}

static scmp_filter_ctx worker_filter(void) {
    scmp_filter_ctx filter = new_filter(ABSENT);
    add_all(filter, SCMP_ACT_ALLOW, worker_calls, COUNT(worker_calls));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), HAS_BITS(0, CLONE_THREAD));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(fchmod), SCMP_A1(SCMP_CMP_MASKED_EQ, S_ISUID, 0));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), SCMP_A2(SCMP_CMP_EQ, 0));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONREAD));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(prctl), SCMP_A0(SCMP_CMP_EQ, PR_SET_DUMPABLE));
    /* For HTTP. A pair of streams, unlike one of datagrams, cannot be aimed at another socket. */
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
         SCMP_A1(SCMP_CMP_EQ, SOCK_STREAM | SOCK_CLOEXEC));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(sendto), SCMP_A5(SCMP_CMP_EQ, 0));
    return filter;
}

static scmp_filter_ctx gate_filter(void) {
    static const int families[] = {AF_UNIX, AF_INET, AF_INET6};
    scmp_filter_ctx filter = new_filter(ABSENT);
    add_all(filter, SCMP_ACT_ALLOW, gate_calls, COUNT(gate_calls));
    for (size_t i = 0; i < COUNT(families); i++)
        RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), INT_IS(0, families[i]));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), INT_IS(0, AF_NETLINK), INT_IS(2, NETLINK_ROUTE));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), HAS_BITS(0, CLONE_THREAD));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), SCMP_A2(SCMP_CMP_EQ, 0));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONREAD));
    return filter;
}

/* Of two filters that trap a call, the later one gets it, so under the deputy this traps none. */
static scmp_filter_ctx component_filter(bool has_deputy) {
    scmp_filter_ctx filter = worker_filter();
    add_all(filter, SCMP_ACT_ALLOW, component_calls, COUNT(component_calls));
    if (has_deputy)
        require(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(connect), 0));
    else
        trap_addresses(filter);
    static const int families[] = {AF_INET, AF_INET6}, protocols[] = {0, IPPROTO_TCP, IPPROTO_UDP};
    for (size_t i = 0; i < COUNT(families); i++)
        for (size_t j = 0; j < COUNT(protocols); j++)
            RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), INT_IS(0, families[i]),
                 INT_IS(2, protocols[j]));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONBIO));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, TCGETS));
    return filter;
}

/* Landlock, which stops a read-only worker's other writes, has no say over these. */
static scmp_filter_ctx read_only_filter(void) {
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    add_all(filter, SCMP_ACT_ERRNO(EACCES), (const char *const[]){"fchmod", "utimensat"}, 2);
    return filter;
}

static void print_instruction(struct sock_filter step) {
    printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
}

#define PRINT(...) print_instruction((struct sock_filter)__VA_ARGS__)

static void print_answer(uint16_t comparison, uint32_t value, uint32_t action) {
    PRINT(BPF_JUMP(BPF_JMP | BPF_K | comparison, value, 0, 1));
    PRINT(BPF_STMT(BPF_RET | BPF_K, action));
}

enum newer_calls { NEWER_AS_USUAL, NEWER_WITHOUT_SETUID, NEWER_WITHOUT_ATTRIBUTES };

/* libseccomp cannot translate a call that is newer than itself. These have the same number on every
 * processor. They complete refuse_setuid_files and refuse_other_attributes. */
static void print_newer_calls(enum newer_calls newer) {
    static const uint32_t attributes[] = {NR_FCHMODAT2, NR_SETXATTRAT, NR_GETXATTRAT,
                                          NR_LISTXATTRAT, NR_REMOVEXATTRAT};
    PRINT(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    print_answer(BPF_JGT, NEWEST_REVIEWED_CALL, ABSENT);
    for (size_t i = 0; newer == NEWER_WITHOUT_ATTRIBUTES && i < COUNT(attributes); i++)
        print_answer(BPF_JEQ, attributes[i], ABSENT);
    if (newer == NEWER_WITHOUT_SETUID) {
        PRINT(BPF_JUMP(BPF_JMP | BPF_K | BPF_JEQ, NR_FCHMODAT2, 0, 3));
        PRINT(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])));
        print_answer(BPF_JSET, S_ISUID, REFUSE);
    }
}

static void print_filter(const char *name, scmp_filter_ctx filter, enum newer_calls newer) {
    FILE *program = tmpfile();
    require(program ? 0 : -EIO);
    require(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    require(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2)); /* A tree, not a list. */
    require(seccomp_export_bpf(filter, fileno(program)));
    require(fseek(program, 0, SEEK_SET));

    printf("static const struct sock_filter %s[] = {\n", name);
    print_newer_calls(newer);
    for (struct sock_filter step; fread(&step, sizeof step, 1, program) == 1;)
        print_instruction(step);
    printf("};\n");
    fclose(program);
    seccomp_release(filter);
}

static void print_variants(const char *name, scmp_filter_ctx (*make)(unsigned variant),
                           unsigned count) {
    for (unsigned variant = 0; variant < count; variant++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "%s_%u", name, variant);
        print_filter(numbered, make(variant),
                     variant & FILTER_DEPUTY ? NEWER_WITHOUT_ATTRIBUTES : NEWER_WITHOUT_SETUID);
    }
    printf("static const struct sock_fprog %ss[] = {\n", name);
    for (unsigned variant = 0; variant < count; variant++)
        printf("    {COUNT(%s_%u), (struct sock_filter *)%s_%u},\n", name, variant, name, variant);
    printf("};\n");
}

/* The target's own compiler checks what was assumed of it. */
static void print_assumptions(void) {
#define SAME(name)                                                                                 \
    {                                                                                              \
        #name, name                                                                                \
    }
    const struct {
        const char *name;
        unsigned value;
    } rows[] = {
        {"O_DIRECTORY", target->directory_flag},
        SAME(O_TMPFILE & ~O_DIRECTORY),
        SAME(O_PATH),
        SAME(F_SETOWN),
        SAME(F_SETOWN_EX),
        SAME(FIONBIO),
        SAME(FIONREAD),
        SAME(TCGETS),
        SAME(TIOCSTI),
        SAME(TIOCLINUX),
        SAME(SOCK_CLOEXEC),
        SAME(SOCK_DGRAM),
        SAME(SOL_SOCKET),
        SAME(SO_REUSEPORT),
        SAME(ENOSYS),
    };
    printf("#ifndef __%s__\n#error These filters are for another processor.\n#endif\n",
           target->name);
    printf("#include <errno.h>\n#include <fcntl.h>\n#include <sys/ioctl.h>\n#include "
           "<sys/socket.h>\n");
    for (size_t i = 0; i < COUNT(rows); i++)
        printf("_Static_assert((%s) == %#x, \"see make_filters.c\");\n", rows[i].name,
               rows[i].value);
}

int main(int count, char **words) {
    for (size_t i = 0; i < COUNT(targets) && count == 2; i++)
        if (text_equal(words[1], targets[i].name))
            target = &targets[i];
    if (!target) {
        fputs("Hutch has seccomp filters for x86_64 and aarch64; name one of them\n", stderr);
        return 2;
    }
    print_assumptions();
    /* The machine that builds need not be able to load these filters. */
    require(seccomp_api_set(6));
    print_variants("native_filter", native_filter, FILTER_VARIANTS);
    print_variants("cell_filter", cell_filter, (FILTER_SPAWN | FILTER_ROOT) + 1);
    print_filter("worker_deputy_filter", worker_deputy_filter(false), NEWER_WITHOUT_ATTRIBUTES);
    print_filter("hiding_worker_deputy_filter", worker_deputy_filter(true),
                 NEWER_WITHOUT_ATTRIBUTES);
    print_filter("gate_filter", gate_filter(), NEWER_AS_USUAL);
    print_filter("worker_filter", worker_filter(), NEWER_AS_USUAL);
    print_filter("component_filter", component_filter(false), NEWER_AS_USUAL);
    print_filter("plain_component_filter", component_filter(true), NEWER_AS_USUAL);
    print_filter("read_only_filter", read_only_filter(), NEWER_AS_USUAL);
    return 0;
}
