/* Prints JSON, and text that a terminal must not act on. */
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

void json_add_text(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                   const char *text) {
    yyjson_mut_obj_add_val(document, object, key,
                           text ? yyjson_mut_strcpy(document, text) : yyjson_mut_null(document));
}

int print_json(yyjson_mut_doc *document) {
    /* The last two flags turn each invalid byte into U+FFFD. */
    yyjson_write_flag flags = YYJSON_WRITE_NEWLINE_AT_END | YYJSON_WRITE_ESCAPE_UNICODE |
                              YYJSON_WRITE_ALLOW_INVALID_UNICODE;
    bool printed = yyjson_mut_write_fp(stdout, document, flags, NULL, NULL);
    yyjson_mut_doc_free(document);
    return printed && fflush(stdout) == 0 ? 0 : EXIT_REFUSED;
}
