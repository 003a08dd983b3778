/* Makes a folder of an overlay fit to be renamed. */
#pragma once

#include <stdbool.h>

/* An unprivileged overlay refuses, with EXDEV, to rename a folder that its lower tree has. This
 * builds `name` in `parent` anew in the upper layer, if that is so. After a failure, whose cause is
 * in errno, all is put back. */
bool overlay_dir_rebuild(int parent, const char *name);
