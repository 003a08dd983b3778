/* Passes the signals that `hutch run` gets on to its guest, as if no sandbox stood between. */
#pragma once

#include "hutch.h"

void signals_pass_to(hutch_call *call);
/* The signal that the guest did not heed and was killed for, or zero. */
int signals_ended_call(void);
