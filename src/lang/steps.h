/* Runs a snippet: compiles it if its language needs that, and then runs it. */
#pragma once

#include "lang/language.h"
#include "sandbox/call.h"

snippet_fn steps_run;
