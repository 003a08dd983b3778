/* Called by QuickJS whenever it gives an error its `stack`. */
#pragma once

#include <quickjs.h>

/* Takes `frames`. Returns them as V8 would: under the name and message, and only the user's own. */
JSValue backtrace_finish(JSContext *context, JSValueConst error, JSValue frames);
