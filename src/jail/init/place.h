/* Folders of the host that guests can write, opened as the host would find them. Nothing here
 * follows a link, which may mean one thing to guests and another to the host. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "jail/plan.h"

struct place {
    int fd; /* -1 if there is no such folder. */
    const char *host;
    struct stat info;
};

#define NO_PLACE ((struct place){.fd = -1})

void place_close(struct place *place);
/* Whether that mount has places in it. */
bool place_is_in(const struct plan_mount *mount);
/* Whether guests can write in any folder of the host. */
bool places_exist(void);

struct place place_at(const char *host_path);
struct place place_below(struct arena *arena, const struct place *above, const char *name);
/* The same, with a descriptor that can be listed. */
struct place place_to_list(struct arena *arena, const struct place *above, const char *name);
/* The place that `folder` is open at, wherever it has been moved. */
struct place place_of(struct arena *arena, int folder);
/* Where a path that is written in a file of `from` leads. */
struct place place_follow(struct arena *arena, const struct place *from, const char *path);

bool place_is_at(const struct place *place, int folder);
/* Whether a read-only mount covers that entry. */
bool place_is_guarded(const struct place *place, const char *name);

/* These three undo what a guest may have done to the modes in their way. */
bool place_stat(const struct place *place, const char *name, struct stat *info);
int place_open(const struct place *place, const char *name, int flags);
/* Moves an entry to NAME.from-guest-TIME in `to`, and returns that name; NULL if it is guarded. */
const char *place_move_to(struct arena *arena, const struct place *from, const char *name,
                          const struct place *to);
