/* Finds what a guest's path names, as the guest would, and holds it open. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/scope.h"
#include "jail/init/deputy/plea.h"

struct spot {
    int folder; /* -1 if the file was reached by a descriptor, and not by a name. */
    int file;   /* With O_PATH; -1 if there is no such name. */
    struct stat info;
    bool wants_folder;                  /* The path ends in a slash. */
    const char *name;                   /* In `folder`. */
    char path[PATH_MAX + NAME_MAX + 2]; /* With no link in it. */
};

/* A guest's path: the descriptor that it starts at, and a copy of its text. */
struct way {
    int start;
    unsigned resolve; /* RESOLVE_ flags */
    bool follows;     /* A link at its end. */
    char text[PATH_MAX];
};

#define SPOT(name)                                                                                 \
    SCOPED(spot_close) struct spot name;                                                           \
    (name).folder = (name).file = -1

void spot_close(struct spot *spot);
/* These return an errno. An empty text means the descriptor itself, if `may_be_empty`. */
int way_read(const struct plea *plea, uint64_t start, uint64_t address, bool may_be_empty,
             struct way *out);
int spot_find(const struct plea *plea, const struct way *way, struct spot *out);
/* Both at once, for a file that must exist. `flags` are AT_ flags; no address means the descriptor.
 */
int spot_find_existing(const struct plea *plea, uint64_t start, uint64_t address, uint64_t flags,
                       struct spot *out);
/* Both at once, for a name that is to be made or removed. */
int spot_find_name(const struct plea *plea, uint64_t start, uint64_t address, struct spot *out);
