/* Steps that shape a work dir and a stage's layer, damage the stage's records, and run its
 * commands. A step is a letter with a path, and then a part with the content. */
#include <fcntl.h>

#include "base/path.h"
#include "fuzz.h"
#include "layer/scan.h"
#include "layer/session.h"
#include "survey/survey.h"

#define WORK_DIR SCRATCH "/outside/work"
#define STAGE SCRATCH "/home/.local/share/hutch/stages/s"
#define LARGE {.limit = 1 << 26}

struct trial {
    struct arena *arena;
    struct store session; /* Open while the guest writes. */
    int work;
    bool has_begun;
    bool is_plain; /* No record is damaged, and the host has not written since the guest began. */
};

/* Opens the folder that holds `path`, which is made if need be. */
static int open_parent(int root, const char *path, struct arena *arena) {
    const char *parent = path_parent(arena, path);
    if (*parent && !tree_type(root, parent)) {
        SCOPED(drop_fd) int above = open_parent(root, parent, arena);
        mkdirat(above, path_name(parent), 0755);
    }
    return tree_open_parent(root, path);
}

static void shape(int root, char kind, const char *path, struct reader content,
                  struct arena *arena) {
    SCOPED(drop_fd) int folder = open_parent(root, path, arena);
    const char *name = path_name(path), *text = arena_slice(arena, content.at, content.left);
    if (kind == 'm' && !S_ISLNK(tree_type(folder, name)) && !S_ISCHR(tree_type(folder, name)))
        fchmodat(folder, name, (mode_t)strtoul(text, NULL, 8) & 0777, 0);
    if (kind == 'm' || !tree_remove(folder, name))
        return;
    if (kind == 'd' || kind == 'o')
        mkdirat(folder, name, 0755);
    else if (kind == 'l')
        symlinkat(text, folder, name);
    else if (kind == 'w')
        mknodat(folder, name, S_IFCHR, 0);
    SCOPED(drop_fd) int file = kind == 'f' ? openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0644) : -1;
    if (file >= 0)
        file_write_all(file, content.at, content.left);
}

static void write_as_guest(struct trial *trial, char kind, const char *path,
                           struct reader content) {
    hutch_error err;
    struct view view = {.work_dir = WORK_DIR, .stage = STAGE};
    if (trial->session.folder < 0 &&
        !succeeded(layer_begin_session(&trial->session, &view, &err), &err))
        return;
    trial->has_begun = true;
    shape(trial->session.layer, kind, path, content, trial->arena);
    if (kind == 'o')
        layer_set_opaque(&trial->session, path, true);
}

/* Describes the tree that an overlay of `layer` on `work` shows. Either may be -1. */
static void describe(int layer, int work, const char *path, struct buffer *into) {
    SCRATCH_ARENA(arena);
    mode_t staged = layer < 0 ? 0 : tree_type(layer, path);
    struct fingerprint print = {0};
    tree_fingerprint(staged ? layer : work, path, path_is_git_index(path), &print);
    /* An undo keeps git's objects, which the host's later commits may need. */
    if (!print.mode || S_ISCHR(print.mode) || text_equal(path_name(path), "objects"))
        return;
    buffer_put_text(into, path);
    buffer_put(into, &print, *path ? sizeof print : 0);
    if (!S_ISDIR(print.mode))
        return;
    if (staged && layer_is_opaque(&(struct store){.layer = layer}, path))
        work = -1;
    text_list names = {0};
    tree_list(&arena, layer, path, &names);
    tree_list(&arena, work, path, &names);
    sort_paths(&names);
    FOR_EACH (name, names)
        if (name == names.at || !text_equal(name[-1], *name))
            describe(layer, work, path_join(&arena, path, *name), into);
}

static bool shows(int layer, int work, const struct buffer *expected) {
    SCOPED(buffer_free) struct buffer now = LARGE;
    describe(layer, work, "", &now);
    return same_bytes(bytes_of(&now), bytes_of(expected));
}

/* An apply gives the host what guests saw, and an undo gives back what it had. */
static void check_round_trip(const struct trial *trial) {
    SCOPED(drop_fd) int layer = open(STAGE "/" STAGE_LAYER, O_RDONLY | O_DIRECTORY);
    SCOPED(buffer_free) struct buffer before = LARGE, staged = LARGE;
    describe(-1, trial->work, "", &before);
    describe(layer, trial->work, "", &staged);
    hutch_stage_request request = {"s", .force = true};
    hutch_error err;
    size_t count;
    if (!succeeded(hutch_stage_apply(&request, &count, &err), &err)) {
        REQUIRE(!trial->is_plain || shows(-1, trial->work, &before));
        return;
    }
    REQUIRE(!trial->is_plain || shows(-1, trial->work, &staged));
    if (!count || !trial->is_plain)
        return;
    REQUIRE(hutch_stage_undo(&request, NULL, &err) == HUTCH_OK);
    REQUIRE(shows(-1, trial->work, &before) && shows(layer, trial->work, &staged));
}

