/* The toolbox's tools, as MCP shows them. */
#pragma once

#include "mcp/request.h"

void tools_list(struct request *request);
/* Fails the request, or admits its call and sets `call.tool`. */
void tools_begin_call(struct request *request);
/* Blocks until the admitted call ends. A cancelled call gets no reply. The reply borrows from
 * `tool_result`, which the caller frees. */
void tools_finish_call(struct request *request);
