#include "heap.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALIGNMENT = 8, MAX_EXACT = 512, MAX_SMALL = 8 << 10, SLAB_SIZE = 120 << 10 };

struct block {
    size_t size;        /* Of `data`. */
    struct block *next; /* While it is free. */
    char data[];
};
_Static_assert(sizeof(struct block) % ALIGNMENT == 0, "data must be aligned");

/* Small blocks are cut from slabs, and reused only for their own size. */
static struct block *free_blocks[MAX_SMALL / ALIGNMENT + 1];
static char *slab;
static size_t slab_left;
static uintptr_t sealed_end;

static struct block *block_of(const void *data) {
    return (struct block *)data - 1;
}

static size_t size_of(const void *data) {
    return data ? block_of(data)->size : 0;
}

static struct block *take_small(size_t size) {
    struct block **list = &free_blocks[size / ALIGNMENT], *block = *list;
    if (block) {
        *list = block->next;
        return block;
    }
    size_t whole = sizeof *block + size;
    if (slab_left < whole) {
        slab = malloc(SLAB_SIZE);
        slab_left = slab ? SLAB_SIZE : 0;
        if (!slab)
            return NULL;
    }
    block = (struct block *)slab;
    slab += whole;
    slab_left -= whole;
    return block;
}

/* Longer blocks get up to an eighth more, so that a string which grows is seldom moved. Returns 0
 * for a size that cannot be had. */
static size_t rounded(size_t size) {
    if (size > SIZE_MAX / 2)
        return 0;
    size_t step = size <= MAX_EXACT ? ALIGNMENT : (size_t)1 << (28 - __builtin_clz(size));
    return size ? (size + step - 1) & ~(step - 1) : ALIGNMENT;
}

static void *allocate(JSMallocState *state, size_t size) {
    if (!(size = rounded(size)))
        return NULL;
    struct block *block = size <= MAX_SMALL ? take_small(size) : malloc(sizeof *block + size);
    if (!block)
        return NULL;
    block->size = size;
    state->malloc_size += size;
    return block->data;
}

static void release(JSMallocState *state, void *data) {
    if (!data)
        return;
    struct block *block = block_of(data);
    state->malloc_size -= block->size;
    if (block->size > MAX_SMALL) {
        free(block);
    } else if ((uintptr_t)block >= sealed_end) {
        block->next = free_blocks[block->size / ALIGNMENT];
        free_blocks[block->size / ALIGNMENT] = block;
    }
}

static void *resize(JSMallocState *state, void *data, size_t size) {
    size_t old_size = size_of(data);
    if (size && size <= old_size && size >= old_size / 2)
        return data;
    void *moved = size ? allocate(state, size) : NULL;
    if (size && !moved)
        return NULL;
    if (moved && data)
        memcpy(moved, data, size < old_size ? size : old_size);
    release(state, data);
    return moved;
}

const JSMallocFunctions heap_functions = {allocate, release, resize, size_of};

void heap_seal(void) {
    sealed_end = (uintptr_t)sbrk(0);
    memset((void *)free_blocks, 0, sizeof free_blocks);
    slab_left = 0;
    /* Fills libc's holes. Volatile, or the compiler would drop blocks that nothing reads. */
    static void *volatile plug;
    for (size_t size = SLAB_SIZE; size > MAX_SMALL; size /= 2) {
        do
            plug = calloc(1, size);
        while (plug && (uintptr_t)plug < sealed_end);
        free(plug);
    }
}
