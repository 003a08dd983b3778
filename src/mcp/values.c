#include "mcp/values.h"

#include <string.h>

const char *value_text(yyjson_val *value) {
    const char *text = yyjson_get_str(value);
    return text && strlen(text) == yyjson_get_len(value) ? text : NULL;
}

bool value_is_id(yyjson_val *value) {
    return yyjson_is_str(value) || yyjson_is_num(value);
}

yyjson_mut_val *value_append_object(yyjson_mut_doc *document, yyjson_mut_val *array,
                                    const char *key, const char *text) {
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, array);
    yyjson_mut_obj_add_str(document, object, key, text);
    return object;
}
