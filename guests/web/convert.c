#include "convert.h"

#include <ctype.h>

#include "base/scope.h"
#include "base/text.h"
#include "files/call.h"
#include "html.h"
#include "link.h"
#include "table.h"
#include "writer.h"

/* Misnested tags can make a tree deeper than the parser's limit. */
enum { MAX_DEPTH = 400, MAX_OUTPUT = 32 << 20, MAX_LANGUAGE = 32, MAX_TITLE = 500 };

struct list {
    bool is_numbered;
    long number, step;
};

static struct writer writer[1] = {{.out = {.limit = MAX_OUTPUT}}};
static struct {
    const GumboNode *main; /* Written first, and left out afterwards. */
    const char *fragment;
    bool has_met_fragment;
    struct list *list;
    unsigned depth;
} walk;

static void convert(const GumboNode *node);

static void convert_children(const GumboNode *node) {
    EACH_CHILD(child, node)
    convert(child);
}

static void convert_between(const GumboNode *node, const char *opening, const char *closing) {
    struct mark mark = {opening, closing};
    writer_open(writer, &mark);
    convert_children(node);
    writer_close(writer);
}

static void convert_emphasis(const GumboNode *node, const char *mark) {
    if (writer->is_markdown && writer->flow != FLOW_HEADING)
        convert_between(node, mark, mark);
    else
        convert_children(node);
}

/* Run together with its base, 10³ would read as 103. */
static void convert_script(const GumboNode *node, bool is_raised) {
    if (writer->is_markdown)
        convert_between(node, is_raised ? "<sup>" : "<sub>", is_raised ? "</sup>" : "</sub>");
    else
        convert_between(node, is_raised ? "^(" : "_(", ")");
}

static void convert_indented(const GumboNode *node, const char *bullet, bool repeats,
                             enum gap gap) {
    writer_gap(writer, gap);
    size_t before = writer_indent(writer, bullet, repeats);
    convert_children(node);
    writer_outdent(writer, before);
    writer_gap(writer, gap);
}

static void convert_heading(const GumboNode *node) {
    if (writer->flow != FLOW_FREE)
        return convert_indented(node, "", false, GAP_LINE);
    writer_begin_heading(writer, node_heading_level(node));
    convert_children(node);
    writer_end_heading(writer);
}

static void convert_list(const GumboNode *node) {
    struct list list = {node_tag(node) == GUMBO_TAG_OL, 1, 1}, *outer = walk.list;
    if (node_attribute(node, "reversed")) {
        list = (struct list){list.is_numbered, 0, -1};
        EACH_CHILD(child, node)
        list.number += node_tag(child) == GUMBO_TAG_LI;
    }
    list.number = node_number(node, "start", list.number);
    GumboTag parent = node_tag(node->parent);
    bool lacks_item = parent == GUMBO_TAG_UL || parent == GUMBO_TAG_OL;
    walk.list = &list;
    convert_indented(node, lacks_item ? "  " : "", false,
                     lacks_item || parent == GUMBO_TAG_LI ? GAP_LINE : GAP_PARAGRAPH);
    walk.list = outer;
}

static void convert_item(const GumboNode *node) {
    struct list *list = walk.list;
    const char *bullet = "- ";
    if (list && list->is_numbered) {
        long number = node_number(node, "value", list->number);
        bullet = arena_format(&call_arena, "%ld. ", number);
        (void)__builtin_add_overflow(number, list->step, &list->number);
    }
    convert_indented(node, bullet, false, GAP_LINE);
}

/* The sign beside a heading that links to it. */
static bool is_permalink(const GumboNode *link) {
    static const char *const signs[] = {"#", "¶", "§", "🔗", "\u200b"};
    const GumboNode *text = node_only_child(link);
    for (size_t i = 0; text && node_is_text(text) && i < COUNT(signs); i++)
        if (text_equal(text->v.text.text + strspn(text->v.text.text, HTML_SPACE), signs[i]))
            return true;
    return false;
}

static const char *link_closing(const char *url) {
    int open = 0;
    for (const char *at = url; *at && open >= 0; at++)
        open += (*at == '(') - (*at == ')');
    return arena_format(&call_arena, open ? "](<%s>)" : "](%s)", url);
}

