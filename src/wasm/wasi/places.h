/* A guest's path, resolved by the kernel beneath the directory that it starts from. */
#pragma once

#include <limits.h>

#include "base/scope.h"
#include "wasm/wasi/host.h"

struct place {
    const struct descriptor *dir;
    char path[PATH_MAX];
    /* Set by place_open_parent: the folder that holds the last name, and that name. */
    int folder;
    const char *name;
    int owned_folder;
};

static inline void place_drop(struct place *place) {
    drop_fd(&place->owned_folder);
}

#define PLACE(name)                                                                                \
    SCOPED(place_drop) struct place name;                                                          \
    (name).owned_folder = -1

/* `range` holds a text's address and size. */
int guest_text(const struct wasi *wasi, const wasmtime_val_raw_t *range, char text[PATH_MAX]);
int place_find(struct wasi *wasi, uint32_t dir, uint64_t rights, const wasmtime_val_raw_t *range,
               struct place *place);
int place_open(const struct place *place, int flags, int *fd);
/* Resolves all but the last name, for calls that make or remove a name. The kernel never follows
 * that name in such calls, even with a slash after it, and refuses it if it is "..". */
int place_open_parent(struct wasi *wasi, struct place *place);
/* Passes `error` on, and tells the supervisor if the policy may be its cause. */
int place_noted(struct wasi *wasi, const struct place *place, bool write, int error);
/* The whole path as the guest knows it, to be freed. NULL if it is unknown or too long. */
char *place_full_name(const struct place *place);
