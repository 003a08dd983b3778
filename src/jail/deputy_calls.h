/* The system calls that the deputy makes or checks for guests. The filters and the deputy both
 * read this list. After the name come the handler and its arguments, so that an old call is served
 * like the new one that replaced it. */
#pragma once

// clang-format off
#define DEPUTY_OPENS(X)                                                                            \
    X(openat, open, ARG(0), ARG(1), ARG(2), ARG(3))                                                \
    OLD_CALL(X(open, open, AT_FDCWD, ARG(0), ARG(1), ARG(2)))

/* These come to the deputy only if they ask about reading or writing. */
#define DEPUTY_CHECKS(X)                                                                           \
    X(faccessat, check, ARG(0), ARG(1), ARG(2))                                                    \
    X(faccessat2, check, ARG(0), ARG(1), ARG(2))                                                   \
    OLD_CALL(X(access, check, AT_FDCWD, ARG(0), ARG(1)))

#define DEPUTY_FILE_CALLS(X)                                                                       \
    X(mkdirat, make_folder, ARG(0), ARG(1), ARG(2))                                                \
    X(mknodat, make_node, ARG(0), ARG(1), ARG(2))                                                  \
    X(symlinkat, make_link, ARG(1), ARG(2), ARG(0))                                                \
    X(unlinkat, remove, ARG(0), ARG(1), ARG(2))                                                    \
    X(linkat, hard_link, ARG(0), ARG(1), ARG(2), ARG(3), ARG(4))                                   \
    X(renameat, rename, ARG(0), ARG(1), ARG(2), ARG(3))                                            \
    X(renameat2, rename, ARG(0), ARG(1), ARG(2), ARG(3), ARG(4))                                   \
    X(truncate, truncate, AT_FDCWD, ARG(0), ARG(1))                                                \
    X(fchmodat, chmod, ARG(0), ARG(1), ARG(2))                                                     \
    X(fchmod, chmod, ARG(0), 0, ARG(1))                                                            \
    X(fchownat, chown, ARG(0), ARG(1), ARG(2), ARG(3), ARG(4))                                     \
    X(fchown, chown, ARG(0), 0, ARG(1), ARG(2))                                                    \
    X(utimensat, set_times, ARG(0), ARG(1), ARG(2), ARG(3))                                        \
    OLD_CALL(X(creat, open, AT_FDCWD, ARG(0), O_CREAT | O_WRONLY | O_TRUNC, ARG(1)))               \
    OLD_CALL(X(mkdir, make_folder, AT_FDCWD, ARG(0), ARG(1)))                                      \
    OLD_CALL(X(mknod, make_node, AT_FDCWD, ARG(0), ARG(1)))                                        \
    OLD_CALL(X(symlink, make_link, AT_FDCWD, ARG(1), ARG(0)))                                      \
    OLD_CALL(X(unlink, remove, AT_FDCWD, ARG(0)))                                                  \
    OLD_CALL(X(rmdir, remove, AT_FDCWD, ARG(0), AT_REMOVEDIR))                                     \
    OLD_CALL(X(link, hard_link, AT_FDCWD, ARG(0), AT_FDCWD, ARG(1)))                               \
    OLD_CALL(X(rename, rename, AT_FDCWD, ARG(0), AT_FDCWD, ARG(1)))                                \
    OLD_CALL(X(chmod, chmod, AT_FDCWD, ARG(0), ARG(1)))                                            \
    OLD_CALL(X(chown, chown, AT_FDCWD, ARG(0), ARG(1), ARG(2)))                                    \
    OLD_CALL(X(lchown, chown, AT_FDCWD, ARG(0), ARG(1), ARG(2), AT_SYMLINK_NOFOLLOW))

#define DEPUTY_SOCKET_CALLS(X)                                                                     \
    X(socket, socket, ARG(0), ARG(1), ARG(2))                                                      \
    X(bind, bind, ARG(0), ARG(1), ARG(2))                                                          \
    X(listen, listen, ARG(0), ARG(1))                                                              \
    X(connect, connect, ARG(0), ARG(1), ARG(2))

#define DEPUTY_SIGNAL_CALLS(X)                                                                     \
    X(kill, kill, ARG(0), ARG(1))                                                                  \
    X(rt_sigqueueinfo, reach_process, ARG(0))                                                      \
    X(rt_tgsigqueueinfo, reach_process, ARG(0))                                                    \
    X(tgkill, reach_process, ARG(0))                                                               \
    X(tkill, reach_process, ARG(0))                                                                \
    X(setpriority, reach_process, ARG(1))                                                          \
    X(ioprio_set, reach_process, ARG(1))

/* These come to the deputy only if that argument is not zero. */
#define DEPUTY_TUNING_CALLS(X)                                                                     \
    X(sched_setaffinity, reach_process, ARG(0))                                                    \
    X(sched_setattr, reach_process, ARG(0))                                                        \
    X(sched_setparam, reach_process, ARG(0))                                                       \
    X(sched_setscheduler, reach_process, ARG(0))
// clang-format on
