/* System calls on the caller's own files that their modes do not stop. */
#pragma once

/* A guest may leave a file that its owner cannot read, or a folder that its owner cannot write.
 * After EACCES the call is made again from a user namespace, so no mode is changed even for a
 * moment. Other users' files stay as closed as they are. */
long owner_call(long number, long a, long b, long c, long d, long e);

#define OWNER_CALL_5(number, a, b, c, d, e, ...)                                                   \
    owner_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))
#define AS_OWNER(...) OWNER_CALL_5(__VA_ARGS__, 0, 0, 0, 0)
