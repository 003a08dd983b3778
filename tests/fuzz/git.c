/* Git's files, which guests write: a config, an index, and a pointer such as .git. */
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

/* Git reads what Hutch writes, so that must say just what Hutch judged. */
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
    git_index_read_links(arena, first, &links);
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
