/* Searches one file after another with the matcher, and puts the results in the reply. */
#pragma once

#include "walk.h"

enum search_mode { SEARCH_FILES, SEARCH_CONTENT, SEARCH_COUNT };

struct search_options {
    enum search_mode mode;
    size_t context;
    bool is_multiline;
    bool sees_carriage_returns;
    bool is_walking;
};

enum { SEARCH_BINARY = -1 };

void search_prepare(const struct search_options *options);
/* Returns 0, an errno or SEARCH_BINARY. */
int search_file(const struct walk_file *file);
bool search_should_stop(void);
/* Says in the reply where the pattern was too costly. Returns whether that ended the search. */
bool search_note_costly(void);