static const char *url_in(const GumboNode *node, const char *attribute) {
    const char *reference = writer->is_markdown ? node_attribute(node, attribute) : NULL;
    return reference ? link_absolute(reference) : NULL;
}

static void convert_link(const GumboNode *node, bool is_code) {
    bool is_local = *(node_attribute(node, "href") ?: "") == '#';
    if (is_local && is_permalink(node))
        return;
    const char *url = is_local && writer->flow == FLOW_HEADING ? NULL : url_in(node, "href");
    struct mark mark = {"[", url ? link_closing(url) : "", true};
    if (url)
        writer_open(writer, &mark);
    if (is_code)
        writer_code(writer, node_text(node));
    else
        convert_children(node);
    if (url)
        writer_close(writer);
}

static void write_link(const char *opening, const char *text, const char *url) {
    struct mark mark = {opening, url ? link_closing(url) : "", true};
    if (url)
        writer_open(writer, &mark);
    writer_words(writer, text);
    if (url)
        writer_close(writer);
}

/* An empty description marks an image as decoration. */
static void convert_image(const GumboNode *node) {
    const char *url = url_in(node, "data-src") ?: url_in(node, "src");
    write_link("![", node_attribute(node, "alt") ?: url ? "image" : "", url);
}

static void convert_frame(const GumboNode *node) {
    const char *url = url_in(node, "src");
    if (!url)
        return;
    writer_gap(writer, GAP_PARAGRAPH);
    write_link("[", node_attribute(node, "title") ?: "Embedded page", url);
    writer_gap(writer, GAP_PARAGRAPH);
}

static void convert_code(const GumboNode *node) {
    const GumboNode *only = node_only_child(node);
    if (only && node_tag(only) == GUMBO_TAG_A && !node_is_hidden(only))
        convert_link(only, true);
    else if (only && node_tag(only) == GUMBO_TAG_PRE)
        convert(only);
    else
        writer_code(writer, node_text(node));
}

static const char *language_of(const GumboNode *node) {
    static const char *const prefixes[] = {"language-", "lang-", "highlight-source-", "highlight-"};
    if (!node || node->type != GUMBO_NODE_ELEMENT)
        return NULL;
    const char *name = node_attribute(node, "data-language") ?: node_attribute(node, "data-lang");
    const char *classes = node_attribute(node, "class") ?: "";
    /* Each of a parent's blocks looks at it again. */
    if (strnlen(classes, MAX_TITLE) == MAX_TITLE)
        return NULL;
    for (size_t i = 0; !name && i < COUNT(prefixes); i++) {
        const char *at = strstr(classes, prefixes[i]);
        name = at && (at == classes || isspace(at[-1])) ? at + strlen(prefixes[i]) : NULL;
    }
    size_t length = 0;
    while (name && length < MAX_LANGUAGE &&
           (isalnum(name[length]) || (name[length] && strchr("+#-", name[length]))))
        length++;
    return length ? arena_slice(&call_arena, name, length) : NULL;
}

static void convert_preformatted(const GumboNode *node) {
    const char *language = language_of(node_find(node, node, GUMBO_TAG_CODE))
                               ?: language_of(node)
                               ?: language_of(node->parent)
                               ?: language_of(node->parent->parent);
    writer_code_block(writer, node_text(node), language ?: "");
}

/* A formula's source says more than its symbols in a row. */
static void convert_math(const GumboNode *node) {
    const char *source = node_attribute(node, "alttext");
    for (const GumboNode *part = node; !source && (part = node_next(part, node, true));)
        if (part->type == GUMBO_NODE_ELEMENT &&
            node_attribute_is(part, "encoding", "application/x-tex"))
            source = node_text(part);
    writer_code(writer, source ?: node_text(node));
}

static void write_row_of(const char *cell, size_t columns) {
    writer_gap(writer, GAP_LINE);
    while (columns--)
        writer_syntax(writer, cell);
    writer_syntax(writer, "|");
}

