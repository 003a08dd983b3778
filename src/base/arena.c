#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/scope.h"

#ifndef ARENA_BLOCK_SIZE
#define ARENA_BLOCK_SIZE 16000
#endif

struct arena_block {
    struct arena_block *older;
    size_t room;
    alignas(max_align_t) char bytes[];
};

/* musl maps and unmaps nearly every block, which slows a short call. */
#if defined(__linux__) && !defined(__GLIBC__)
enum { LARGEST_SPARE = 128 << 10 };
#else
enum { LARGEST_SPARE = 0 };
#endif
static _Atomic(struct arena_block *) spares[8];

static void release(struct arena_block *block) {
    for (size_t i = 0; i < COUNT(spares) && block && block->room <= LARGEST_SPARE; i++)
        block = atomic_exchange(&spares[i], block);
    free(block);
}

static struct arena_block *obtain(size_t room) {
    for (size_t i = 0; i < COUNT(spares) && room <= LARGEST_SPARE; i++) {
        struct arena_block *spare = atomic_exchange(&spares[i], NULL);
        if (spare && spare->room >= room)
            return spare;
        free(atomic_exchange(&spares[i], spare));
    }
    struct arena_block *block = malloc(sizeof *block + room);
    if (block)
        block->room = room;
    return block;
}

void *arena_take(struct arena *arena, size_t size) {
    size = (size + alignof(max_align_t)) & ~(alignof(max_align_t) - 1);
    if (size > arena->left) {
        struct arena_block *block = obtain(size > ARENA_BLOCK_SIZE ? size : ARENA_BLOCK_SIZE);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        block->older = arena->blocks;
        *arena = (struct arena){block, block->bytes, block->room, arena->failed, arena->unseen};
    }
    void *taken = arena->next;
    arena->next += size;
    arena->left -= size;
    return taken;
}

void arena_free(struct arena *arena) {
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        release(block);
    }
    *arena = (struct arena){0};
}

const char *arena_slice(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_take(arena, length + 1);
    if (!copy)
        return "";
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

const char *arena_text(struct arena *arena, const char *text) {
    return arena_slice(arena, text, strlen(text));
}

const char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(arena->next, arena->left, format, arguments);
    va_end(arguments);
    if (length < 0) {
        arena->failed = true;
        return "";
    }
    const char *written = (size_t)length < arena->left ? arena->next : NULL;
    char *text = arena_take(arena, (size_t)length + 1);
    if (text && text != written) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text ? text : "";
}

void *arena_make_room(struct arena *arena, void *items, size_t count, size_t *capacity,
                      size_t item_size) {
    if (count < *capacity)
        return items;
    size_t wanted = count ? count * 2 : 16;
    void *grown = arena_take(arena, wanted * item_size);
    if (!grown)
        return items;
    *capacity = wanted;
    return count ? memcpy(grown, items, count * item_size) : grown;
}

bool list_has(const text_list *list, const char *text) {
    FOR_EACH (item, *list)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}
