/* Carries UDP between the jail and one allowed address. */
#pragma once

#include "gate/route.h"

/* `stand_in` is bound in the jail, at the address and port that guests send to. */
void datagrams_relay(const struct passage *passage, const struct route *route, int stand_in);
