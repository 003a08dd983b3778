/* MCP on stdin and stdout. */
#pragma once

#include "hutch.h"

/* Serves until stdin ends or a signal comes. The process must then exit, since threads remain. */
hutch_status stdio_serve(const hutch_policy *policy, const char *name, hutch_error *err);
