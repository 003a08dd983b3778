/* JSON whose memory is an arena's, so that no document needs freeing. */
#pragma once

#include <yyjson.h>

#include "base/arena.h"

/* Comments, trailing commas and a byte-order mark are fine. Returns NULL and sets `*problem`, which
 * begins with the line and column. */
yyjson_val *json_read(struct arena *arena, const char *text, size_t size, const char **problem);
yyjson_mut_doc *json_new_document(struct arena *arena);
/* On one line. Each invalid byte of a string becomes U+FFFD. */
const char *json_write(struct arena *arena, const yyjson_val *value);
const char *json_write_built(struct arena *arena, const yyjson_mut_val *value);
/* For what goes on to code that recurses: yyjson's comparison, or a client's parser. */
bool json_is_deeper_than(yyjson_val *value, int levels);

static inline const char *json_text(yyjson_val *object, const char *key) {
    return yyjson_get_str(yyjson_obj_get(object, key));
}
