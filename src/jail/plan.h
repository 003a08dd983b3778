/* What init builds: the view, laid out as mounts and the guards within each. */
#pragma once

#include "base/buffer.h"
#include "policy/view.h"

#define NO_PARENT SIZE_MAX

struct plan_mount {
    const char *host, *guest;
    mode_t type;
    bool writable, in_bulk;
};

/* A guarded name, a folder on the way to one, or the root of their mount. */
struct plan_guard {
    const char *path; /* Below the mount. */
    size_t mount, parent;
    enum guard_kind kind;
    bool on_the_way; /* Pinned only while something under it is guarded. */
    bool takes_git_settings;
};

/* In both lists, a parent comes before what is inside it. */
struct plan {
    const char *current_dir;
    LIST(struct plan_mount) mounts;
    LIST(struct plan_guard) guards;
    LIST(struct made_file) made;
    const char *work_dir;     /* On the host; empty if it is private. */
    const char *stage;        /* Its folder on the host; empty if there is none. */
    text_list named_writable; /* The host's paths, with or without a mount of their own. */
};

void plan_encode(const struct view *view, struct buffer *into);
/* The texts point into what `from` reads. */
bool plan_decode(struct reader *from, struct arena *arena, struct plan *out);
