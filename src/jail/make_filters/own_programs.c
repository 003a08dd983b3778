#include "jail/make_filters/own_programs.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "jail/make_filters/rules.h"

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
    "fdatasync",
    "fstat",
    "fstatfs",
    "flistxattr",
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
    "access",   "bind",      "epoll_create1", "epoll_ctl",   "epoll_pwait", "epoll_wait",
    "eventfd2", "faccessat", "fstatfs",       "getpeername", "getsockname", "getsockopt",
    "poll",     "pwrite64",  "pwritev2",      "sendmmsg",    "shutdown",    "uname",
};

scmp_filter_ctx worker_filter(void) {
    scmp_filter_ctx filter = new_filter(ABSENT);
    add_all(filter, SCMP_ACT_ALLOW, worker_calls, COUNT(worker_calls));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), HAS_BITS(0, CLONE_THREAD));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(fchmod),
         SCMP_A1(SCMP_CMP_MASKED_EQ, S_ISUID | S_ISGID, 0));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), SCMP_A2(SCMP_CMP_EQ, 0));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONREAD));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(prctl), SCMP_A0(SCMP_CMP_EQ, PR_SET_DUMPABLE));
    /* The others could have the kernel send it SIGCONT, and so wake it between calls. */
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_LE, F_SETFL));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC));
    /* For HTTP. A pair of streams, unlike one of datagrams, cannot be aimed at another socket. */
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
         SCMP_A1(SCMP_CMP_EQ, SOCK_STREAM | SOCK_CLOEXEC));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(sendto), SCMP_A5(SCMP_CMP_EQ, 0));
    return filter;
}

scmp_filter_ctx gate_filter(void) {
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
scmp_filter_ctx component_filter(bool has_deputy) {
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
    /* It can send init a socket, and closing one that lingers would hold init up. */
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(setsockopt), SCMP_A2(SCMP_CMP_LT, SO_LINGER));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(setsockopt), SCMP_A1(SCMP_CMP_EQ, IPPROTO_IPV6));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONBIO));
    RULE(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, TCGETS));
    return filter;
}

/* Landlock, which stops a read-only worker's other writes, has no say over these. */
scmp_filter_ctx read_only_filter(void) {
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    add_all(filter, SCMP_ACT_ERRNO(EACCES), (const char *const[]){"fchmod", "utimensat"}, 2);
    return filter;
}
