/* Reads git's config files, with their includes. Running git would cost more than a whole call,
 * and would act on a config that a guest may have written. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum { GIT_CONFIG_MAX_SIZE = 1 << 20 };

struct git_entry {
    const char *name;      /* section[.subsection].key, with section and key in lower case */
    const char *value;     /* "true" for a key that stands alone. */
    const char *condition; /* Of the includeIf that led here, or NULL. */
};

struct git_config {
    const char *home; /* For "~/"; may be NULL. */
    LIST(struct git_entry) entries;
    text_list files; /* Every file that git might read, also missing ones. */
    size_t size;     /* About what the entries take, without their values. */
    bool incomplete; /* One of them exists and could not be read. */
    bool malformed;  /* Git would reject one of them, or might read it otherwise. */
};

/* Adds the file at the absolute `path` on top of what `config` holds. */
void git_config_read(struct arena *arena, struct git_config *config, const char *path);
/* Adds the entries of the open `file` alone, without its includes. Its bytes go to `text`, which is
 * empty before. */
void git_config_read_one(struct arena *arena, struct git_config *config, int file,
                         struct buffer *text);
/* Writes the entries in git's format. */
void git_config_write(const struct git_config *config, struct buffer *into);
/* The value that holds in the repository at `git_dir`, which may be NULL. NULL if there is none. */
const char *git_config_get(struct arena *arena, const struct git_config *config, const char *name,
                           const char *git_dir);
/* A value as an absolute path. */
const char *git_config_path(struct arena *arena, const struct git_config *config, const char *from,
                            const char *value);
