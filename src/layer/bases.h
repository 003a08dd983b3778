/* What the host had at each staged path when guests changed it, which is what tells a conflict.
 *
 * Opening a stage records only the time, so it costs the same in any tree. A path's base is taken
 * when the sandbox has ended, if the host's file is older than that time. */
#pragma once

#include "layer/scan.h"

struct base {
    const char *path;
    struct base_facts {
        struct stamp stamp;
        struct fingerprint content; /* Its mode is zero if it was not taken. */
        uint64_t is_lost;           /* The host changed it before the base was taken. */
        uint64_t covers;            /* As its entry did, when the last sandbox ended. */
    } facts;
    bool is_new;
};

/* One for each entry, in their order. */
typedef LIST(struct base) base_list;

/* For a sandbox that is about to start. `indexes` are the paths of git's indexes in the tree. */
hutch_status bases_begin(struct store *store, const text_list *indexes, hutch_error *err);
/* Takes and saves the bases of what the last sandbox changed, unless that has been done. */
hutch_status bases_settle(struct store *store, hutch_error *err);
/* Changes nothing on disk, so it also serves while a sandbox is open. */
hutch_status bases_find(struct store *store, const entry_list *entries, base_list *out,
                        hutch_error *err);
/* Makes what the host has now the base. */
void base_renew(const struct store *store, const struct entry *entry, struct base *base);
hutch_status bases_save(const struct store *store, const base_list *bases, hutch_error *err);
/* The first goes by the host's stat alone; the second also by its content. */
bool base_is_untouched(const struct entry *entry, const struct base *base);
bool base_still_holds(const struct store *store, const struct entry *entry,
                      const struct base *base);
/* Whether guests left it as its base was, or have put it back so. */
bool base_is_unchanged_by_guests(const struct store *store, const struct entry *entry,
                                 const struct base *base);
