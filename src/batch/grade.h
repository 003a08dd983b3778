/* Takes a job through its steps, and judges them outside the jail. */
#pragma once

#include "batch/digest.h"
#include "batch/lane.h"

/* Fills in `result`, whose number is set. Its JSON is to be released with free(), and is NULL if
 * memory ran out. */
void grade_job(struct lane *lane, const struct language *usual_language, const struct digest *terms,
               struct reader json, hutch_job_result *result);
