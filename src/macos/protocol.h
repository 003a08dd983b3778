/* Where macOS differs from jail/protocol.h.
 *
 * MESSAGE_LIMITS and MESSAGE_PLAN bring no descriptors. The plan is followed by three texts: the
 * profile's rules for reading and for writing, and the path of hutch-wasm. */
#pragma once

/* Init holds the writing end of a pipe here, by which the supervisor learns of its end. */
enum { LIFELINE = 3 };
