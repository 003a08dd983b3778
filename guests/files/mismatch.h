/* Ends an edit whose old_string has no match or several, with what a model needs to correct it. */
#pragma once

#include "base/arena.h"
#include "scan.h"

/* Matches may overlap, so counting them all could take quadratic time. */
enum { MAX_COUNTED_MATCHES = 100 };

_Noreturn void mismatch_none(const char *name, struct span text, struct span old, struct span new);
_Noreturn void mismatch_several(const char *name, struct span text, const text_list *places);
