/* What version managers would choose, learnt from their files. None of them is ever run. */
#pragma once

#include "policy/view.h"

struct choice {
    text_list dirs;      /* Where the chosen versions keep their commands. */
    const char *problem; /* Why one of them cannot be had, and the remedy; or NULL. */
};

/* Whether `dir`, a folder of the PATH that has `command`, holds a manager's stand-in for it. */
bool is_shim(struct view *view, const char *dir, const char *command);
/* What the shims in `dir` would run in the work dir. */
struct choice shims_choose(struct view *view, const char *dir);
/* Whether one of the caller's managers, or the caller's PATH, vouches for a link-free prefix. */
bool is_managed(struct view *view, const char *prefix);

/* The text of a small file of settings; empty if there is none. */
const char *read_settings(struct arena *arena, const char *path);
/* The rest of the first line that begins with `key`, as in `key = value` or `key value`. */
const char *setting_in(struct arena *arena, const char *text, const char *key);
