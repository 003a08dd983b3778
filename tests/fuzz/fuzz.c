#include "fuzz.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <yyjson.h>

#include "base/file.h"

#define DIVIDER "|~|"

/* Takes the place of the product's, whose shared blocks hide an overrun from ASan. */
void *arena_take(struct arena *arena, size_t size) {
    struct block {
        void *older;
        _Alignas(max_align_t) char bytes[];
    } *block = malloc(sizeof *block + size);
    REQUIRE(block);
    block->older = arena->blocks;
    *arena = (struct arena){.blocks = (struct arena_block *)block, .failed = arena->failed};
    return block->bytes;
}

void fuzz_fail(const char *file, int line, const char *property) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

uint8_t next_byte(struct reader *input) {
    uint8_t byte;
    reader_take(input, &byte, 1);
    return byte;
}

struct reader next_part(struct reader *input, struct arena *arena) {
    const char *end = memmem(input->at, input->left, DIVIDER, strlen(DIVIDER));
    size_t size = end ? (size_t)(end - input->at) : input->left;
    struct reader part = {memcpy(arena_take(arena, size), input->at, size), size};
    size += end ? strlen(DIVIDER) : 0;
    *input = (struct reader){input->at + size, input->left - size};
    return part;
}

const char *next_text(struct reader *input, struct arena *arena) {
    struct reader part = next_part(input, arena);
    return arena_slice(arena, part.at, strnlen(part.at, part.left));
}

int file_of(struct reader bytes) {
    int file = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(file_write_all(file, bytes.at, bytes.left) && lseek(file, 0, SEEK_SET) == 0);
    return file;
}

void write_file(const char *path, struct reader bytes) {
    SCOPED(drop_fd) int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    REQUIRE(file >= 0 && file_write_all(file, bytes.at, bytes.left));
}

struct reader bytes_of(const struct buffer *buffer) {
    return (struct reader){buffer->data ? buffer->data : "", buffer->length};
}

bool same_bytes(struct reader a, struct reader b) {
    return a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

unsigned count_descriptors(void) {
    struct pollfd all[256];
    for (size_t i = 0; i < COUNT(all); i++)
        all[i] = (struct pollfd){.fd = (int)i};
    REQUIRE(poll(all, COUNT(all), 0) >= 0);
    unsigned count = 0;
    for (size_t i = 0; i < COUNT(all); i++)
        count += !(all[i].revents & POLLNVAL);
    return count;
}

bool succeeded(hutch_status status, const hutch_error *err) {
    if (status == HUTCH_OK)
        return true;
    REQUIRE(err->kind == status && *err->message);
    for (const char *at = err->message; *at; at++)
        REQUIRE((unsigned char)*at >= ' ' && *at != '\x7f');
    return false;
}

bool is_json(const char *text, size_t size) {
    yyjson_doc *document = yyjson_read(text, size, YYJSON_READ_NUMBER_AS_RAW);
    bool is_valid = document;
    yyjson_doc_free(document);
    return is_valid;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static bool has_begun;
    if (!has_begun) {
        REQUIRE(geteuid() != 0 && chdir(SCRATCH) == 0 && "started by run.py");
        signal(SIGPIPE, SIG_IGN);
        has_begun = true;
    }
    SCOPED(arena_free) struct arena arena = {0};
    fuzz_one(&(struct reader){(const char *)data, size}, &arena);
    return 0;
}
