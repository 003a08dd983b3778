/* Starts Hutch's own programs, with `socket` as their one descriptor and every signal blocked. */
#pragma once

#include "hutch.h"

/* In new user, mount and PID namespaces. */
hutch_status launch_init(const char *program, int socket, int *pidfd, hutch_error *err);
hutch_status launch_gate(const char *program, char *const *env, int socket, int *pidfd,
                         hutch_error *err);
/* Reaps it, and closes the pidfd, which may be -1. */
void launch_await_end(int *pidfd);
