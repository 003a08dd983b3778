/* Skills, as MCP prompts. */
#pragma once

#include "mcp/request.h"

void prompts_list(struct request *request);
void prompts_get(struct request *request);
/* Suggests an argument's default. */
void prompts_complete(struct request *request);
