#include "node.h"

#include <stdlib.h>

#include "files/call.h"
#include "files/source.h"

enum { BLOCK = 1, UNSEEN = 2 };

#define IS(kind, tag) [GUMBO_TAG_##tag] = kind
static const char kinds[GUMBO_TAG_LAST + 1] = {
    IS(BLOCK, ADDRESS),    IS(BLOCK, ARTICLE),   IS(BLOCK, ASIDE),     IS(BLOCK, BLOCKQUOTE),
    IS(BLOCK, CAPTION),    IS(BLOCK, CENTER),    IS(BLOCK, DD),        IS(BLOCK, DETAILS),
    IS(BLOCK, DIALOG),     IS(BLOCK, DIV),       IS(BLOCK, DL),        IS(BLOCK, DT),
    IS(BLOCK, FIELDSET),   IS(BLOCK, FIGURE),    IS(BLOCK, FOOTER),    IS(BLOCK, FORM),
    IS(BLOCK, FIGCAPTION), IS(BLOCK, HEADER),    IS(BLOCK, HGROUP),    IS(BLOCK, LEGEND),
    IS(BLOCK, LI),         IS(BLOCK, MAIN),      IS(BLOCK, NAV),       IS(BLOCK, P),
    IS(BLOCK, PRE),        IS(BLOCK, SEARCH),    IS(BLOCK, SECTION),   IS(BLOCK, SUMMARY),
    IS(BLOCK, TABLE),      IS(BLOCK, TD),        IS(BLOCK, TH),        IS(BLOCK, TR),
    IS(UNSEEN, AUDIO),     IS(UNSEEN, CANVAS),   IS(UNSEEN, DATALIST), IS(UNSEEN, HEAD),
    IS(UNSEEN, NOEMBED),   IS(UNSEEN, NOFRAMES), IS(UNSEEN, RP),       IS(UNSEEN, SCRIPT),
    IS(UNSEEN, SELECT),    IS(UNSEEN, STYLE),    IS(UNSEEN, SVG),      IS(UNSEEN, TITLE),
    IS(UNSEEN, VIDEO),
};

static const GumboNode *child_at(const GumboNode *node, size_t index) {
    const GumboVector *children = &node->v.element.children;
    return node->type == GUMBO_NODE_ELEMENT && index < children->length ? children->data[index]
                                                                        : NULL;
}

const GumboNode *node_first_child(const GumboNode *node) {
    return child_at(node, 0);
}

const GumboNode *node_sibling(const GumboNode *node) {
    return child_at(node->parent, node->index_within_parent + 1);
}

const GumboNode *node_only_child(const GumboNode *node) {
    const GumboNode *only = NULL;
    /* Many siblings may ask this of one parent, so few children are looked at. */
    if (node->type != GUMBO_NODE_ELEMENT || node->v.element.children.length > 8)
        return NULL;
    EACH_CHILD(child, node) {
        if (child->type == GUMBO_NODE_WHITESPACE || child->type == GUMBO_NODE_COMMENT)
            continue;
        if (only)
            return NULL;
        only = child;
    }
    return only;
}

const GumboNode *node_next(const GumboNode *node, const GumboNode *root, bool descends) {
    const GumboNode *next = descends ? node_first_child(node) : NULL;
    for (; !next && node != root; node = node->parent)
        next = node_sibling(node);
    return next;
}

const GumboNode *node_find(const GumboNode *node, const GumboNode *root, GumboTag tag) {
    do
        node = node_next(node, root, true);
    while (node && node_tag(node) != tag);
    return node;
}

/* The parser has put the names in lower case, so gumbo's slower look-up is not needed. */
const char *node_attribute(const GumboNode *element, const char *name) {
    const GumboVector *attributes = &element->v.element.attributes;
    for (size_t i = 0; i < attributes->length; i++) {
        const GumboAttribute *attribute = attributes->data[i];
        if (*attribute->name == *name && strcmp(attribute->name, name) == 0)
            return attribute->value;
    }
    return NULL;
}

