/* The record of one apply: each step, with a copy of the file before it and after it. It is whole
 * on disk before the work dir is touched, and its folder's name says how far things have got. */
#pragma once

#include "stage/changes.h"

enum side { BEFORE, AFTER };

struct step {
    const char *path;
    struct step_facts {
        struct fingerprint sides[2];
        uint64_t user, group; /* The owner before. */
    } facts;
};

struct journal {
    int folder;
    const char *name;
    uint64_t token;          /* The time when it was made, which also names its drafts. */
    LIST(struct step) steps; /* In the order of entries. */
};

#define NO_JOURNAL ((struct journal){.folder = -1})

void journal_close(struct journal *journal);
/* Writes the journal of the chosen changes, under a name that counts for nothing. */
hutch_status journal_prepare(struct store *store, const struct changes *changes,
                             struct journal *out, hutch_error *err);
hutch_status journal_open(struct store *store, const char *name, struct journal *out,
                          hutch_error *err);
hutch_status journal_rename(const struct store *store, struct journal *journal, const char *name,
                            hutch_error *err);
/* The name of a step's copy in the journal's folder. */
const char *journal_copy_name(struct arena *arena, const struct journal *journal,
                              const struct step *step, enum side side);
/* How many applies can be undone, and the name of the one with that number, from 1. */
size_t journal_count_applied(const struct store *store);
const char *journal_applied_name(struct arena *arena, size_t number);
