#include "ignore.h"

#include "call.h"

struct ignore_rule {
    struct wildcard wildcard;
    uint32_t older;
    size_t depth;
    bool keeps, is_for_folders;
};

static void push_line(struct ignore_rules *stack, struct span line, size_t depth) {
    while (line.end > line.at && line.end[-1] == ' ' &&
           !(span_size(line) > 1 && line.end[-2] == '\\'))
        line.end--;
    if (line.at == line.end || *line.at == '#')
        return;
    struct ignore_rule rule = {
        .depth = depth, .keeps = *line.at == '!', .is_for_folders = line.end[-1] == '/'};
    rule.wildcard = wildcard_compile(
        (struct span){line.at + rule.keeps, line.end - rule.is_for_folders}, false);
    uint32_t *newest = &stack->newest[wildcard_last_byte(&rule.wildcard)];
    rule.older = *newest;
    LIST_ADD(&call_arena, &stack->rules, rule);
    if (call_arena.failed)
        reply_send_error();
    *newest = stack->rules.count;
}

void ignore_push(struct ignore_rules *stack, struct span text, size_t depth) {
    for (const char *next; text.at < text.end; text.at = next) {
        next = scan_lines_ahead(text.at, text.end, 1);
        push_line(stack, scan_chomp((struct span){text.at, next}), depth);
    }
}

void ignore_pop_to(struct ignore_rules *stack, size_t count) {
    while (stack->rules.count > count) {
        const struct ignore_rule *rule = &stack->rules.at[--stack->rules.count];
        stack->newest[wildcard_last_byte(&rule->wildcard)] = rule->older;
    }
}

/* The link to the newest rule of a chain that matches and is above `floor`, or else `floor`. */
static size_t newest_match(const struct ignore_rules *stack, unsigned char chain, size_t floor,
                           struct trail path, bool is_folder) {
    for (size_t link = stack->newest[chain]; link > floor;) {
        const struct ignore_rule *rule = &stack->rules.at[link - 1];
        struct trail below = {path.names + rule->depth, path.count - rule->depth};
        if ((is_folder || !rule->is_for_folders) && wildcard_matches(&rule->wildcard, below))
            return link;
        link = rule->older;
    }
    return floor;
}

enum ignore_verdict ignore_judge(const struct ignore_rules *stack, struct trail path,
                                 bool is_folder) {
    if (stack->rules.count == stack->floor)
        return IGNORE_SILENT;
    unsigned char last_byte = (unsigned char)path.names[path.count - 1].end[-1];
    size_t link = newest_match(stack, last_byte, stack->floor, path, is_folder);
    link = newest_match(stack, 0, link, path, is_folder);
    if (link == stack->floor)
        return IGNORE_SILENT;
    return stack->rules.at[link - 1].keeps ? IGNORE_KEEP : IGNORE_SKIP;
}
