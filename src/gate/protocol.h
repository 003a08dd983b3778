/* What the gate hears from the supervisor, init and Wasm workers. */
#pragma once

#include <stdint.h>

enum web_flag {
    WEB_FOLLOW = 1, /* Follow redirects; each is checked again. */
    WEB_DECODE = 2, /* Ask for compression, and undo it. */
};

enum { WEB_MAX_HEAD = 128 << 10, WEB_MAX_BODY = 64 << 20 };
