/* Makes calls that run a snippet. */
#pragma once

#include "hutch.h"
#include "lang/language.h"

hutch_status snippet_find_language(const char *name, const struct language **out, hutch_error *err);
/* Turns `call`, which has not run, into one for `snippet`. */
hutch_status snippet_attach(hutch_call *call, const hutch_snippet *snippet, hutch_error *err);
