/* Calls and their settings, as they travel to a live sandbox. */
#pragma once

#include "live/wire.h"
#include "sandbox/call.h"

/* The settings that were given, not the defaults. Taking them borrows the reader's texts. */
void wire_put_settings(struct buffer *into, const hutch_policy *policy);
void wire_take_settings(struct reader *from, hutch_policy *into);

/* These make a call that borrows from `from` and `fds`. The caller frees it, even on failure.
 * `streams` says whether the client wants output as it comes. */
void wire_put_call(struct buffer *into, const hutch_call *call);
hutch_status wire_take_call(struct reader *from, const int *fds, hutch_call **out, bool *streams,
                            hutch_error *err);
void wire_put_tool_call(struct buffer *into, const hutch_tool_call *call);
hutch_status wire_take_tool_call(struct reader *from, hutch_tool_call **out, hutch_error *err);

hutch_status wire_check_taken(const struct reader *from, hutch_error *err);
