/* This only has to be safe, not complete: at syntax that it does not know, it gives up. */
#include "literals.h"

#include <ctype.h>

#include "base/text.h"
#include "call.h"
#include "encoding.h"

enum { LONG_ENOUGH = 64 };

struct parser {
    const char *at;
    char *kept; /* Where the next literal byte goes. */
    bool gave_up;
    struct pattern_facts facts;
};

static void give_up(struct parser *parser) {
    parser->gave_up = true;
    parser->at = "";
}

static void skip_past(struct parser *parser, const char *text) {
    const char *found = strstr(parser->at, text);
    if (found)
        parser->at = found + strlen(text);
    else
        give_up(parser);
}

/* Length makes a literal rare, but each further one costs a pass over the file. */
static size_t worth(const struct literals *literals) {
    size_t shortest = literals->count ? LONG_ENOUGH : 0;
    for (size_t i = 0; i < literals->count; i++)
        shortest = MIN(shortest, span_size(literals->texts[i]));
    return shortest
               ? (MIN(shortest, 4) * MAX_LITERALS - literals->count + 1) * LONG_ENOUGH + shortest
               : 0;
}

static void keep_better(struct literals *best, const struct literals *other) {
    if (worth(other) > worth(best))
        *best = *other;
}

static void skip_class(struct parser *parser) {
    parser->at += *parser->at == '^';
    parser->at += *parser->at == ']';
    while (*parser->at && *parser->at != ']') {
        const char *at = parser->at;
        size_t name = text_starts(at, "[:") ? strspn(at + 2, "^abcdefghijklmnopqrstuvwxyz") : 0;
        if (name && text_starts(at + 2 + name, ":]"))
            parser->at += name + 4;
        else if (*at == '\\' && strchr("QEc", at[1]))
            give_up(parser);
        else
            parser->at += *at == '\\' ? 2 : 1;
    }
    skip_past(parser, "]");
}

/* Returns the byte that the escape stands for, or 0 if it is anything else. */
static char take_escape(struct parser *parser) {
    char letter = *parser->at++;
    if (ispunct((unsigned char)letter) || letter == ' ')
        return letter;
    if (letter == 't' || letter == 'n')
        return letter == 't' ? '\t' : '\n';
    if (letter && strchr("pPx", letter) && *parser->at == '{')
        skip_past(parser, "}");
    else if (!letter || !strchr("AbBdDhHrRsSvVwWzZ", letter))
        give_up(parser);
    return 0;
}

enum repeat { REPEAT_ONCE, REPEAT_AT_LEAST_ONCE, REPEAT_MAYBE_NEVER };

static enum repeat take_repeat(struct parser *parser) {
    const char *at = parser->at;
    size_t inside = *at == '{' ? strspn(at + 1, "0123456789, \t") : 0;
    if (inside && at[inside + 1] == '}') {
        /* Braces without a number are plain text. */
        if (strspn(at + 1, ", \t") == inside) {
            give_up(parser);
            return REPEAT_MAYBE_NEVER;
        }
        parser->at += inside + 2;
    } else if (*at && strchr("*+?", *at)) {
        parser->at++;
    } else {
        return REPEAT_ONCE;
    }
    parser->at += *parser->at == '?' || *parser->at == '+';
    bool is_needed = *at == '+' || (*at == '{' && at[1] >= '1' && at[1] <= '9');
    return is_needed ? REPEAT_AT_LEAST_ONCE : REPEAT_MAYBE_NEVER;
}

static struct literals take_choices(struct parser *parser, bool is_top);

static struct literals take_group(struct parser *parser) {
    const char *at = parser->at;
    bool looks_around = text_starts(at, "?=") || text_starts(at, "?!") || text_starts(at, "?<=") ||
                        text_starts(at, "?<!");
    size_t flags = *at == '?' ? strspn(at + 1, "imsU-") : 0;
    if (looks_around) {
        parser->at += at[1] == '<' ? 3 : 2;
    } else if (text_starts(at, "?P<") || (text_starts(at, "?<") && at[2] != '*')) {
        skip_past(parser, ">");
    } else if (*at == '?' && (at[flags + 1] == ':' || at[flags + 1] == ')')) {
        parser->facts.ignores_case |= memchr(at + 1, 'i', flags) != NULL;
        parser->at += flags + 1 + (at[flags + 1] == ':');
    } else if (*at == '?' || *at == '*') {
        give_up(parser);
    }
    struct literals inside = take_choices(parser, false);
    skip_past(parser, ")");
    return looks_around ? (struct literals){0} : inside;
}

/* Takes one item. A plain character is added at `kept`; a group's literals are returned. */
static struct literals take_item(struct parser *parser) {
    char byte = *parser->at++;
    if (byte == '(')
        return take_group(parser);
    if (byte == '[') {
        skip_class(parser);
    } else if (byte == '\\') {
        if ((byte = take_escape(parser)))
            *parser->kept++ = byte;
    } else if (!strchr(".^$", byte)) {
        *parser->kept++ = byte;
        while (encoding_continues(*parser->at))
            *parser->kept++ = *parser->at++;
    }
    return (struct literals){0};
}

static struct literals take_sequence(struct parser *parser, bool *needs_newline) {
    struct literals best = {0}, run = {{{parser->kept, parser->kept}}, 1};
    while (*parser->at && *parser->at != '|' && *parser->at != ')') {
        const char *item = parser->kept;
        bool is_group = *parser->at == '(';
        struct literals inside = take_item(parser);
        enum repeat repeat = take_repeat(parser);
        bool is_plain = !is_group && parser->kept > item && repeat != REPEAT_MAYBE_NEVER;
        *needs_newline |= is_plain && *item == '\n';
        /* A file may hold the newline as CRLF, and only ASCII is folded here. */
        is_plain = is_plain && *item != '\n' && !(parser->facts.ignores_case && *item & 0x80);
        if (is_plain) {
            run.texts->end = parser->kept;
            keep_better(&best, &run);
        } else if (repeat != REPEAT_MAYBE_NEVER) {
            keep_better(&best, &inside);
        }
        if (!is_plain || repeat != REPEAT_ONCE)
            *run.texts = (struct span){parser->kept, parser->kept};
    }
    return best;
}

static struct literals take_choices(struct parser *parser, bool is_top) {
    struct literals all = {0};
    bool is_known = true, all_need_newline = true;
    do {
        bool needs_newline = false;
        struct literals choice = take_sequence(parser, &needs_newline);
        all_need_newline &= needs_newline;
        is_known = is_known && choice.count && all.count + choice.count <= MAX_LITERALS;
        for (size_t i = 0; is_known && i < choice.count; i++)
            all.texts[all.count++] = choice.texts[i];
    } while (*parser->at == '|' && parser->at++);
    if (is_top)
        parser->facts.needs_newline = all_need_newline;
    return is_known ? all : (struct literals){0};
}

struct pattern_facts literals_of(const char *pattern, bool ignores_case) {
    struct parser parser = {pattern, call_allocate(strlen(pattern)),
                            .facts.ignores_case = ignores_case};
    parser.facts.required = take_choices(&parser, true);
    return parser.gave_up ? (struct pattern_facts){0} : parser.facts;
}
