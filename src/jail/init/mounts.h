/* The kernel's mount calls. Failures leave their cause in errno. */
#pragma once

#include <linux/mount.h>
#include <stdbool.h>
#include <stdint.h>

/* Which file a name leads to. A mount on it changes this, and so does the loss of that mount. */
struct identity {
    uint64_t mount, inode;
    unsigned type; /* S_IFMT bits; zero if there is no such name. */
};

bool mount_identify(int dir, const char *name, struct identity *out);

/* Mounts a new file system at `name` in `dir`, and returns its root. `options` alternate between
 * key and value, which is NULL for a flag, and end with NULL. */
int mount_new(const char *type, const char *const *options, unsigned attributes, int dir,
              const char *name);
/* Has the kernel drop what it has cached of the names in that mount's file system. */
bool mount_forget_names(int mount);
/* Shows `source` with the mounts under it at `name` in `dir`, and returns that copy's root. Either
 * name may be empty, and neither is followed if it is a link. `attributes` go on all of the copy.
 */
int mount_copy(int source_dir, const char *source, unsigned attributes, int dir, const char *name);
/* A copy of the folder without the mounts in it, which is attached nowhere. */
int mount_uncovered(int dir);
/* Adds attributes to one mount, and not to those under it. */
bool mount_restrict(int mount, unsigned attributes);
bool mount_restrict_all(int mount, unsigned attributes);
/* Sets MS_SHARED or MS_SLAVE on a mount and all under it. */
bool mount_set_propagation(int mount, unsigned propagation);
bool mount_make_writable(int mount);
/* Like mount_copy in one system call, for paths that no guest could have changed. */
int mount_by_path(const char *source, const char *place);
