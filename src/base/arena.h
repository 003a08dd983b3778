/* Memory that is released all at once, and the texts and lists that live in it.
 *
 * When memory runs out, `failed` is set, texts come back empty and lists stop growing.
 * The owner checks `failed` once, before it acts on what it built. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    bool failed;
    struct {
        const char *path;
        int cause;
    } unseen; /* If it was a look that failed; see look.h. */
};

/* Declares an arena for this scope, which uses the stack before it turns to the heap. */
#define SCRATCH_ARENA(name)                                                                        \
    _Alignas(max_align_t) char name##_storage[4096];                                               \
    __attribute__((cleanup(arena_free))) struct arena name = {.next = name##_storage,              \
                                                              .left = sizeof name##_storage}

/* Not zeroed. Returns NULL when memory runs out. */
void *arena_take(struct arena *arena, size_t size);
void arena_free(struct arena *arena);

const char *arena_text(struct arena *arena, const char *text);
const char *arena_slice(struct arena *arena, const char *text, size_t length);
__attribute__((format(printf, 2, 3))) const char *arena_format(struct arena *arena,
                                                               const char *format, ...);

#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }

typedef LIST(const char *) text_list;

/* Returns `items`, or a copy with a greater `*capacity` if they are full and memory allows. */
void *arena_make_room(struct arena *arena, void *items, size_t count, size_t *capacity,
                      size_t item_size);

#define LIST_ADD(arena, list, ...)                                                                 \
    do {                                                                                           \
        typeof(*(list)->at) added = __VA_ARGS__;                                                   \
        (list)->at = (typeof((list)->at))arena_make_room(                                          \
            arena, (void *)(list)->at, (list)->count, &(list)->capacity, sizeof(typeof(added)));   \
        if ((list)->count < (list)->capacity)                                                      \
            (list)->at[(list)->count++] = added;                                                   \
    } while (0)

/* The list must not grow meanwhile. */
#define FOR_EACH(item, list)                                                                       \
    for (__auto_type item = (list).at; item && item < (list).at + (list).count; item++)

bool list_has(const text_list *list, const char *text);
