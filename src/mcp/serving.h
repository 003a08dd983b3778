/* Opens the toolbox of a process that does nothing but serve it. */
#pragma once

#include "hutch.h"

/* `live`, unless it is NULL, serves and owns the toolbox, and a stop makes ending_wait return. On
 * failure `live` is closed. Prints the skills' warnings on stderr. */
hutch_status serving_start(hutch_live *live, const hutch_policy *policy, hutch_toolbox **toolbox,
                           hutch_error *err);
