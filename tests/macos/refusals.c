/* A mock of Seatbelt, for hutch-init. It confines no guest.
 *
 * Entering a profile writes it to ../profile.sb, from this program. Until the next exec, the calls
 * that the self-check makes are then refused, all but the one that ../leak names. A limit that
 * nothing uses carries the profile's marker, since children inherit it. */
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "macos/kernel.h"

#define MARKER_START "hutch.marker."

static bool is_confined;
static char leak[64];

static rlim_t number_of(const char *marker) {
    return strtoull(marker + strlen(MARKER_START), NULL, 16) >> 4 | 1ULL << 60;
}

const char *kernel_enter_profile(const char *profile) {
    SCRATCH_ARENA(arena);
    char program[PATH_MAX];
    const char *marker = strstr(profile, MARKER_START);
    if (!marker || !kernel_own_program(program))
        return "no marker";
    const char *install = path_parent(&arena, path_parent(&arena, program));
    file_read_small(AT_FDCWD, path_join(&arena, install, "leak"), leak, sizeof leak);
    SCOPED(drop_fd) int copy = open(path_join(&arena, install, "profile.sb"), O_WRONLY | O_TRUNC);
    if (copy >= 0)
        file_write_all(copy, profile, strlen(profile));
    if (text_equal(leak, "profile"))
        return "unbound variable";
    is_confined = !text_equal(leak, "all");
    rlim_t number = number_of(marker);
    return text_equal(leak, "marker") || !setrlimit(RLIMIT_RTTIME, &(struct rlimit){number, number})
               ? NULL
               : "no limit";
}

bool kernel_allows_service(pid_t pid, const char *name) {
    struct rlimit limit;
    return !prlimit(pid, RLIMIT_RTTIME, NULL, &limit) &&
           (limit.rlim_max == RLIM_INFINITY || limit.rlim_max == number_of(name)) &&
           kernel_measure(pid, &(struct usage){0});
}

static bool refuses(const char *call, const char *path) {
    const char *name = path ? path_name(path) : "";
    char what[PATH_MAX];
    snprintf(what, sizeof what, "%s %s", call, name);
    errno = EPERM;
    return is_confined && text_equal(name, "free") == text_equal(what, leak);
}

bool kernel_shows_environment(__attribute__((unused)) pid_t pid) {
    return !refuses("inspect", "process");
}

/* The linker's --wrap leads here. */
#define MOCK(name, parameters, arguments, ...)                                                     \
    int real_##name parameters __asm__("__real_" #name);                                           \
    int mock_##name parameters __asm__("__wrap_" #name);                                           \
    int mock_##name parameters {                                                                   \
        return refuses(__VA_ARGS__) ? -1 : real_##name arguments;                                  \
    }

MOCK(openat, (int dir, const char *path, int flags, mode_t mode), (dir, path, flags, mode),
     flags &O_WRONLY ? "write" : "read", path)
MOCK(chmod, (const char *path, mode_t mode), (path, mode), "chmod", path)
MOCK(link, (const char *from, const char *to), (from, to), "link", from)
MOCK(rename, (const char *from, const char *to), (from, to), "rename", from)
MOCK(connect, (int fd, const void *address, socklen_t size), (fd, address, size), "connect",
     "loopback")
MOCK(kill, (pid_t pid, int number), (pid, number), "signal", "process")
MOCK(fork, (void), (), "fork", "process")