static void convert_row(struct table *table, const GumboNode *row) {
    const GumboNode *cells[MAX_COLUMNS];
    table_place(table, row, cells);
    writer_gap(writer, GAP_LINE);
    writer_syntax(writer, writer->is_markdown ? "| " : "");
    writer->flow = FLOW_CELL;
    for (size_t i = 0; i < table->columns; i++) {
        bool is_last = i + 1 == table->columns;
        if (cells[i])
            convert(cells[i]);
        writer->gap = GAP_NONE;
        if (writer->is_markdown)
            writer_syntax(writer, is_last ? " |" : " | ");
        else
            writer_syntax(writer, is_last ? "" : "\t");
    }
    writer->flow = FLOW_FREE;
}

static void note_fragment(const GumboNode *element) {
    if (!walk.fragment || walk.has_met_fragment)
        return;
    const char *name = node_attribute(element, "name"), *id = node_attribute(element, "id");
    walk.has_met_fragment =
        (id && text_equal(id, walk.fragment)) ||
        (name && node_tag(element) == GUMBO_TAG_A && text_equal(name, walk.fragment));
    if (walk.has_met_fragment)
        writer_bookmark(writer);
}

static void convert_table(const GumboNode *node) {
    struct table *table = writer->flow == FLOW_FREE ? table_read(node) : NULL;
    if (!table) {
        convert_indented(node, "", false, GAP_PARAGRAPH);
        return;
    }
    EACH_CHILD(child, node)
    if (node_tag(child) == GUMBO_TAG_CAPTION)
        convert(child);
    writer_gap(writer, GAP_PARAGRAPH);
    size_t next = 0;
    if (table->has_header)
        convert_row(table, table->rows.at[next++]);
    else if (writer->is_markdown)
        write_row_of("| ", table->columns);
    if (writer->is_markdown)
        write_row_of("| --- ", table->columns);
    for (; next < table->rows.count && !writer->out.failed; next++) {
        note_fragment(table->rows.at[next]);
        convert_row(table, table->rows.at[next]);
    }
    writer_gap(writer, GAP_PARAGRAPH);
}

static void write_rule(void) {
    writer_gap(writer, GAP_PARAGRAPH);
    if (writer->flow == FLOW_FREE && writer->out.length)
        writer_syntax(writer, "---");
    writer_gap(writer, GAP_PARAGRAPH);
}

static void convert_element(const GumboNode *node) {
    switch (node_tag(node)) {
    case GUMBO_TAG_H1 ... GUMBO_TAG_H6:
        return convert_heading(node);
    case GUMBO_TAG_UL:
    case GUMBO_TAG_OL:
    case GUMBO_TAG_MENU:
    case GUMBO_TAG_DIR:
        return convert_list(node);
    case GUMBO_TAG_LI:
        return convert_item(node);
    /* Markdown has no definition lists, so a term is an item and its definition continues it. */
    case GUMBO_TAG_DT:
        return convert_indented(node, "- ", false, GAP_LINE);
    case GUMBO_TAG_DD:
        return convert_indented(node, "  ", false, GAP_LINE);
    case GUMBO_TAG_BLOCKQUOTE:
        return convert_indented(node, "> ", true, GAP_PARAGRAPH);
    case GUMBO_TAG_TABLE:
        return convert_table(node);
    case GUMBO_TAG_PRE:
    case GUMBO_TAG_LISTING:
    case GUMBO_TAG_PLAINTEXT:
    case GUMBO_TAG_TEXTAREA:
    case GUMBO_TAG_XMP:
        return convert_preformatted(node);
    case GUMBO_TAG_CODE:
    case GUMBO_TAG_KBD:
    case GUMBO_TAG_SAMP:
    case GUMBO_TAG_TT:
        return convert_code(node);
    case GUMBO_TAG_MATH:
        return convert_math(node);
    case GUMBO_TAG_A:
        return convert_link(node, false);
    case GUMBO_TAG_IMG:
        return convert_image(node);
    case GUMBO_TAG_FRAME:
    case GUMBO_TAG_IFRAME:
        return convert_frame(node);
    case GUMBO_TAG_B:
    case GUMBO_TAG_STRONG:
        return convert_emphasis(node, "**");
    case GUMBO_TAG_EM:
    case GUMBO_TAG_I:
        return convert_emphasis(node, "*");
    case GUMBO_TAG_DEL:
    case GUMBO_TAG_S:
    case GUMBO_TAG_STRIKE:
        return convert_between(node, "~~", "~~");
    case GUMBO_TAG_Q:
        return convert_between(node, "“", "”");
    case GUMBO_TAG_RT:
        return convert_between(node, "(", ")");
    case GUMBO_TAG_SUP:
    case GUMBO_TAG_SUB:
        return convert_script(node, node_tag(node) == GUMBO_TAG_SUP);
    case GUMBO_TAG_BR:
        return writer_break(writer);
    case GUMBO_TAG_HR:
        return write_rule();
    case GUMBO_TAG_INPUT:
        if (node_attribute_is(node, "type", "checkbox") && node_tag(node->parent) == GUMBO_TAG_LI)
            writer_words(writer, node_attribute(node, "checked") ? "[x] " : "[ ] ");
        return writer_gap(writer, GAP_SPACE);
    case GUMBO_TAG_BUTTON:
        return convert_indented(node, "", false, GAP_SPACE);
    default:
        return convert_indented(node, "", false, node_is_block(node) ? GAP_PARAGRAPH : GAP_NONE);
    }
}

