/* Starts init in new user, mount and PID namespaces. */
#pragma once

#include "hutch.h"

hutch_status launch_init(const char *program, int socket, int *pidfd, hutch_error *err);
