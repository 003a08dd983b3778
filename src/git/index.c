#include "git/index.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"

/* From git's gitformat-index(5). */
enum {
    HEADER_SIZE = 12,
    MODE_OFFSET = 24,
    STAT_SIZE = 40,
    GITLINK = 0160000,
    HAS_MORE_FLAGS = 0x4000,
    NAME_LENGTH = 0xfff,
    EXTENSION_HEADER_SIZE = 8,
    END_MARK_SIZE = 32,
    HASH_SIZE = 20,
};

enum { MAX_ENTRY_SIZE = PATH_MAX + 128, MAX_LINKS_IN_INDEX = 100000 };

/* An index may be large, so only a part is in memory at a time. */
struct window {
    int file;
    size_t file_size; /* Without the closing hash. */
    size_t start, size;
    unsigned char bytes[32 << 10];
};

struct index {
    struct window *window;
    size_t at;
    uint32_t version;
    uint32_t entries_left;
    struct {
        char hash[HASH_SIZE];
        uint32_t flags;
    } staged;
    size_t name_length;
    char name[PATH_MAX];
};

/* What lies from `offset` on: at least MAX_ENTRY_SIZE bytes, unless the file ends before. */
static struct reader look_at(struct window *window, size_t offset) {
    if (offset >= window->file_size)
        return (struct reader){.at = "", .failed = true};
    size_t left = window->file_size - offset,
           wanted = left < MAX_ENTRY_SIZE ? left : MAX_ENTRY_SIZE;
    if (offset < window->start || offset + wanted > window->start + window->size) {
        ssize_t got = pread(window->file, window->bytes, sizeof window->bytes, (off_t)offset);
        window->start = offset;
        window->size = got < 0 ? 0 : (size_t)got;
    }
    bool is_whole = offset + wanted <= window->start + window->size;
    return (struct reader){(const char *)window->bytes + (offset - window->start),
                           is_whole ? wanted : 0, !is_whole};
}

static uint32_t take_number(struct reader *from, size_t size) {
    unsigned char bytes[sizeof(uint32_t)];
    reader_take(from, bytes, size);
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << CHAR_BIT | bytes[i];
    return number;
}

/* Version 4 says how much of the name before to drop. Two bytes hold any length of a path. */
static size_t take_dropped_length(struct reader *from) {
    size_t first = take_number(from, 1);
    if (first < 0x80)
        return first;
    size_t second = take_number(from, 1);
    return second < 0x80 ? ((first - 0x80 + 1) << 7) + second : SIZE_MAX;
}

/* Leaves the entry's name and what it stages in `index`. Returns its mode, or zero if it is
 * malformed. */
static uint32_t take_entry(struct index *index) {
    struct reader from = look_at(index->window, index->at + MODE_OFFSET);
    size_t available = from.left, kept = 0;
    char skipped[STAT_SIZE];
    uint32_t mode = take_number(&from, sizeof mode);
    reader_take(&from, skipped, STAT_SIZE - MODE_OFFSET - sizeof mode);
    reader_take(&from, index->staged.hash, HASH_SIZE);
    uint32_t flags = take_number(&from, sizeof(uint16_t));
    if (flags & HAS_MORE_FLAGS)
        flags |= take_number(&from, sizeof(uint16_t)) << 16;
    index->staged.flags = flags;
    if (index->version == 4) {
        size_t dropped = take_dropped_length(&from);
        if (dropped > index->name_length)
            return 0;
        kept = index->name_length - dropped;
    }
    const char *rest = reader_text(&from);
    index->name_length = kept + strlen(rest);
    if (from.failed || index->name_length != (flags & NAME_LENGTH))
        return 0;
    memcpy(index->name + kept, rest, index->name_length - kept + 1);
    size_t size = MODE_OFFSET + available - from.left;
    index->at += index->version == 4 ? size : (size + 7) & ~(size_t)7;
    return mode;
}

