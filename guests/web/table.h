/* Finds the grid of a table that holds data. */
#pragma once

#include "base/arena.h"
#include "node.h"

enum { MAX_COLUMNS = 128 };

struct table {
    LIST(const GumboNode *) rows;
    size_t columns;
    bool has_header; /* Its first row is one. */

    const GumboNode *group;         /* Of the last row that was placed. */
    long rows_covered[MAX_COLUMNS]; /* By a cell that spans down from above. */
};

/* NULL if the table only arranges the page, or holds what a line of Markdown cannot. */
struct table *table_read(const GumboNode *element);
/* Puts each cell in its column, and NULL where one is missing or spans. Takes the rows in order. */
size_t table_place(struct table *table, const GumboNode *row, const GumboNode *cells[MAX_COLUMNS]);
