#include "table.h"

#include "files/call.h"

/* Returns how many columns the row needs, which may be more than fit. */
size_t table_place(struct table *table, const GumboNode *row, const GumboNode *cells[MAX_COLUMNS]) {
    size_t column = 0, needed = 0;
    /* A span ends with its group of rows. */
    if (row->parent != table->group)
        memset(table->rows_covered, 0, sizeof table->rows_covered);
    table->group = row->parent;
    memset((void *)cells, 0, MAX_COLUMNS * sizeof *cells);
    EACH_CHILD(cell, row) {
        if ((node_tag(cell) != GUMBO_TAG_TD && node_tag(cell) != GUMBO_TAG_TH) ||
            node_is_hidden(cell))
            continue;
        while (column < MAX_COLUMNS && table->rows_covered[column] > 0)
            column++;
        needed = column + 1;
        if (column == MAX_COLUMNS)
            break;
        cells[column] = cell;
        long width = node_number(cell, "colspan", 1), height = node_number(cell, "rowspan", 1);
        do
            table->rows_covered[column++] = height ?: LONG_MAX;
        while (width-- > 1 && column < MAX_COLUMNS);
    }
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        table->rows_covered[i] -= table->rows_covered[i] > 0;
    return needed;
}

static bool is_header(const GumboNode *row) {
    size_t headings = 0, others = 0;
    EACH_CHILD(cell, row) {
        headings += node_tag(cell) == GUMBO_TAG_TH;
        others += node_tag(cell) == GUMBO_TAG_TD && node_first_child(cell);
    }
    return node_tag(row->parent) == GUMBO_TAG_THEAD || (headings && !others);
}

struct table *table_read(const GumboNode *element) {
    if (node_attribute_is(element, "role", "presentation"))
        return NULL;
    struct table table = {0};
    const GumboNode *cells[MAX_COLUMNS];
    bool is_seen = true;
    for (const GumboNode *node = element; (node = node_next(node, element, is_seen));) {
        if (!(is_seen = !node_is_hidden(node)))
            continue;
        GumboTag tag = node_tag(node);
        if (tag == GUMBO_TAG_TABLE || tag == GUMBO_TAG_PRE || node_heading_level(node))
            return NULL;
        size_t columns = tag == GUMBO_TAG_TR ? table_place(&table, node, cells) : 0;
        if (columns)
            LIST_ADD(&call_arena, &table.rows, node);
        table.columns = MAX(table.columns, columns);
    }
    if (table.rows.count < 2 || table.columns < 2 || table.columns > MAX_COLUMNS)
        return NULL;
    table.has_header = is_header(*table.rows.at);
    table.group = NULL;
    return memcpy(call_allocate(sizeof table), &table, sizeof table);
}
