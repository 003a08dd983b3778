/* Carries out the request of a client that has been admitted. */
#pragma once

#include "live/server.h"

void answer_client(struct visit *visit);