bool node_attribute_is(const GumboNode *element, const char *name, const char *value) {
    const char *actual = node_attribute(element, name);
    return actual && strcasecmp(actual, value) == 0;
}

long node_number(const GumboNode *element, const char *name, long fallback) {
    const char *text = node_attribute(element, name);
    char *end;
    long number = strtol(text ?: "", &end, 10);
    return text && end > text ? number : fallback;
}

static bool skip_word(const char **at, const char *word) {
    *at += strspn(*at, HTML_SPACE);
    if (strncasecmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

static bool has_style(const char *style, const char *property, const char *value) {
    for (const char *at = style; at; at = strchr(at, ';')) {
        at += *at == ';';
        if (skip_word(&at, property) && skip_word(&at, ":") && skip_word(&at, value))
            return true;
    }
    return false;
}

/* Most buttons say "Copy" or "Menu". One that fills a heading, or names a panel, is content. */
static bool is_control(const GumboNode *button) {
    return !node_attribute(button, "aria-controls") &&
           !(node_heading_level(button->parent) && node_only_child(button->parent));
}

/* A script shows these: the other tabs of a page, and the parts that React sends late. */
static bool is_hidden_for_now(const GumboNode *element) {
    return node_attribute_is(element, "hidden", "until-found") ||
           node_attribute_is(element, "role", "tabpanel") ||
           strncmp(node_attribute(element, "id") ?: "", "S:", 2) == 0;
}

bool node_is_hidden(const GumboNode *node) {
    if (node->type != GUMBO_NODE_ELEMENT)
        return !node_is_text(node);
    GumboTag tag = node_tag(node);
    if (kinds[tag] == UNSEEN || (tag == GUMBO_TAG_BUTTON && is_control(node)) ||
        (tag == GUMBO_TAG_DIALOG && !node_attribute(node, "open")))
        return true;
    /* Pages hide their whole body until a script has run. */
    if (!node->v.element.attributes.length || tag == GUMBO_TAG_BODY || tag == GUMBO_TAG_HTML)
        return false;
    const char *style = node_attribute(node, "style");
    /* An image of a formula is hidden from screen readers in favour of one that nobody sees. */
    return (node_attribute(node, "hidden") && !is_hidden_for_now(node)) ||
           (tag != GUMBO_TAG_IMG && node_attribute_is(node, "aria-hidden", "true")) ||
           has_style(style, "display", "none") || has_style(style, "visibility", "hidden");
}

bool node_is_block(const GumboNode *node) {
    return kinds[node_tag(node)] == BLOCK || node_heading_level(node);
}

int node_heading_level(const GumboNode *node) {
    GumboTag tag = node_tag(node);
    return tag >= GUMBO_TAG_H1 && tag <= GUMBO_TAG_H6 ? (int)(tag - GUMBO_TAG_H1) + 1 : 0;
}

static bool starts_a_line(const GumboNode *node) {
    const GumboNode *before = child_at(node->parent, node->index_within_parent - 1);
    /* Documentation puts the variants of an example side by side. */
    bool is_variant = before && node_tag(node->parent) == GUMBO_TAG_PRE &&
                      node_tag(before) == GUMBO_TAG_CODE && node_tag(node) == GUMBO_TAG_CODE &&
                      node_attribute(node, "class");
    return node_is_block(node) || is_variant ||
           (before && node_is_block(before) && node->type != GUMBO_NODE_WHITESPACE);
}

const char *node_text(const GumboNode *root) {
    static struct buffer text;
    buffer_reuse(&text, MAX_HELD_BYTES);
    bool is_seen = true;
    for (const GumboNode *node = root; (node = node_next(node, root, is_seen));) {
        if (!(is_seen = !node_is_hidden(node)))
            continue;
        bool is_mid_line = text.length && text.data[text.length - 1] != '\n';
        if (node_tag(node) == GUMBO_TAG_BR || (is_mid_line && starts_a_line(node)))
            buffer_put(&text, "\n", 1);
        if (node_is_text(node))
            span_put(&text, span_of_text(node->v.text.text));
    }
    buffer_put(&text, "", 1);
    if (text.failed)
        call_fail_for_memory();
    return text.data;
}
