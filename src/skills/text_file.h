/* Reads a skill's files as UTF-8 with plain line ends, however they were saved. */
#pragma once

#include "base/arena.h"
#include "hutch.h"

bool is_utf8(const char *text);
/* `dir`, `path` and `resolve` are as for file_open. A failure's message does not name the file. */
hutch_status text_file_read(struct arena *arena, int dir, const char *path, unsigned resolve,
                            char **text, hutch_error *err);
