/* The files of a snippet in the sandbox, none of which is in the work dir. */
#pragma once

#include "base/buffer.h"
#include "lang/language.h"
#include "sandbox/sandbox.h"

struct places {
    hutch_sandbox *sandbox;
    struct arena *arena;
    unsigned long number; /* Counts the sandbox's snippets from 1. */
    int code_dir;
    text_list files;     /* In CODE_DIR, which guests can only read. */
    const char *scratch; /* A folder that guests can write, or NULL. */
};

struct places places_new(hutch_sandbox *sandbox, struct arena *arena);
/* Removes all that the snippet had. */
void places_clear(struct places *places);

/* Copies the language's shims into the sandbox, where they stay. */
hutch_status places_add_shims(struct places *places, const struct language *language,
                              hutch_error *err);
hutch_status places_add_file(struct places *places, const char *extension, const char *data,
                             size_t size, const char **path, hutch_error *err);
hutch_status places_make_runnable(const struct places *places, const char *path, hutch_error *err);
hutch_status places_add_scratch(struct places *places, hutch_error *err);
/* Reads a regular file of the scratch folder, whatever a guest has put in its place. */
bool places_read_scratch(const struct places *places, const char *name, struct buffer *into);
