/* Looks for files that may well be missing.
 *
 * A look that fails for want of memory or descriptors, or by a fault of the disk, does not show
 * that a file is missing, and a file that is taken for missing gets no guard. So it fails the
 * arena, and nothing is built on the answer. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "hutch.h"

/* For a look at `path` that has just failed. Keeps errno, and returns false. */
bool look_failed(struct arena *arena, const char *path);

bool look_stat(struct arena *arena, const char *path, struct stat *info);
bool look_lstat(struct arena *arena, const char *path, struct stat *info);
bool look_access(struct arena *arena, const char *path, int mode);

/* The error for an arena that has failed, by a look or by an allocation. */
hutch_status look_explain(const struct arena *arena, hutch_error *err);
