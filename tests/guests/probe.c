/* A Wasm guest for the tests: does one thing that its arguments name, and prints how that went. */
#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wasi/api.h>

#include "hutch_guest.h"

static bool copy_to_stdout(int fd) {
    static char chunk[1 << 16];
    ssize_t got = -1;
    while (fd >= 0 && (got = read(fd, chunk, sizeof chunk)) > 0)
        fwrite(chunk, 1, (size_t)got, stdout);
    return got == 0;
}

static bool write_repeatedly(const char *path, const char *text, long times) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    for (; fd >= 0 && times > 0; times--)
        if (write(fd, text, strlen(text)) < 0)
            return false;
    return fd >= 0;
}

/* Lists a folder twice, the second time from a remembered place in its middle. */
static bool list(const char *path) {
    DIR *dir = opendir(path);
    if (!dir)
        return false;
    long count = 0, middle = 0, again = 0;
    for (struct dirent *entry; (entry = readdir(dir)); puts(entry->d_name))
        if (++count == 2)
            middle = telldir(dir);
    for (seekdir(dir, middle); readdir(dir);)
        again++;
    errno = EIO;
    return again == count - 2;
}

static bool use_all_memory(void) {
    size_t mebibytes = 0;
    for (size_t page; (page = __builtin_wasm_memory_grow(0, 16)) != (size_t)-1; mebibytes++)
        memset((void *)(page << 16), 1, 1 << 20);
    return printf("%zu\n", mebibytes) > 0;
}

static bool open_without_end(void) {
    int count = 0;
    while (open(".", O_RDONLY) >= 0)
        count++;
    printf("%d\n", count);
    return false;
}

/* Past wasi-libc, which would tidy the path or refuse it. */
static bool open_raw(const char *path) {
    __wasi_fd_t fd;
    errno = __wasi_path_open(3, __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW, path, 0, __WASI_RIGHTS_FD_READ,
                             0, 0, &fd);
    return !errno && copy_to_stdout(fd);
}

static bool act(const char *action, const char *first, const char *second) {
#define WHEN(name, outcome)                                                                        \
    if (strcmp(action, name) == 0)                                                                 \
    return (outcome)
    struct stat info;
    WHEN("cat", copy_to_stdout(*first ? open(first, O_RDONLY) : STDIN_FILENO));
    WHEN("raw", open_raw(first));
    WHEN("write", write_repeatedly(first, second, 1));
    WHEN("fill", write_repeatedly(first, "0123456789", strtol(second, NULL, 10) / 10));
    WHEN("replace", hutch_replace_file(first, second, strlen(second)) == 0);
    WHEN("stat", stat(first, &info) == 0);
    WHEN("touch", utimensat(AT_FDCWD, first, NULL, 0) == 0);
    WHEN("mkdir", mkdir(first, 0777) == 0);
    WHEN("unlink", unlink(first) == 0);
    WHEN("rename", rename(first, second) == 0);
    WHEN("link", link(first, second) == 0);
    WHEN("symlink", symlink(first, second) == 0);
    WHEN("list", list(first));
    WHEN("sleep", puts("asleep") >= 0 && fflush(stdout) == 0 && sleep(100) == 0);
    WHEN("grow", use_all_memory());
    WHEN("hoard", open_without_end());
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    return strcmp(action, "env") == 0;
}

int main(int argc, char **argv) {
    if (argc > 1 && act(argv[1], argc > 2 ? argv[2] : "", argc > 3 ? argv[3] : ""))
        return 0;
    perror("probe");
    return 1;
}
