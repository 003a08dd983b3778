/* Makes calls that run a snippet. */
#pragma once

#include "hutch.h"

/* Turns `call`, which has not run, into one for `snippet`. */
hutch_status snippet_attach(hutch_call *call, const hutch_snippet *snippet, hutch_error *err);
