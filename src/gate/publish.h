/* Joins connections to a port of the host's loopback to a server in the jail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Takes the listener, which does not block. */
bool publish_serve(int listener, uint16_t inside_port);
