/* Prints text that a terminal must not act on. */
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"

void print_safely(const char *text) {
    while (*text) {
        SCRATCH_ARENA(scratch);
        size_t length = strcspn(text, "\n\t"), gap = strspn(text + length, "\n\t");
        printf("%s%.*s", text_printable(&scratch, arena_slice(&scratch, text, length)), (int)gap,
               text + length);
        text += length + gap;
    }
}
