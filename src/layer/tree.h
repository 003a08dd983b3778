/* Files below a folder that a guest has shaped. No link is ever followed, and no mode is in the
 * way. Paths are relative, and the empty one is the root. Failures leave their cause in errno. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

enum { DIGEST_SIZE = 24 };

/* What is at a path, as far as a stage cares. */
struct fingerprint {
    uint64_t mode; /* Zero if there is nothing. */
    uint8_t digest[DIGEST_SIZE];
};

int tree_open(int root, const char *path, int flags);
/* Opens the folder that holds `path`. */
int tree_open_parent(int root, const char *path);
/* If nothing is there, also because a link or a file is on the way, `info` is zeroed. */
bool tree_stat(int root, const char *path, struct stat *info);
/* The S_IFMT bits; zero if nothing is there, or if that cannot be told. */
mode_t tree_type(int root, const char *path);
/* Adds the names in a folder. */
bool tree_list(struct arena *arena, int root, const char *path, text_list *names);
/* Appends a regular file's bytes or a link's target, with a NUL after them. */
bool tree_read(int root, const char *path, struct buffer *into);
/* With `is_index`, what git caches in the file about the work tree is left out. */
bool tree_fingerprint(int root, const char *path, bool is_index, struct fingerprint *out);
/* Makes `name` in `folder` with the type and content of `path`, for its owner alone. A folder is
 * made empty. */
bool tree_copy(int root, const char *path, int folder, const char *name);
/* Gives `name` in `folder` the ACLs and the user's extended attributes that `path` has. */
bool tree_copy_attributes(int root, const char *path, int folder, const char *name);
/* Gives `path` one more name. */
bool tree_link(int root, const char *path, int folder, const char *name);
bool tree_set_mode(int folder, const char *name, mode_t mode);
/* Removes `name` in `folder` with all that is in it, however deep. It may be missing. */
bool tree_remove(int folder, const char *name);

/* A mode without the bits that a stage never sets. */
mode_t mode_without_privilege(mode_t mode);
bool fingerprints_match(const struct fingerprint *a, const struct fingerprint *b);
/* Whether that is where git keeps the index of a repository, a worktree or a submodule. */
bool path_is_git_index(const char *path);
