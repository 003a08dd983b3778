/* Readies a new network namespace. */
#pragma once

void loopback_bring_up(void);
