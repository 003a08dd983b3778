/* The encodings in which credentials travel. */
#pragma once

#include "base/arena.h"

const char *spelling_base64(struct arena *arena, const char *text);
/* NULL unless it is the base64 of a text. */
const char *spelling_from_base64(struct arena *arena, const char *encoded);
const char *spelling_in_url(struct arena *arena, const char *text);
/* Without the quotes. */
const char *spelling_in_json(struct arena *arena, const char *text, bool escapes_slashes);
