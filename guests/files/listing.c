#include "listing.h"

#include <errno.h>
#include <stdlib.h>
#include <wasi/api.h>

#include "call.h"

enum { LEAST_ROOM = 8 << 10 };

/* Copies the header at `at`, and returns the size of its record, or 0 if `end` cuts it short. */
static size_t take_record(const char *at, const char *end, __wasi_dirent_t *header) {
    if ((size_t)(end - at) < sizeof *header)
        return 0;
    memcpy(header, at, sizeof *header);
    size_t size = sizeof *header + header->d_namlen;
    return size <= (size_t)(end - at) ? size : 0;
}

/* libc's readdir would copy each name again, and ask about each that lacks an inode. */
static int read_records(struct buffer *records, int dir) {
    buffer_reuse(records, INT32_MAX);
    for (__wasi_dircookie_t cookie = 0;;) {
        if (!buffer_reserve(records, LEAST_ROOM))
            return ENOMEM;
        char *at = records->data + records->length;
        size_t room = records->capacity - records->length - 1, used;
        int error = __wasi_fd_readdir(dir, (uint8_t *)at, room, cookie, &used);
        if (error)
            return error;
        if (used < room) {
            records->length += used;
            return 0;
        }
        __wasi_dirent_t header;
        for (size_t size; (size = take_record(records->data + records->length, at + used, &header));
             records->length += size)
            cookie = header.d_next;
    }
}

static enum entry_kind kind_of(int dir, const char *name, __wasi_filetype_t type) {
    __wasi_filestat_t status;
    /* Some file systems give no types in a listing. */
    if (type == __WASI_FILETYPE_UNKNOWN && __wasi_path_filestat_get(dir, 0, name, &status) == 0)
        type = status.filetype;
    if (type == __WASI_FILETYPE_DIRECTORY)
        return ENTRY_FOLDER;
    return type == __WASI_FILETYPE_REGULAR_FILE ? ENTRY_FILE : ENTRY_OTHER;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const struct entry *)a)->name.at, ((const struct entry *)b)->name.at);
}

int listing_read(struct listing *listing, int dir) {
    listing->entries.count = 0;
    int error = read_records(&listing->records, dir);
    if (error)
        return error;
    char *at = listing->records.data, *end = at + listing->records.length;
    __wasi_dirent_t header;
    for (size_t size; (size = take_record(at, end, &header)); at += size) {
        /* This lands on the next record's cookie, which is needed no more. */
        at[size] = '\0';
        const char *name = at + sizeof header;
        if (*name != '.' || (name[1] && (name[1] != '.' || name[2])))
            LIST_ADD(&call_arena, &listing->entries,
                     {{name, at + size}, kind_of(dir, name, header.d_type)});
    }
    qsort(listing->entries.at, listing->entries.count, sizeof(struct entry), compare_entries);
    return 0;
}
