/* The runner that keeps a resident: a program that stays between calls, such as a fork server.
 *
 * The resident is a guest like any other, and is not trusted. It runs only during a call: when it
 * has answered, it is stopped and everything else under the runner is killed. If it stirs before
 * the next call, it is killed too. */
#pragma once

#include "jail/protocol.h"

void resident_serve(const struct resident_spec *spec);
