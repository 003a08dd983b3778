/* Prints a stage's changes as a patch, as a table of lines, or as JSON. */
#pragma once

#include "hutch.h"

enum diff_form { DIFF_PATCH, DIFF_STAT, DIFF_JSON };

hutch_status stage_diff_print(const hutch_stage_request *request, enum diff_form form,
                              hutch_error *err);
