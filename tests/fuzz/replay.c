/* Stands in for libFuzzer, which gcc lacks: runs a target on the files that are named. */
#include <fcntl.h>

#include "base/file.h"
#include "fuzz.h"

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        SCOPED(drop_fd) int file = open(argv[i], O_RDONLY | O_CLOEXEC);
        SCOPED(buffer_free) struct buffer input = {.limit = 1 << 20};
        REQUIRE(file_read_all(file, &input));
        fprintf(stderr, "Running: %s\n", argv[i]);
        LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.length);
    }
    return 0;
}
