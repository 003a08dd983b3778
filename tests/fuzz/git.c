/* Git's files, which guests write: a config, an index, and a pointer such as .git. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/path.h"
#include "fuzz.h"
#include "git/index.h"
#include "git/keys.h"
#include "git/layout.h"

static struct git_config config_of(struct reader bytes, struct arena *arena) {
    struct git_config config = {0};
    SCOPED(drop_fd) int file = file_of(bytes);
    SCOPED(buffer_free) struct buffer text = {0};
    git_config_read_one(arena, &config, file, &text);
    return config;
}

/* Runs the real git, with `input` as its stdin and its index. Returns whether it succeeded. */
static bool ask_git(char *const *argv, struct reader input, struct buffer *answer) {
    static char *const env[] = {"GIT_DIR=repository", "GIT_INDEX_FILE=/proc/self/fd/0", NULL};
    if (access("repository", F_OK) < 0) {
        REQUIRE(file_make_dirs(AT_FDCWD, "repository/objects", 0755));
        REQUIRE(mkdir("repository/refs", 0755) == 0);
        write_file("repository/HEAD", (struct reader){"ref: refs/heads/a\n", 18});
    }
    SCOPED(drop_fd) int file = file_of(input), output = file_of((struct reader){""});
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t git;
    int status;
    REQUIRE(!posix_spawn(&git, "/usr/bin/git", &actions, NULL, argv, env));
    posix_spawn_file_actions_destroy(&actions);
    while (waitpid(git, &status, 0) < 0)
        REQUIRE(errno == EINTR);
    answer->limit = 1 << 24;
    return !status && lseek(output, 0, SEEK_SET) == 0 && file_read_all(output, answer);
}

/* Before version 2.45, git turns the blanks within a value into spaces. */
static bool is_same_value(const char *ours, const char *gits) {
    for (; *ours && (*ours == *gits || (*gits == ' ' && strchr("\t\r", *ours))); ours++)
        gits++;
    return *ours == *gits;
}

/* A guest's config is saved as it is, so git must read in it just what Hutch judged. */
static void compare_config_with_git(const struct git_config *config, struct reader bytes) {
    SCOPED(buffer_free) struct buffer answer = {0};
    REQUIRE(ask_git((char *[]){"git", "config", "--file=-", "--no-includes", "-lz", NULL}, bytes,
                    &answer));
    struct reader listed = bytes_of(&answer);
    FOR_EACH (entry, config->entries) {
        const char *name = reader_text(&listed), *end = strchrnul(name, '\n');
        REQUIRE(same_bytes((struct reader){name, (size_t)(end - name)},
                           (struct reader){entry->name, strlen(entry->name)}));
        REQUIRE(is_same_value(entry->value, *end ? end + 1 : "true"));
    }
    REQUIRE(!listed.left);
}

static void compare_links_with_git(const text_list *links, struct reader index) {
    SCOPED(buffer_free) struct buffer answer = {0};
    if (!ask_git((char *[]){"git", "ls-files", "--stage", "-z", NULL}, index, &answer))
        return;
    for (struct reader listed = bytes_of(&answer); listed.left;) {
        const char *line = reader_text(&listed);
        REQUIRE((strtoul(line, NULL, 8) & S_IFMT) != (S_IFDIR | S_IFLNK) ||
                list_has(links, strchr(line, '\t') + 1));
    }
}

static void check_config(struct reader bytes, struct arena *arena) {
    struct git_config config = config_of(bytes, arena), empty = {0};
    bool is_harmless = true;
    FOR_EACH (entry, config.entries) {
        is_harmless &= git_entry_is_harmless(entry);
        git_entry_is_layout(entry);
        git_status_hook_of(arena, entry);
    }
    REQUIRE(is_harmless == !git_risky_change(&empty, &config));
    REQUIRE(is_harmless == !git_risky_change(&config, &empty));
    if (config.malformed)
        return;
    compare_config_with_git(&config, bytes);
    SCOPED(buffer_free) struct buffer written = {.limit = GIT_CONFIG_MAX_SIZE};
    git_config_write(&config, &written);
    if (written.failed)
        return;
    struct git_config again = config_of(bytes_of(&written), arena);
    REQUIRE(!again.malformed && again.entries.count == config.entries.count);
    for (size_t i = 0; i < config.entries.count; i++)
        REQUIRE(text_equal(again.entries.at[i].name, config.entries.at[i].name) &&
                text_equal(again.entries.at[i].value, config.entries.at[i].value));
    REQUIRE(!git_risky_change(&config, &again));
}

static void check_includes(struct reader bytes, struct arena *arena) {
    write_file("config", bytes);
    struct git_config config = {.home = SCRATCH};
    git_config_read(arena, &config, SCRATCH "/config");
    git_config_get(arena, &config, "user.name", SCRATCH "/.git");
    REQUIRE(config.files.count >= 1);
}

static void check_indexes(struct reader one, struct reader other, struct arena *arena) {
    SCOPED(drop_fd) int first = file_of(one);
    SCOPED(drop_fd) int second = file_of(other);
    text_list links = {0}, paths = {0};
    if (git_index_read_links(arena, first, &links))
        compare_links_with_git(&links, one);
    git_index_read_paths(arena, first, &paths);
    FOR_EACH (link, links) {
        REQUIRE(list_has(&paths, *link));
        REQUIRE(path_below("/tree", path_tidy(arena, path_join(arena, "/tree", *link))));
    }
    SCOPED(buffer_free) struct buffer entries = {.limit = 1 << 24}, other_entries = entries;
    bool differ = git_indexes_differ(first, second);
    if (git_index_put_entries(first, &entries) && git_index_put_entries(second, &other_entries))
        REQUIRE(differ == !same_bytes(bytes_of(&entries), bytes_of(&other_entries)));
}

static void check_pointer(struct reader bytes, struct arena *arena) {
    const char *path = git_pointer_parse(arena, arena_slice(arena, bytes.at, bytes.left),
                                         bytes.left, GIT_DIR_PREFIX);
    const char *end = path ? git_path_follow(arena, "/work/tree", path) : NULL;
    if (!end)
        return;
    REQUIRE(text_equal(end, path_tidy(arena, end)));
    git_path_within_repository(end + 1);
}

void fuzz_one(struct reader *input, struct arena *arena) {
    uint8_t kind = next_byte(input);
    struct reader bytes = next_part(input, arena);
    if (kind == 'c')
        check_config(bytes, arena);
    else if (kind == 'n')
        check_includes(bytes, arena);
    else if (kind == 'i')
        check_indexes(bytes, next_part(input, arena), arena);
    else
        check_pointer(bytes, arena);
}
