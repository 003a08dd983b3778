/* The runner for native programs: starts one for each call, and ends its whole tree. */
#pragma once

#include <poll.h>

#include "base/clock.h"
#include "jail/request.h"

void native_serve(void);

/* The rest is also for a runner that keeps a resident. */

void native_begin(void);
/* Returns the guest's id, or -1 with the reason in `report`. `channel` is -1 but for a resident. */
pid_t native_spawn(const struct message *call, const int *streams, int channel,
                   struct call_report *report);
void native_take_status(int status, struct call_report *report);
/* Returns false once no child is left. Sets `*guest` to -1 when that one has ended. */
bool native_reap(pid_t *guest, struct call_report *report, uint64_t *count);
uint64_t native_reaped_time(void);

/* Waits for a child to change or for a message from init. A signal is passed on to `guest`. */
void native_wait(pid_t guest, uint64_t longest, struct message *into);
/* The two halves of that, for one who waits for more. */
enum { NATIVE_CHILDREN, NATIVE_INIT, NATIVE_EVENTS };
void native_fill_events(struct pollfd events[NATIVE_EVENTS]);
void native_take_events(const struct pollfd events[NATIVE_EVENTS], pid_t guest,
                        struct message *into);
