/* Gumbo has no limits of its own, and its time grows with the square of the nesting and of a tag's
 * attributes. So its tree builder is compiled here, and gets its tokens from `next_token`. */
#include "html.h"

#include "budget.h"
#include "files/call.h"

#include <parser.h>
#include <tokenizer.h>

static bool next_token(GumboParser *parser, GumboToken *token);
#define gumbo_lex next_token
#include <parser.c> /* NOLINT(bugprone-suspicious-include) */
#undef gumbo_lex

enum {
    MAX_NESTING = 256,
    MAX_ATTRIBUTES = 64,
    MAX_ATTRIBUTE_NAME = 64,
    /* Counted in characters. */
    COST_OF_TAG = 256,
    COST_BETWEEN_CHECKS = 4096,
};

struct progress {
    GumboToken held;
    bool is_holding, is_cut;
    unsigned cost;
};

void html_add_attribute(GumboParser *parser, void *attribute, GumboVector *attributes);

/* The tokenizer gives the next value to the last attribute, so that is the one to make way. */
void html_add_attribute(GumboParser *parser, void *attribute, GumboVector *attributes) {
    char *name = (char *)((GumboAttribute *)attribute)->name;
    name[strnlen(name, MAX_ATTRIBUTE_NAME)] = '\0';
    if (attributes->length == MAX_ATTRIBUTES)
        gumbo_destroy_attribute(parser, gumbo_vector_pop(parser, attributes));
    gumbo_vector_add(parser, attribute, attributes);
}

/* An element that would nest too deeply follows its parent instead, as in browsers. */
static void close_parent_first(GumboParser *parser, GumboToken *token, struct progress *progress) {
    const GumboElement *parent = &get_current_node(parser)->v.element;
    progress->held = *token;
    progress->is_holding = true;
    *token = (GumboToken){GUMBO_TOKEN_END_TAG, token->position, parent->original_tag,
                          .v.end_tag = parent->tag};
}

static bool next_token(GumboParser *parser, GumboToken *token) {
    struct progress *progress = parser->_options->userdata;
    if (progress->is_holding) {
        *token = progress->held;
        progress->is_holding = false;
        return true;
    }
    unsigned nesting = parser->_parser_state->_open_elements.length;
    if (progress->cost >= COST_BETWEEN_CHECKS) {
        progress->cost = 0;
        progress->is_cut = nesting > 2 * MAX_NESTING || budget_is_spent();
    }
    if (progress->is_cut) {
        *token = (GumboToken){GUMBO_TOKEN_EOF};
        return true;
    }
    gumbo_lex(parser, token);
    bool starts = token->type == GUMBO_TOKEN_START_TAG;
    progress->cost += starts || token->type == GUMBO_TOKEN_END_TAG ? COST_OF_TAG : 1;
    if (starts && nesting >= MAX_NESTING)
        close_parent_first(parser, token, progress);
    return true;
}

static void *allocate(void *progress, size_t size) {
    (void)progress;
    void *memory = malloc(size);
    if (!memory && size)
        call_fail_for_memory();
    return memory;
}

struct html html_parse(struct span utf8) {
    struct progress progress = {0};
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = allocate;
    options.userdata = &progress;
    options.max_errors = 0;
    const GumboOutput *output = gumbo_parse_with_options(&options, utf8.at, span_size(utf8));
    return (struct html){output->root, progress.is_cut};
}
