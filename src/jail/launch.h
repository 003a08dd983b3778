/* Starts programs with `socket` as their one descriptor, and every signal blocked. */
#pragma once

#include "jail/jail.h"

/* For the `namespaces` enforcer, in new user, mount and PID namespaces. */
hutch_status launch_init(const char *program_dir, const struct view *view, int socket,
                         struct jail *jail, hutch_error *err);
/* Unless `complaints` is -1, it gets that as its stderr, and a process group of its own. */
hutch_status launch_program(const char *program, char *const *argv, char *const *env, int socket,
                            int complaints, int *pidfd, hutch_error *err);
/* Reaps it, and closes the pidfd, which may be -1. */
void launch_await_end(int *pidfd);
