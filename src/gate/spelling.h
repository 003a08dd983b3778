/* The encodings in which credentials travel. */
#pragma once

#include "base/arena.h"

const char *spelling_base64(struct arena *arena, const char *text);
/* NULL unless it is the base64 of a text. */
const char *spelling_from_base64(struct arena *arena, const char *encoded);

/* How many bytes at the start of `data` spell `text`, as it is or escaped for a URL, JSON or HTML;
 * zero if they do not. Encoders differ in which punctuation they escape, so any may be. */
size_t spelling_measure(const char *text, const char *data, size_t size);
/* How many of its first bytes all those spellings share, and the size of the longest. */
size_t spelling_plain_start(const char *text);
size_t spelling_longest(const char *text);
