/* The supervisor's side of keep_state: taking turns, what became of the state, and figures. */
#pragma once

#include "lang/places.h"
#include "sandbox/result.h"

/* Makes the result of a call that never had its turn. */
hutch_status keeping_give_up(const hutch_sandbox *sandbox, const hutch_call *call,
                             const struct limits *limits, hutch_result **out, hutch_error *err);
/* Adds the state and the figures to `result`, unless that is NULL. */
void keeping_end_turn(struct keeping *keeping, const struct places *places, struct result *result);