static bool stays_in_tree(struct arena *arena, const char *path) {
    return *path && *path != '/' && !strstr(arena_format(arena, "/%s/", path), "/../");
}

/* An extension whose name is not in capitals changes what the entries mean. */
static bool has_plain_extensions(struct index *index) {
    size_t end = index->window->file_size;
    while (index->at < end) {
        struct reader from = look_at(index->window, index->at);
        uint32_t name = take_number(&from, sizeof name), size = take_number(&from, sizeof size);
        if (from.failed || !isupper((int)(name >> 24)))
            return false;
        index->at += EXTENSION_HEADER_SIZE + (size_t)size;
    }
    return index->at == end;
}

/* Git looks for the mark that leads to that table at a fixed distance from the end. */
static bool has_table_of_offsets(struct window *window) {
    struct reader mark = look_at(window, window->file_size - END_MARK_SIZE);
    return !mark.failed && memcmp(mark.at, "EOIE", strlen("EOIE")) == 0;
}

static bool read_header(int file, struct index *index) {
    struct window *window = index->window;
    struct stat info;
    if (fstat(file, &info) < 0 || (size_t)info.st_size < HEADER_SIZE + HASH_SIZE)
        return false;
    window->file = file;
    window->file_size = (size_t)info.st_size - HASH_SIZE;
    window->start = window->size = 0;
    struct reader header = look_at(window, 0);
    char signature[4];
    reader_take(&header, signature, sizeof signature);
    index->version = take_number(&header, sizeof(uint32_t));
    index->entries_left = take_number(&header, sizeof(uint32_t));
    index->at = HEADER_SIZE;
    return memcmp(signature, "DIRC", sizeof signature) == 0 && index->version >= 2 &&
           index->version <= 4;
}

bool git_index_put_entries(int file, struct buffer *into) {
    struct window window;
    struct index index = {&window};
    if (!read_header(file, &index))
        return false;
    while (index.entries_left--) {
        uint32_t mode = take_entry(&index);
        if (!mode)
            return false;
        buffer_put(into, &mode, sizeof mode);
        buffer_put(into, &index.staged, sizeof index.staged);
        buffer_put_text(into, index.name);
    }
    return !into->failed && has_plain_extensions(&index);
}

bool git_indexes_differ(int first_file, int second_file) {
    struct window windows[2];
    struct index first = {&windows[0]}, second = {&windows[1]};
    if (!read_header(first_file, &first) || !read_header(second_file, &second))
        return false;
    if (first.entries_left != second.entries_left)
        return true;
    while (first.entries_left--) {
        uint32_t mode = take_entry(&first), other_mode = take_entry(&second);
        if (!mode || !other_mode)
            return false;
        if (mode != other_mode || !text_equal(first.name, second.name) ||
            memcmp(&first.staged, &second.staged, sizeof first.staged) != 0)
            return true;
    }
    return false;
}

void git_index_read_paths(struct arena *arena, int file, text_list *paths) {
    struct window window;
    struct index index = {&window};
    for (bool is_read = read_header(file, &index);
         is_read && index.entries_left-- && take_entry(&index);)
        LIST_ADD(arena, paths, arena_text(arena, index.name));
}

bool git_index_read_links(struct arena *arena, int file, text_list *links) {
    struct window window;
    struct index index = {&window};
    if (!read_header(file, &index))
        return false;
    bool is_complete = true;
    while (index.entries_left--) {
        uint32_t mode = take_entry(&index);
        if (!mode || links->count == MAX_LINKS_IN_INDEX)
            return false;
        if ((mode & S_IFMT) == GITLINK && stays_in_tree(arena, index.name))
            LIST_ADD(arena, links, arena_text(arena, index.name));
        else if ((mode & S_IFMT) == GITLINK)
            is_complete = false;
    }
    return is_complete && !arena->failed && has_plain_extensions(&index) &&
           !has_table_of_offsets(&window);
}
