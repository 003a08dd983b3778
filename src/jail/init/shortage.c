/* Ends the jail when something has run out, where going on would leave a gap in silence. */
#include <errno.h>

#include "base/error.h"
#include "base/look.h"
#include "jail/init/init.h"

int must_not_run_out(long result, const char *what) {
    return result < 0 && !error_is_shortage(errno) ? -1 : must(result, what);
}

void must_be_whole(const struct arena *arena) {
    hutch_error error;
    if (arena->failed)
        init_fail(look_explain(arena, &error), "the sandbox's init failed: %s", error.message);
}
