/* The files that a guest sees, and the verdict on one host path. Does no I/O. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/file.h"

/* Built-in tools and skills, from the folder of Hutch's programs. */
#define SHARE_DIR "../share/hutch"
/* The sandbox's own folders, below its root or below `own_paths.root`. */
#define PRIVATE_TMP "/tmp"
#define PRIVATE_SHM "/dev/shm"
#define PRIVATE_HOME "/hutch-home"
#define PRIVATE_WORK_DIR "/hutch-work"
/* Snippets and their shims, which the supervisor writes and guests can only read. */
#define CODE_DIR "/hutch-code"
/* In a stage's folder: the overlay's upper layer, and the room that it works in. */
#define STAGE_LAYER "layer"
#define STAGE_SCRATCH "scratch"

enum { OWN_ROOT_SIZE = 256, OWN_ROOT_DIGITS = 10 };

enum grant_origin {
    GRANT_SYSTEM,    /* Every sandbox has it. */
    GRANT_ETC,       /* Likewise, and one of the many in /etc, which are mounted in bulk. */
    GRANT_TOOLCHAIN, /* A part of one of the caller's installations. */
    GRANT_HOME,      /* The home, if it is kept. */
    GRANT_NAMED,     /* The policy names this very path. */
    GRANT_DERIVED,   /* It follows from one that is named. */
};

struct grant {
    const char *host, *guest; /* Both tidy; the host's has no link in it. */
    const char *rule;         /* The setting that gave it, in words. */
    enum grant_origin origin;
    mode_t type;
    bool writable;
    bool redundant;        /* A wider grant already shows it, so it needs no mount. */
    const char *wasm_name; /* What map_dirs gave, where `guest` cannot be that; or NULL. */
};

/* Stronger ones come later. */
enum guard_kind {
    GUARD_PIN,       /* A link or folder on the way to another guard. */
    GUARD_GIT_DIRS,  /* A folder in which the repositories that the host adds are guarded. */
    GUARD_IF_HOSTS,  /* Missing now; read-only if the host makes it, and free if a guest does. */
    GUARD_READ_ONLY, /* If it is missing and a guest makes it, that is reported. */
    GUARD_EXCLUSIVE, /* Read-only; if a guest makes it, it is moved aside. */
    GUARD_HIDE,
};

struct guard {
    const char *host;
    const char *reason; /* Completes "it is ...". */
    enum guard_kind kind;
    bool firm;               /* Naming the path does not lift it. */
    bool takes_git_settings; /* If it is a repository's config, git may save harmless ones in it. */
};

/* A command on the caller's PATH. */
struct toolchain {
    const char *name;
    /* As the guest sees it, past any shim. For cc, rustc and bash, never one that guests can
     * change. NULL if it cannot be had; `problem` then gives the cause and the remedy. */
    const char *program, *problem;
    const char *real;      /* Where its links end. */
    text_list compile_env; /* Its PATH holds no folder that guests can write. */
};

/* A folder in which commands are looked for. */
struct path_dir {
    const char *path;
    bool is_shown;   /* Guests see it, so it is on their PATH. */
    bool is_private; /* The host has no such folder. */
};

/* Where guests find what is the sandbox's own. */
struct own_paths {
    /* Set before the survey: a folder of the host, if guests have no root of their own. Empty if
     * not. */
    const char *root;
    const char *home, *work_dir, *code;
    const char *scratch;   /* Writable, and unlike /tmp never the work dir. */
    const char *files;     /* What Hutch makes for guests to read. */
    const char *stand_ins; /* A script for each command that guests cannot have, which says why. */
};

struct view {
    struct own_paths own;
    text_list own_env; /* What native guests need in order to find those. */
    struct arena arena;
    LIST(struct grant) grants; /* Ordered by guest path. */
    LIST(struct guard) guards; /* Ordered by host path. */
    LIST(struct made_file) made;
    const char *work_dir;               /* The same path inside and out; NULL if it is private. */
    const char *cache_dir, *config_dir; /* NULL if the caller has no home. */
    const char *audit_log;              /* With no link in it; or NULL. */
    text_list trust_env;                /* The caller's variables that name certificates. */
    const char *git_credentials;        /* Config that offers git the placeholders; or NULL. */
    bool may_reach_network;             /* Set before the survey, if it has or may get rules. */
    bool masks_sockets;                 /* Set before the survey, if the enforcer needs it. */
    bool has_deputy;                    /* Likewise, if init makes guests' sockets. */
    bool only_judges;                   /* Likewise, if no sandbox will be opened. */
    text_list commands;                 /* Likewise, if only their toolchains are wanted. */
    LIST(struct toolchain) toolchains;
    LIST(struct path_dir) path;
    const char *stage;     /* Its folder on the host; NULL if writes are not held back. */
    const char *kept_home; /* Its folder on the host; NULL if the home is thrown away. */
    const char *caller_dir, *caller_home, *caller_path;
};

struct verdict {
    bool allowed;
    const char *reason;
    const char *remedy; /* A flag, or empty. */
};

/* Those that every guest may use. Ends with NULL. */
extern const char *const view_devices[];

/* Fills in `view->own` from its root, which may be NULL. */
void view_place_own_paths(struct view *view);
static inline bool view_shares_root(const struct view *view) {
    return *view->own.root;
}

/* `type` is the path's S_IFMT bits, or zero if it is missing. Texts go into `arena`. */
struct verdict view_judge(const struct view *view, struct arena *arena, const char *host_path,
                          mode_t type, bool write);
/* The innermost mounted grant that holds a guest's path, or NULL. */
const struct grant *view_grant_at(const struct view *view, const char *guest_path);
/* The host's name for a guest's path, with no link followed. */
const char *view_host_path(const struct view *view, struct arena *arena, const char *guest_path);
/* Whether some grant, or some writable one, holds the host's path. */
bool view_reaches(const struct view *view, const char *host_path, bool writable);
bool view_leads_to_grant(const struct view *view, const char *guest_dir);
/* Whether `guard` restricts what `grant` shows. */
bool view_guard_binds(const struct guard *guard, const struct grant *grant);
