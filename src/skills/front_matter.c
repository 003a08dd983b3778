#include "skills/front_matter.h"

#include <yaml.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

enum { MAX_FRONT_KIB = 32, MAX_NESTING = 16, MAX_ANCHORS = 64, MAX_REPAIRS = 32 };

/* libyaml's own loader has no bound on nesting, and its time grows with the square of that. */
struct composer {
    struct arena *arena;
    yaml_parser_t parser;
    yaml_event_t event;
    struct node anchors;
    size_t key_column;      /* Of the latest key. */
    yaml_mark_t value_mark; /* Of the latest value. */
    bool after_plain_text;
};

static void composer_free(struct composer *composer) {
    yaml_event_delete(&composer->event);
    yaml_parser_delete(&composer->parser);
}

static const struct node *find(const struct node *map, const char *key) {
    for (size_t i = map->items.count; i-- > 0;)
        if (text_equal(map->items.at[i].key, key))
            return &map->items.at[i];
    return NULL;
}

struct node node_get(const struct node *map, const char *key) {
    const struct node *found = find(map, key);
    return found ? *found : (struct node){.key = key};
}

static hutch_status advance(struct composer *composer, hutch_error *err) {
    yaml_parser_t *parser = &composer->parser;
    yaml_event_delete(&composer->event);
    if (yaml_parser_parse(parser, &composer->event))
        return HUTCH_OK;
    if (parser->error == YAML_MEMORY_ERROR)
        return error_no_memory(err);
    if (parser->error == YAML_READER_ERROR)
        return error_set(err, HUTCH_INVALID, "its front matter is not YAML: %s", parser->problem);
    return error_set(err, HUTCH_INVALID, "its front matter is not YAML: line %zu: %s%s%s",
                     parser->problem_mark.line + 1, parser->problem, parser->context ? " " : "",
                     parser->context ? parser->context : "");
}

static hutch_status compose(struct composer *composer, int depth, struct node *out,
                            hutch_error *err);

static hutch_status compose_items(struct composer *composer, int depth, struct node *parent,
                                  hutch_error *err) {
    if (depth > MAX_NESTING)
        return error_set(err, HUTCH_LIMIT, "its front matter nests more than %d deep", MAX_NESTING);
    for (;;) {
        TRY(advance(composer, err));
        yaml_event_type_t type = composer->event.type;
        if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT)
            return HUTCH_OK;
        struct node key = {0}, item;
        if (parent->kind == NODE_MAP) {
            composer->key_column = composer->event.start_mark.column;
            TRY(compose(composer, depth, &key, err));
            TRY(advance(composer, err));
        }
        TRY(compose(composer, depth, &item, err));
        item.key = key.text ? key.text : "";
        LIST_ADD(composer->arena, &parent->items, item);
    }
}

static void compose_scalar(struct composer *composer, struct node *out) {
    const yaml_event_t *event = &composer->event;
    const char *text = (const char *)event->data.scalar.value;
    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    composer->value_mark = event->start_mark;
    composer->after_plain_text = plain && *text;
    if (!plain || !(!*text || text_equal(text, "~") || text_equal(text, "null")))
        *out = (struct node){.kind = NODE_TEXT, .text = arena_text(composer->arena, text)};
}

/* An alias shares its anchor's items, so it costs no memory. An anchor counts only once its node
 * is complete, so there are no cycles. */
static hutch_status compose(struct composer *composer, int depth, struct node *out,
                            hutch_error *err) {
    const yaml_event_t *event = &composer->event;
    *out = (struct node){.key = ""};
    composer->after_plain_text = false;
    if (event->type == YAML_ALIAS_EVENT) {
        const char *name = (const char *)event->data.alias.anchor;
        const struct node *anchored = find(&composer->anchors, name);
        if (!anchored)
            return error_set(err, HUTCH_INVALID,
                             "line %zu: '*%s' names no anchor; put the value in quotes",
                             event->start_mark.line + 1, name);
        *out = *anchored;
        return HUTCH_OK;
    }
    bool is_scalar = event->type == YAML_SCALAR_EVENT;
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    const yaml_char_t *label = is_scalar ? event->data.scalar.anchor
                               : is_map  ? event->data.mapping_start.anchor
                                         : event->data.sequence_start.anchor;
    const char *anchor = label ? arena_text(composer->arena, (const char *)label) : NULL;
    if (is_scalar) {
        compose_scalar(composer, out);
    } else {
        out->kind = is_map ? NODE_MAP : NODE_LIST;
        TRY(compose_items(composer, depth + 1, out, err));
        composer->after_plain_text = false;
    }
    if (anchor) {
        if (composer->anchors.items.count == MAX_ANCHORS)
            return error_set(err, HUTCH_LIMIT, "its front matter has more than %d anchors",
                             MAX_ANCHORS);
        out->key = anchor;
        LIST_ADD(composer->arena, &composer->anchors.items, *out);
    }
    return HUTCH_OK;
}

