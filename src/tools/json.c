#include "tools/json.h"

#include "base/text.h"

#define WRITE_FLAGS (YYJSON_WRITE_ESCAPE_UNICODE | YYJSON_WRITE_ALLOW_INVALID_UNICODE)

static void *take(void *arena, size_t size) {
    return arena_take(arena, size);
}

static void *retake(void *arena, void *old, size_t old_size, size_t size) {
    void *grown = arena_take(arena, size);
    return grown ? memcpy(grown, old, old_size < size ? old_size : size) : NULL;
}

static void keep(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

#define ALLOCATOR(arena) (&(yyjson_alc){take, retake, keep, arena})

yyjson_val *json_read(struct arena *arena, const char *text, size_t size, const char **problem) {
    size_t mark = text_bom_size(text, size), line = 1, column = 1;
    yyjson_read_err error;
    yyjson_doc *document = yyjson_read_opts(
        (char *)text + mark, size - mark,
        YYJSON_READ_ALLOW_COMMENTS | YYJSON_READ_ALLOW_TRAILING_COMMAS, ALLOCATOR(arena), &error);
    if (document)
        return yyjson_doc_get_root(document);
    yyjson_locate_pos(text + mark, size - mark, error.pos, &line, &column, NULL);
    *problem = arena_format(arena, "%zu:%zu: %s", line, column, error.msg);
    return NULL;
}

yyjson_mut_doc *json_new_document(struct arena *arena) {
    return yyjson_mut_doc_new(ALLOCATOR(arena));
}

const char *json_write(struct arena *arena, const yyjson_val *value) {
    const char *text = yyjson_val_write_opts(value, WRITE_FLAGS, ALLOCATOR(arena), NULL, NULL);
    arena->failed |= !text;
    return text ? text : "";
}

const char *json_write_built(struct arena *arena, const yyjson_mut_val *value) {
    const char *text = yyjson_mut_val_write_opts(value, WRITE_FLAGS, ALLOCATOR(arena), NULL, NULL);
    arena->failed |= !text;
    return text ? text : "";
}

bool json_is_deeper_than(yyjson_val *value, int levels) {
    if (!yyjson_is_ctn(value))
        return false;
    if (levels == 0)
        return true;
    yyjson_val *child;
    for (yyjson_arr_iter items = yyjson_arr_iter_with(value);
         (child = yyjson_arr_iter_next(&items));)
        if (json_is_deeper_than(child, levels - 1))
            return true;
    for (yyjson_obj_iter keys = yyjson_obj_iter_with(value); (child = yyjson_obj_iter_next(&keys));)
        if (json_is_deeper_than(yyjson_obj_iter_get_val(child), levels - 1))
            return true;
    return false;
}
