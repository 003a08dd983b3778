/* Decides whether a message is a well-formed request, and which revision it speaks. */
#pragma once

#include "mcp/request.h"

/* Fills `request`, or fails it. Returns whether there is a method to carry out.
 * `labels` is NULL on a transport that has no headers. */
bool envelope_open(struct request *request, yyjson_val *message, const struct labels *labels);
