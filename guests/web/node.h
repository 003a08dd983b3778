/* Questions about a parsed page. None of them recurses. */
#pragma once

#include <gumbo.h>

#include "files/scan.h"

#define HTML_SPACE " \t\n\r\f"

/* GUMBO_TAG_LAST for what is no element. */
static inline GumboTag node_tag(const GumboNode *node) {
    return node->type == GUMBO_NODE_ELEMENT ? node->v.element.tag : GUMBO_TAG_LAST;
}

static inline bool node_is_text(const GumboNode *node) {
    return node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE ||
           node->type == GUMBO_NODE_CDATA;
}

/* Each gives NULL if there is none. */
const GumboNode *node_first_child(const GumboNode *node);
const GumboNode *node_sibling(const GumboNode *node);
/* The one child that is more than white space. */
const GumboNode *node_only_child(const GumboNode *node);
/* What follows `node` within `root`; its own children only if it `descends`. */
const GumboNode *node_next(const GumboNode *node, const GumboNode *root, bool descends);
/* The first element with the tag that follows `node` within `root`. */
const GumboNode *node_find(const GumboNode *node, const GumboNode *root, GumboTag tag);
const char *node_attribute(const GumboNode *element, const char *name);

#define EACH_CHILD(child, node)                                                                    \
    for (const GumboNode *child = node_first_child(node); child; child = node_sibling(child))

/* Ignores letter case. */
bool node_attribute_is(const GumboNode *element, const char *name, const char *value);
long node_number(const GumboNode *element, const char *name, long fallback);

/* Whether a reader would not see it, as far as the page tells without its style sheets. */
bool node_is_hidden(const GumboNode *node);
bool node_is_block(const GumboNode *node);
/* 1 to 6, or 0 for anything else. */
int node_heading_level(const GumboNode *node);
/* The visible text within, with its white space and line breaks. The next call overwrites it. */
const char *node_text(const GumboNode *root);
