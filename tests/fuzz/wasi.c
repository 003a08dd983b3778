/* A guest's memory, and then its calls of the WASI host. A call is its number in the table below,
 * and 16 signed bits for each argument; after WIDE come all 64. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "fuzz.h"
#include "layer/tree.h"
#include "wasm/wasi/host.h"

#define OUTSIDE SCRATCH "/outside"
#define GRANTED OUTSIDE "/granted"
/* The content of the file outside, and the time of that and of its folder. */
static const uint64_t mark = 0x1357a9b2c4d6e8f1;

enum {
    GIVEN_SIZE = 1024,
    MEMORY_SIZE = GIVEN_SIZE + PATH_MAX + 8,
    WIDE = INT16_MAX,
    MARKED_MODE = 0751
};

#define ROW(name, parameters) {parameters, wasi_##name},
static const struct function {
    const char *parameters;
    int (*run)(struct wasi *wasi, const wasmtime_val_raw_t *arguments);
} functions[] = {WASI_FUNCTIONS(ROW) HUTCH_FUNCTIONS(ROW)};

static const char *const marked[] = {OUTSIDE, OUTSIDE "/secret"};

/* A wait that would take time fails instead. */
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-parentheses) */
typeof(ppoll) __wrap_ppoll;
int __wrap_ppoll(struct pollfd *events, nfds_t count, const struct timespec *timeout,
                 __attribute__((unused)) const sigset_t *signals) {
    int ready = poll(events, count, 0);
    errno = ECANCELED;
    return ready || (timeout && !nanoseconds_of(*timeout)) ? ready : -1;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-redundant-parentheses) */

static void lay_out_files(void) {
    REQUIRE(tree_remove(AT_FDCWD, "outside"));
    REQUIRE(file_make_dirs(AT_FDCWD, GRANTED "/dir", 0755));
    write_file(GRANTED "/file", (struct reader){"content", 7});
    write_file(OUTSIDE "/secret", (struct reader){(const char *)&mark, sizeof mark});
    REQUIRE(!symlink("..", GRANTED "/up") && !symlink(OUTSIDE "/secret", GRANTED "/abs"));
    for (size_t i = 0; i < COUNT(marked); i++)
        REQUIRE(!chmod(marked[i], MARKED_MODE) &&
                !utimensat(AT_FDCWD, marked[i],
                           (struct timespec[]){timespec_of(mark), timespec_of(mark)}, 0));
}

static void require_outside_untouched(void) {
    struct stat info;
    for (size_t i = 0; i < COUNT(marked); i++)
        REQUIRE(!lstat(marked[i], &info) && nanoseconds_of(info.st_mtim) == mark &&
                (info.st_mode & ALLPERMS) == MARKED_MODE);
    REQUIRE(info.st_nlink == 1);
}

static void require_descriptors_inside(const struct wasi *wasi, struct arena *arena) {
    for (uint32_t i = 0; i < wasi->descriptor_count; i++) {
        int fd = wasi->descriptors[i].fd;
        const char *path =
            fd < 0 ? NULL : file_read_link(arena, arena_format(arena, "/proc/self/fd/%d", fd));
        REQUIRE(!path || path_below(GRANTED, path) || text_starts(path, "/memfd:"));
    }
}

/* After the given bytes comes "././" and so on, and a name, for paths that are nearly too long. */
static uint8_t *memory_of(struct reader given, struct arena *arena) {
    static char blank[MEMORY_SIZE + 1];
    for (char *end = blank + GIVEN_SIZE; !*end && end < blank + MEMORY_SIZE;)
        end = stpcpy(end, end == blank + MEMORY_SIZE - strlen("link") ? "link" : "./");
    uint8_t *bytes = memcpy(arena_take(arena, MEMORY_SIZE), blank, MEMORY_SIZE);
    memcpy(bytes, given.at, given.left < GIVEN_SIZE ? given.left : GIVEN_SIZE);
    return bytes;
}

static bool holds_mark(const void *bytes, size_t size) {
    return memmem(bytes, size, &mark, sizeof mark);
}

static void call(struct wasi *wasi, struct reader *input, struct arena *arena) {
    const struct function *function = &functions[next_byte(input) % COUNT(functions)];
    size_t count = strlen(function->parameters);
    wasmtime_val_raw_t *arguments = arena_take(arena, count * sizeof *arguments);
    for (size_t i = 0; i < count; i++) {
        int16_t narrow;
        reader_take(input, &narrow, sizeof narrow);
        arguments[i].i64 = narrow == WIDE ? (int64_t)reader_number(input) : narrow;
    }
    int error = function->run(wasi, arguments);
    REQUIRE(error >= 0 && !error == !wasi_errno_of(error));
}

void fuzz_one(struct reader *input, struct arena *arena) {
    static const char *argv[] = {"guest", "é"}, *env[] = {"A=b"},
                      *preopens[] = {"/", GRANTED, "/dir", GRANTED "/dir"};
    unsigned descriptors = count_descriptors();
    bool knows_mark = holds_mark(input->at, input->left);
    lay_out_files();
    struct request request = {.header.runner.built_in = next_byte(input) & 1,
                              .argv = {argv, COUNT(argv)},
                              .env = {env, COUNT(env)},
                              .preopens = {preopens, COUNT(preopens)}};
    struct reader memory = next_part(input, arena), line = {"line\n", 5};
    struct wasi *wasi = wasi_new(&request, (int[]){file_of(line), file_of(line), file_of(line)});
    wasi->size = MEMORY_SIZE;
    wasi->bytes = memory_of(memory, arena);

    struct rlimit before;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, before.rlim_max});
    while (input->left && !input->failed && !wasi->has_exited) {
        call(wasi, input, arena);
        REQUIRE(knows_mark || !holds_mark(wasi->bytes, wasi->size));
    }
    setrlimit(RLIMIT_FSIZE, &before);
    require_descriptors_inside(wasi, arena);
    wasi_free(wasi);
    require_outside_untouched();
    REQUIRE(count_descriptors() == descriptors);
}
