/* Put ahead of src/base/arena.c, so that fuzz.c's function wins. */
#pragma weak arena_take
