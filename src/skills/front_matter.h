/* Splits a SKILL.md, and gives its front matter as a tree of libyaml's events. */
#pragma once

#include "base/arena.h"
#include "hutch.h"

struct node {
    enum { NODE_NULL, NODE_TEXT, NODE_LIST, NODE_MAP } kind;
    const char *key;  /* Its name in the map that holds it, or empty. */
    const char *text; /* NULL unless it is a NODE_TEXT. */
    LIST(struct node) items;
};

/* `front` becomes a map, and `body` points into `text`. */
hutch_status front_matter_parse(struct arena *arena, const char *text, struct node *front,
                                const char **body, hutch_error *err);
/* The last value of `key`, or else a NODE_NULL. */
struct node node_get(const struct node *map, const char *key);
