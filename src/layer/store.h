/* A stage's folder on disk, and the locks on it. docs/stage.md describes the format. */
#pragma once

#include "base/buffer.h"
#include "hutch.h"
#include "policy/view.h"

#define STORE_TRASH "trash"
/* The journal of an apply or an undo that has not come to its end. */
#define STORE_APPLYING "applying"
#define STORE_UNDOING "undoing"

struct store {
    struct arena arena;
    const char *name, *path, *work_dir;
    int folder, layer;
    int work; /* -1 if the work dir is gone. */
    int lock; /* Held by whoever may change the stage; otherwise -1. */
    pid_t locker;
};

#define NO_STORE ((struct store){.folder = -1, .layer = -1, .work = -1, .lock = -1})

/* Makes the stage at `path` for `work_dir`, unless it exists. */
hutch_status store_make(const char *path, const char *work_dir, hutch_error *err);
/* Close `store` also after a failure. */
hutch_status store_open(struct store *store, const char *path, hutch_error *err);
void store_close(struct store *store);
/* Fails if a sandbox or another command has the stage. Waits for a sandbox that is just ending. */
hutch_status store_lock(struct store *store, hutch_error *err);
/* Whether this very process has the lock, and not one that it was forked from. */
bool store_is_held(const struct store *store);
bool store_is_in_use(const struct store *store);
bool store_is_interrupted(const struct store *store);
/* These two fail, with the remedy, if it is not so. */
hutch_status store_require_whole(const struct store *store, hutch_error *err);
hutch_status store_require_work_dir(const struct store *store, hutch_error *err);
hutch_status store_remove(struct store *store, hutch_error *err);

/* Replaces the file `name` in `folder` at one stroke. */
bool store_write(int folder, const char *name, const void *data, size_t size);
/* Takes `path` in `root` away at one stroke, and then frees its room. */
bool store_throw_away(const struct store *store, int root, const char *path);
/* An error with errno as its cause. `doing` completes "cannot ...", before the path. */
hutch_status store_fail(const struct store *store, const char *doing, const char *path,
                        hutch_error *err);
hutch_status store_fail_damaged(const struct store *store, const char *file, hutch_error *err);
