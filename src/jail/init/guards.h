/* Keeps guarded files read-only or hidden by mounts or for the deputy, also when the host replaces
 * them. */
#pragma once

#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "jail/plan.h"
#include "jail/protocol.h"

/* The kernel sends this, with the folder's descriptor, when a name comes or goes in a watched
 * folder. It sends SIGIO if too many wait. Unlike inotify, this has no limit for each user, and
 * does not slow init's exit. */
#define GUARD_SIGNAL (SIGRTMIN + 1)

/* Ends the name of what was moved aside, and takes the time. */
#define ASIDE_FORMAT ".from-guest-%" PRIx64

typedef void guard_note_fn(enum note_kind kind, const char *path);

/* Applies the plan's guards. Runs on the builder thread. */
void guards_start(void);
/* `folder` is from a GUARD_SIGNAL, or -1 for any folder. */
void guards_suspect(int folder);
/* Mends what is suspect. `note` is NULL if no guest has run since the last check, so that what is
 * new must be the host's. */
void guards_check(guard_note_fn *note, bool after_call);

/* For what the host adds or moves. A guard is known by its index in the plan, and takes effect when
 * the check that added it ends. */
size_t guards_add(size_t parent, const char *name, enum guard_kind kind);
/* Returns NO_PARENT if there is none. */
size_t guards_find_child(size_t parent, const char *name);
/* Returns false if that path is hidden already. */
bool guards_hide(const struct plan_mount *mount, const char *below);

/* Whether `test` holds for the open folder of any guarded repository. */
bool guards_any_git_dir(bool (*test)(int git_dir));
/* Whether the file `name` in that folder is a repository's config, and is kept read-only. */
bool guards_keep_git_config(const struct stat *folder, const char *name);

enum guard_effect { EFFECT_NONE, EFFECT_PINNED, EFFECT_READ_ONLY, EFFECT_HIDDEN };
/* What the guards do now to a path in that mount. */
enum guard_effect guards_effect_at(const struct plan_mount *mount, const char *path);
