/* Reads files: whole, or as a window of text that slides through them.
 * What returns an int returns 0 or an errno, which is EFBIG past MAX_HELD_BYTES. */
#pragma once

#include "encoding.h"

enum { MAX_HELD_MIB = 256, MAX_HELD_BYTES = MAX_HELD_MIB << 20 };
/* A NUL this early makes a file binary. */
enum { SNIFFED_BYTES = 8 << 10 };

/* Opens for reading. Returns a descriptor, or a negated errno. */
int source_open(int dir, const char *path, bool is_directory);
int source_read_rest(int fd, struct buffer *into);
/* Replaces what `into` held with the whole file. */
int source_load(int dir, const char *path, struct buffer *into);

struct source {
    size_t chunk; /* How much to read at a time. */
    /* Saves a system call on each file, but would cut those of /proc short. */
    bool ends_at_short_read;

    int fd;
    enum encoding encoding;
    struct buffer text; /* Without the mark; UTF-8, except for stray bytes. */
    bool ended;
};

/* Reads the first chunk. Memory is reused from the previous file. */
int source_begin(struct source *source, int fd);
/* Forgets the first `used` bytes of the text and reads more. */
int source_slide(struct source *source, size_t used);
