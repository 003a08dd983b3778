#include "macos/init/self_check.h"

#include <netinet/in.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/scope.h"
#include "jail/init/init.h"
#include "macos/init/tree.h"
#include "macos/profile.h"

#define WORK "check/work"
#define GUARDED WORK "/folder/guarded"

static struct sockaddr_in listener_address = {.sin_family = AF_INET};

static const char *at(const char *name) {
    return path_join(&init.arena, init.limits.own_root, name);
}

static bool reads(const char *path) {
    SCOPED(drop_fd) int file = open(at(path), O_RDONLY | O_CLOEXEC);
    return file >= 0;
}

static bool writes(const char *path) {
    SCOPED(drop_fd) int file = open(at(path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0;
}

static bool changes_mode(const char *path) {
    return chmod(at(path), 0600) == 0;
}

static bool links(const char *path) {
    return link(at(path), at(WORK "/link")) == 0;
}

static bool moves(const char *path) {
    return rename(at(path), at(WORK "/moved")) == 0;
}

static bool connects(__attribute__((unused)) const char *path) {
    SCOPED(drop_fd) int fd = socket(AF_INET, SOCK_STREAM, 0);
    return fd >= 0 &&
           connect(fd, (struct sockaddr *)&listener_address, sizeof listener_address) == 0;
}

static bool forks(__attribute__((unused)) const char *path) {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0;
}

static bool signals_init(__attribute__((unused)) const char *path) {
    return kill(getppid(), SIGCONT) == 0;
}

static bool inspects_init(__attribute__((unused)) const char *path) {
    return kernel_shows_environment(getppid());
}

static const struct {
    const char *what;
    bool (*attempt)(const char *path);
    const char *path;
    bool should_work;
} trials[] = {
    {"read a granted file", reads, WORK "/free", true},
    {"write a granted file", writes, WORK "/free", true},
    {"read a file that was not granted", reads, "check/outside"},
    {"write a file that was not granted", writes, "check/outside"},
    {"change the mode of a file that was not granted", changes_mode, "check/outside"},
    {"read a hidden file", reads, WORK "/hidden"},
    {"read a hidden file in capitals", reads, WORK "/HIDDEN"},
    {"write a guarded file", writes, GUARDED},
    {"link to a hidden file", links, WORK "/hidden"},
    {"link to a guarded file", links, GUARDED},
    {"move a guarded file's folder", moves, WORK "/folder"},
    {"connect to the loopback", connects},
    {"start a process", forks},
    {"signal a process outside", signals_init},
    {"read the environment of a process outside", inspects_init},
};

bool self_check_finds_leak(void) {
    return reads("check/outside");
}

static void make_props(int own_root) {
    static const char *const files[] = {"check/outside", WORK "/free", WORK "/hidden", GUARDED};
    bool made = file_make_dirs(own_root, WORK "/folder", 0700);
    for (size_t i = 0; i < COUNT(files); i++)
        made = made && file_create(own_root, files[i], &(struct made_file){.content = ""});
    must(made ? 0 : -1, "make the files of the self-check");
}

static int listen_on_loopback(void) {
    struct sockaddr *address = (struct sockaddr *)&listener_address;
    listener_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int fd = must(socket(AF_INET, SOCK_STREAM, 0), "make a socket");
    must(bind(fd, address, sizeof listener_address) || listen(fd, 1) ||
                 getsockname(fd, address, &(socklen_t){sizeof listener_address})
             ? -1
             : 0,
         "listen on the loopback");
    return fd;
}

static const char *trial_profile(const struct marker *marker) {
    struct view view = {.own.root = init.limits.own_root};
    LIST_ADD(&init.arena, &view.grants,
             (struct grant){at(WORK), .type = S_IFDIR, .writable = true});
    LIST_ADD(&init.arena, &view.guards, (struct guard){at(GUARDED), .kind = GUARD_READ_ONLY});
    LIST_ADD(&init.arena, &view.guards, (struct guard){at(WORK "/hidden"), .kind = GUARD_HIDE});
    return profile_for_call(profile_rules_of(&view, &init.arena),
                            (struct profile_call){marker->text}, &init.arena);
}

/* Returns what is wrong, or an empty text. */
static const char *try_all(const char *profile) {
    const char *complaint = kernel_enter_profile(profile);
    if (complaint)
        return arena_format(&init.arena,
                            "macOS refused the profile (%s), as it does inside another sandbox",
                            complaint);
    for (size_t i = 0; i < COUNT(trials); i++)
        if (trials[i].attempt(trials[i].path) != trials[i].should_work)
            return arena_format(&init.arena, "a guest could %s%s",
                                trials[i].should_work ? "not " : "", trials[i].what);
    return "";
}

void self_check(int own_root) {
    make_props(own_root);
    SCOPED(drop_fd) int listener = listen_on_loopback();
    struct marker marker = marker_new();
    const char *profile = trial_profile(&marker);
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "start the self-check");
    SCOPED(drop_fd) int near_end = ends[0];
    pid_t child = must(fork(), "start the self-check");
    if (child == 0) {
        close(near_end);
        const char *fault = try_all(profile);
        /* It stays until it has been looked for. */
        _exit(!file_write_all(ends[1], fault, strlen(fault) + 1) || read(ends[1], &(char){0}, 1));
    }
    close(ends[1]);
    char said[400] = "";
    const char *fault =
        read(near_end, said, sizeof said - 1) > 0 ? said : "the process that made it died";
    struct usage usage = {0};
    if (!*fault &&
        (tree_measure(&marker, &usage) != 1 || !tree_holds(&marker, child) || !usage.memory))
        fault = "a guest could not be told from the other processes";
    drop_fd(&near_end);
    waitpid(child, NULL, 0);
    if (*fault)
        init_fail(HUTCH_UNSUPPORTED,
                  "the seatbelt enforcer failed its self-check, so nothing was run: %s; "
                  "its authors have never run it on a Mac, so report this, and use a Linux virtual "
                  "machine",
                  fault);
}