/* The content's first byte is the offset, and the rest goes there; with no rest, it is cut. */
static void damage(const char *path, struct reader content) {
    static const char *const records[] = {"bases", "applied-1/steps", "applying/steps", "format"};
    SCOPED(drop_fd) int stage = open(STAGE, O_PATH);
    SCOPED(drop_fd) int file = tree_open(stage, records[strlen(path) % COUNT(records)], O_WRONLY);
    off_t offset = next_byte(&content);
    if (file >= 0)
        REQUIRE((content.left ? pwrite(file, content.at, content.left, offset)
                              : ftruncate(file, offset)) >= 0);
}

static void check_change(__attribute__((unused)) void *context, const hutch_change *change) {
    REQUIRE(*change->path && *change->path != '/' && (change->old_mode || change->new_mode));
    REQUIRE(!change->patch_size || change->patch[change->patch_size - 1] == '\n');
}

static void check_repository(__attribute__((unused)) void *context,
                             const hutch_repository_changes *changes) {
    REQUIRE(text_equal(path_name(changes->path), ".git"));
}

static void command(struct trial *trial, char kind, const char *path, struct reader content) {
    hutch_stage_request request = {"s", (const char *[]){*path ? path : NULL, NULL},
                                   .force = content.left};
    hutch_stage_reader reader = {check_change, check_repository};
    hutch_error err;
    layer_end_session(&trial->session);
    trial->session = NO_STORE;
    if (kind == '=')
        check_round_trip(trial);
    else if (kind == '?')
        succeeded(hutch_stage_diff(&request, &reader, &err), &err);
    else if (kind == '+')
        succeeded(hutch_stage_apply(&request, NULL, &err), &err);
    else if (kind == '<')
        succeeded(hutch_stage_undo(&request, NULL, &err), &err);
    else if (kind == '-')
        succeeded(hutch_stage_discard(&request, &err), &err);
    else if (kind == '!')
        damage(path, content);
    else if (kind == '^') /* As if it had been killed. */
        rename(STAGE "/applied-1", STAGE "/" STORE_APPLYING);
    trial->is_plain &= kind != '!' && kind != '^';
}

static void require_outside_untouched(struct arena *arena) {
    SCOPED(buffer_free) struct buffer content = LARGE;
    text_list names = {0};
    REQUIRE(tree_list(arena, AT_FDCWD, "outside", &names) && names.count == 2);
    REQUIRE(tree_read(AT_FDCWD, "outside/kept", &content) && text_equal(content.data, "kept"));
}

void fuzz_one(struct reader *input, struct arena *arena) {
    enum { MAX_STEPS = 32, MAX_PATH = 100 };
    unsigned descriptors = count_descriptors();
    REQUIRE(tree_remove(AT_FDCWD, "outside") && file_make_dirs(AT_FDCWD, WORK_DIR, 0755));
    REQUIRE(tree_remove(AT_FDCWD, "home") && mkdir("home", 0755) == 0);
    write_file("outside/kept", (struct reader){"kept", 4});
    struct trial trial = {arena, NO_STORE, open(WORK_DIR, O_RDONLY), .is_plain = true};
    for (int steps = 0; input->left && steps < MAX_STEPS; steps++) {
        char kind = (char)next_byte(input);
        const char *path =
            path_tidy(arena, arena_format(arena, "%.*s", MAX_PATH, next_text(input, arena))) + 1;
        struct reader content = next_part(input, arena);
        if (*path && kind && strchr("fdlmr", kind)) {
            shape(trial.work, kind, path, content, arena);
            trial.is_plain &= !trial.has_begun;
        } else if (*path && kind && strchr("FDLMWO", kind)) {
            write_as_guest(&trial, (char)(kind - 'A' + 'a'), path, content);
        } else {
            command(&trial, kind, path, content);
        }
    }
    layer_end_session(&trial.session);
    drop_fd(&trial.work);
    require_outside_untouched(arena);
    REQUIRE(count_descriptors() == descriptors);
}
