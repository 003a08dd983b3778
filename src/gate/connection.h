/* Serves one connection of a native program or a component. */
#pragma once

#include "gate/gate.h"

/* `guest` is the far end of its socket, or -1 if init has refused it already. */
void connection_serve(struct passage *passage, const struct gate_request *request, int guest);
/* Tells init how the guest's connect ends. */
void connection_answer(const struct gate_request *request, int error);
