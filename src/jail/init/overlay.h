/* The overlay that holds a stage's writes back from the work dir. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>

#include "base/arena.h"

/* Covers the work dir at its place in the host's tree, as init alone sees that, so that every grant
 * which shows a part of it shows the stage. Does nothing if the plan has no stage. */
void overlay_mount(int ruleset);
bool overlay_holds(const char *host_path);
/* Opens the host's own file under the overlay. -1 if there is none. */
int overlay_open_original(const char *host_path, int flags);
/* The host's path for what /proc shows as the path of such a file. */
const char *overlay_host_path(struct arena *arena, const char *shown);
/* The overlay keeps each name as it first found it, also a missing one. This has it look again at
 * those that are not in use. Returns whether there is a stage. */
bool overlay_refresh(void);
/* Makes the folders that a guest is about to rename fit for it. The call is then the kernel's. */
void overlay_prepare_rename(const struct seccomp_notif *call);