static void convert(const GumboNode *node) {
    if (node_is_text(node))
        return writer_words(writer, node->v.text.text);
    if (node == walk.main || writer->out.failed || node_is_hidden(node))
        return;
    note_fragment(node);
    if (walk.depth == MAX_DEPTH)
        return writer_words(writer, node_text(node));
    walk.depth++;
    convert_element(node);
    walk.depth--;
}

struct landmarks {
    const GumboNode *main;
    bool has_heading;
};

static struct landmarks find_landmarks(const GumboNode *root) {
    struct landmarks found = {0};
    bool is_seen = true;
    for (const GumboNode *node = root;
         !(found.main && found.has_heading) && (node = node_next(node, root, is_seen));) {
        if (!(is_seen = node->type == GUMBO_NODE_ELEMENT && !node_is_hidden(node)))
            continue;
        if (!found.main &&
            (node_tag(node) == GUMBO_TAG_MAIN || node_attribute_is(node, "role", "main")))
            found.main = node;
        found.has_heading |= node_tag(node) == GUMBO_TAG_H1;
    }
    return found;
}

static const char *title_in(const GumboNode *head) {
    const GumboNode *title = node_find(head, head, GUMBO_TAG_TITLE);
    struct writer line = {.out = {.limit = MAX_TITLE}};
    writer_words(&line, title ? node_text(title) : "");
    return line.out.length ? arena_slice(&call_arena, line.out.data, line.out.length) : NULL;
}

struct converted convert_html(struct span utf8, const char *url, const char *fragment,
                              bool to_markdown) {
    struct html html = html_parse(utf8);
    const GumboNode *head = node_find(html.root, html.root, GUMBO_TAG_HEAD) ?: html.root;
    const GumboNode *base = head;
    while ((base = node_find(base, head, GUMBO_TAG_BASE)) && !node_attribute(base, "href"))
        continue;
    link_set_base(url);
    if (base)
        link_set_base(node_attribute(base, "href"));
    writer->is_markdown = to_markdown;
    walk.fragment = fragment;

    const char *title = title_in(head);
    struct landmarks landmarks = find_landmarks(html.root);
    if (title && !landmarks.has_heading) {
        writer_begin_heading(writer, 1);
        writer_words(writer, title);
        writer_end_heading(writer);
    }
    /* Menus and sidebars could fill the first reply. They are kept, but come last. */
    size_t main_end = 0, rule_end = 0;
    if (landmarks.main) {
        convert(landmarks.main);
        walk.main = landmarks.main;
        main_end = writer->out.length;
        write_rule();
        rule_end = writer->out.length;
    }
    convert(html.root);
    if (writer->out.length == rule_end)
        writer->out.length = main_end;
    if (writer->out.failed && writer->out.length < MAX_OUTPUT - MAX_INDENT)
        call_fail_for_memory();

    struct span text = span_of(&writer->out);
    bool has_fragment = walk.has_met_fragment && !writer->awaits_bookmark;
    return (struct converted){
        text, title,
        has_fragment ? scan_line_start(text.at, text.at + MIN(writer->bookmark, span_size(text)))
                     : NULL,
        html.is_cut || writer->out.failed};
}
