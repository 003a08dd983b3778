/* What a caller asks of a toolbox. */
#pragma once

#include "hutch.h"
#include "tools/json.h"

struct hutch_tool_call {
    hutch_call *call; /* Its arena holds the parameters. */
    const char *name, *parameters;
    size_t size;
    yyjson_val *parsed; /* Borrowed, in place of the text; or NULL. */
};
