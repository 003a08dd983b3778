/* Results, as they travel back from a live sandbox. */
#pragma once

#include "live/wire.h"

void wire_put_result(struct buffer *into, const hutch_result *result);
hutch_status wire_take_result(const struct message *message, hutch_result **out, hutch_error *err);
void wire_put_tool_result(struct buffer *into, const hutch_tool_result *result);
hutch_status wire_take_tool_result(const struct message *message, hutch_tool_result **out,
                                   hutch_error *err);
