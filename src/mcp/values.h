/* Small questions about JSON values, and one short cut for building them. */
#pragma once

#include "tools/json.h"

/* NULL unless `value` is a string that C can hold, so that "ping\u0000x" is not "ping". */
const char *value_text(yyjson_val *value);
/* Whether `value` can be a request's id or a progress token. */
bool value_is_id(yyjson_val *value);
/* Adds an object to the end of `array`, with one text member. Borrows both texts. */
yyjson_mut_val *value_append_object(yyjson_mut_doc *document, yyjson_mut_val *array,
                                    const char *key, const char *text);
