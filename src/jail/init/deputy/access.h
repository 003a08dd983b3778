/* What guests may do at a path. */
#pragma once

#include "jail/init/deputy/spot.h"
#include "jail/plan.h"

/* Each allows what those before it do. */
enum access {
    ACCESS_NONE, /* No grant holds it. */
    ACCESS_HIDDEN,
    ACCESS_READ,
    ACCESS_PINNED, /* It may be changed, but its name must stay. */
    ACCESS_FULL,
};

enum access access_at(const char *path);
/* Whether it lies in one of the sandbox's own folders. */
bool access_is_own(const char *path);
/* The innermost grant that holds it, or NULL. */
const struct plan_mount *access_grant_at(const char *path);
/* These two return the errno that a mount would give. The second is for making, moving or removing
 * the spot's name. */
int access_to_change_file(const struct plea *plea, const struct spot *spot);
int access_to_change_name(const struct plea *plea, const struct spot *spot);
