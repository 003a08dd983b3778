/* Passes the signals that `hutch run` gets on to its guest, as if no sandbox stood between. */
#pragma once

#include "hutch.h"

void signals_pass_to(hutch_call *call);
/* The signal that the guest did not heed and was killed for, or zero. */
int signals_ended_call(void);
bool signals_had_interrupt(void);
/* A shell ends its script or loop only if its child died of SIGINT, and a script only if it got
 * that signal too. So one that a raw terminal held back goes `to_whole_job`, as the terminal would
 * send it. Returns if the caller ignores SIGINT. */
void signals_die_of_interrupt(bool to_whole_job);
