/* One call of a tool: its parameters from stdin, and its reply on stdout.
 * An instance serves a single call, so nothing is freed. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "scan.h"

/* About as much text as MCP clients pass on to a model. */
enum { REPLY_BUDGET = 96 << 10 };

extern struct arena call_arena;
/* The reply's content. Bytes that are not UTF-8 are repaired when it is sent. */
extern struct buffer reply;

void call_begin(void);
/* These end the call if the parameter has another type. A NULL fallback makes it required. */
const char *call_text(const char *name, const char *fallback);
struct span call_bytes(const char *name);
size_t call_number(const char *name, size_t fallback);
bool call_flag(const char *name);
bool call_has(const char *name);
/* Zeroed memory; the call ends if there is none. */
void *call_allocate(size_t size);
_Noreturn void call_fail_for_memory(void);

/* Far cheaper than a copy, which in Wasm is a call into the engine. */
static inline void reply_byte(char byte) {
    if (reply.length + 1 < reply.capacity || buffer_reserve(&reply, 1))
        reply.data[reply.length++] = byte;
}

/* Makes the reply mind HUTCH_MAX_OUTPUT, beyond which the host cuts out its middle. From then on
 * a note that does not fit is left out, so the one that says how to continue comes first. */
void reply_mind_limit(void);
/* Whether the reply leaves room for its notes. What has been found to fit must stay in it. */
bool reply_fits(void);
/* How many more bytes of valid UTF-8 fit. */
size_t reply_room(void);
/* Shortens a reply that has never fitted until it does. */
void reply_cut(void);

void reply_text(const char *text);
void reply_number(size_t number);
/* The sentence "[...]" on a line of its own, set off from the results. */
#define reply_note(...) reply_add_note(arena_format(&call_arena, __VA_ARGS__))
void reply_add_note(const char *note);
#define reply_format(...) reply_text(arena_format(&call_arena, __VA_ARGS__))

/* Metadata. Keys and texts must outlive the call. */
void reply_set_number(const char *key, uint64_t number);
void reply_set_flag(const char *key, bool flag);
void reply_set_text(const char *key, const char *text);
void reply_add_image(const char *mime_type, struct span base64);

/* Returns the exit code. */
int reply_send(void);
/* Sends what the reply holds as an error, and exits. */
_Noreturn void reply_send_error(void);
#define reply_fail(...) (reply_format(__VA_ARGS__), reply_send_error())

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}
