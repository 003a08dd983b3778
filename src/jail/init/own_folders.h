/* The folders and files that are the sandbox's own. */
#pragma once

#include <stddef.h>

#include "jail/landlock.h"

struct own_folder {
    const char *path; /* Below the jail's root, or the plan's own root. */
    mode_t mode;
    enum landlock_access access;
};

/* Those that this sandbox has, or NULL past the last. The work dir is among them only once the plan
 * has come. */
const struct own_folder *own_folder(size_t index);
/* Makes, in `root`, those that it has not made yet. */
void own_folders_make(int root);
/* Makes those of the plan's files that lie in `root`. A grant that has the name, or the place,
 * wins. */
void own_files_make(int root);
/* Opens the folder in `root` that holds `path`, making it if need be. The descriptor is not the
 * caller's, and is -1 if a link or a mount is in the way. */
int own_folder_for(int root, const char *path);
/* Closes to writing the folder that was made in the private /tmp to hold a grant at `path`. */
void own_folder_close_above(int root, const char *path);
/* A file for reading and writing, or -1. */
int own_nameless_file(void);
