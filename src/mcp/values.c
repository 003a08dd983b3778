#include "mcp/values.h"

#include <string.h>

const char *value_text(yyjson_val *value) {
    const char *text = yyjson_get_str(value);
    return text && strlen(text) == yyjson_get_len(value) ? text : NULL;
}

bool value_is_id(yyjson_val *value) {
    return yyjson_is_str(value) || yyjson_is_num(value);
}

bool value_is_deeper_than(yyjson_val *value, int levels) {
    if (!yyjson_is_ctn(value))
        return false;
    if (levels == 0)
        return true;
    yyjson_val *child;
    for (yyjson_arr_iter items = yyjson_arr_iter_with(value);
         (child = yyjson_arr_iter_next(&items));)
        if (value_is_deeper_than(child, levels - 1))
            return true;
    for (yyjson_obj_iter keys = yyjson_obj_iter_with(value); (child = yyjson_obj_iter_next(&keys));)
        if (value_is_deeper_than(yyjson_obj_iter_get_val(child), levels - 1))
            return true;
    return false;
}

yyjson_mut_val *value_append_object(yyjson_mut_doc *document, yyjson_mut_val *array,
                                    const char *key, const char *text) {
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, array);
    yyjson_mut_obj_add_str(document, object, key, text);
    return object;
}