static hutch_status compose_document(struct composer *composer, struct node *front,
                                     hutch_error *err) {
    do
        TRY(advance(composer, err));
    while (composer->event.type == YAML_STREAM_START_EVENT ||
           composer->event.type == YAML_DOCUMENT_START_EVENT);
    if (composer->event.type != YAML_MAPPING_START_EVENT)
        return error_set(err, HUTCH_INVALID,
                         "its front matter has no keys; add 'name: ...' and 'description: ...'");
    TRY(compose(composer, 0, front, err));
    /* What follows the map can be wrong too. */
    while (composer->event.type != YAML_STREAM_END_EVENT) {
        TRY(advance(composer, err));
        if (composer->event.type == YAML_DOCUMENT_START_EVENT)
            return error_set(err, HUTCH_INVALID, "line %zu: '---' must stand alone on its line",
                             composer->event.start_mark.line + 1);
    }
    return HUTCH_OK;
}

/* libyaml counts characters, not bytes. */
static const char *place_of(yaml_mark_t mark, const char *yaml) {
    for (size_t left = mark.index; left && *yaml; left--)
        while ((*++yaml & 0xc0) == 0x80)
            continue;
    return yaml;
}

static const char *next_line(const char *at) {
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

/* People write "description: Use when: ...", which YAML forbids. If that stopped the parser,
 * this gives `yaml` with that value in quotes; otherwise NULL. */
static const char *quote_stray_colon(const struct composer *composer, const char *yaml) {
    const char *problem = composer->parser.problem;
    if (!composer->after_plain_text || !problem || !text_starts(problem, "mapping values"))
        return NULL;
    const char *start = place_of(composer->value_mark, yaml);
    const char *end = strchrnul(start, '\n');
    while (*end && strspn(end + 1, " ") > composer->key_column)
        end = strchrnul(end + 1, '\n');

    char *quoted = arena_take(composer->arena, strlen(yaml) * 2 + sizeof "''");
    if (!quoted)
        return NULL;
    char *at = mempcpy(quoted, yaml, (size_t)(start - yaml));
    *at++ = '\'';
    for (; start < end; start++)
        if ((*at++ = *start) == '\'')
            *at++ = '\'';
    *at++ = '\'';
    stpcpy(at, end);
    return quoted;
}

static hutch_status parse_leniently(struct arena *arena, const char *yaml, struct node *front,
                                    hutch_error *err) {
    for (int repairs = 0;; repairs++) {
        SCOPED(composer_free) struct composer composer = {.arena = arena};
        if (!yaml_parser_initialize(&composer.parser))
            return error_no_memory(err);
        yaml_parser_set_input_string(&composer.parser, (const unsigned char *)yaml, strlen(yaml));
        hutch_status status = compose_document(&composer, front, err);
        /* Each repair doubles the quotes of any earlier one that it takes in. */
        if (status == HUTCH_OK || repairs == MAX_REPAIRS || strlen(yaml) > MAX_FRONT_KIB * 2048 ||
            !(yaml = quote_stray_colon(&composer, yaml)))
            return status;
    }
}

/* libyaml's messages do not name these, and an editor does not show them. */
static const char *invisible_cause(const char *yaml) {
    if (strstr(yaml, ":\u00a0") || strstr(yaml, "\n\u00a0"))
        return "; replace its no-break spaces with plain ones";
    return strstr(yaml, "\n\t") ? "; indent with spaces, not tabs" : "";
}

static bool is_fence(const char *line) {
    return text_starts(line, "---") && strchrnul(line, '\n') == line + 3 + strspn(line + 3, " \t");
}

hutch_status front_matter_parse(struct arena *arena, const char *text, struct node *front,
                                const char **body, hutch_error *err) {
    const char *opening = text + strspn(text, " \t\n");
    if (!is_fence(opening))
        return error_set(err, HUTCH_INVALID,
                         "it has no front matter; begin it with a name and a description between "
                         "two lines of '---'");
    const char *closing = next_line(opening);
    while (*closing && !is_fence(closing))
        closing = next_line(closing);
    if (!*closing)
        return error_set(err, HUTCH_INVALID, "its front matter never ends; add a line of '---'");
    size_t size = (size_t)(closing - text);
    if (size > MAX_FRONT_KIB * 1024)
        return error_set(err, HUTCH_LIMIT, "its front matter is over %d KiB", MAX_FRONT_KIB);

    char *yaml = arena_take(arena, size + 1);
    if (!yaml)
        return error_no_memory(err);
    *(char *)mempcpy(yaml, text, size) = '\0';
    /* The opening is blanked and not cut off, so that libyaml counts lines as the file does. */
    for (size_t i = 0, blanks = (size_t)(next_line(opening) - text); i < blanks; i++)
        yaml[i] = yaml[i] == '\n' ? '\n' : ' ';
    *body = next_line(closing);
    hutch_status status = parse_leniently(arena, yaml, front, err);
    if (status == HUTCH_INVALID && err)
        error_format(err, status, "%s%s", err->message, invisible_cause(yaml));
    return status;
}
