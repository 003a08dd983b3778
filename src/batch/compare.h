/* Decides whether a program's output is the expected one. */
#pragma once

#include "base/buffer.h"

enum comparison {
    COMPARE_LINES, /* Spaces at the end of a line, and blank lines at the end, do not count. */
    COMPARE_WORDS, /* Any run of spaces and line breaks is as good as another. */
    COMPARE_EXACT,
};

bool compare_output(enum comparison how, struct reader output, struct reader expected);
