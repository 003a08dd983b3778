/* The engine's memory. QuickJS's own allocator counts no sizes in Wasm, so it would collect too
 * late, and libc's is slow with many small blocks. */
#pragma once

#include <quickjs.h>

extern const JSMallocFunctions heap_functions;

/* Sends later blocks to fresh pages: each write to a page of the image copies that page. */
void heap_seal(void);
