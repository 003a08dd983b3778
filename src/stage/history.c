#include "stage/history.h"

#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "git/keys.h"
#include "stage/repositories.h"

enum { MAX_FILE_SIZE = 16 << 20, MAX_ITEMS = 1000 };

struct summary {
    const struct store *store;
    struct arena *arena;
    const char *git_dir;
    const struct change *changes;
    size_t count;
    const char *packed[2]; /* The packed refs, before and after. */
    text_list asked;
    LIST(hutch_commit) commits;
    LIST(hutch_value_change) refs, settings;
};

static const char *text_at(const struct summary *summary, int root, const char *path, mode_t mode) {
    SCOPED(buffer_free) struct buffer bytes = {.limit = MAX_FILE_SIZE};
    return mode && tree_read(root, path, &bytes) ? arena_text(summary->arena, bytes.data) : "";
}

static const char *first_line(struct arena *arena, const char *text) {
    return *text ? arena_slice(arena, text, strcspn(text, "\r\n")) : NULL;
}

static bool makes_commit(const char *action) {
    static const char *const starts[] = {
        "commit",           "cherry-pick",     "revert",          "am:",
        "rebase (pick)",    "rebase (reword)", "rebase (squash)", "rebase (fixup)",
        "rebase (continue)"};
    for (size_t i = 0; i < COUNT(starts); i++)
        if (text_starts(action, starts[i]))
            return true;
    return strstr(action, ": Merge made by") != NULL;
}

/* A line of a reflog is: old id, new id, person and time, a tab, an action, a colon, a subject. */
static void add_commit(struct summary *summary, const char *line) {
    const char *id = strchr(line, ' '), *action = strchr(line, '\t');
    const char *subject = action ? strstr(action, ": ") : NULL;
    if (!id || !subject || !makes_commit(action + 1) || summary->commits.count == MAX_ITEMS)
        return;
    id = arena_slice(summary->arena, id + 1, strspn(id + 1, "0123456789abcdef"));
    FOR_EACH (commit, summary->commits)
        if (text_equal(commit->id, id))
            return;
    LIST_ADD(summary->arena, &summary->commits, (hutch_commit){id, subject + strlen(": ")});
}

static void add_log(struct summary *summary, const struct change *change) {
    const char *old = text_at(summary, summary->store->work, change->path, change->old_mode);
    const char *new = text_at(summary, summary->store->layer, change->path, change->new_mode);
    size_t misses = 0; /* Each searches all that is left of the old log. */
    for (const char *end; *new; new = end + (*end != '\0')) {
        end = strchrnul(new, '\n');
        const char *line = arena_slice(summary->arena, new, (size_t)(end - new));
        const char *known = misses < MAX_ITEMS ? strstr(old, line) : NULL;
        misses += !known;
        if (known)
            old = known + strlen(line);
        else
            add_commit(summary, line);
    }
}

/* A file of the repository, as it is or as it will be. */
static const char *file_of(const struct summary *summary, const char *name, bool is_after) {
    const char *path = path_join(summary->arena, summary->git_dir, name);
    const struct change *change =
        is_after ? find_by_path(summary->changes, summary->count, sizeof *change, path) : NULL;
    return change ? text_at(summary, summary->store->layer, path, change->new_mode)
                  : text_at(summary, summary->store->work, path, S_IFREG);
}

/* A ref's own file wins over its line of packed-refs, which is an id, a space and its name. */
static const char *value_of(const struct summary *summary, const char *name, bool is_after) {
    const char *loose = first_line(summary->arena, file_of(summary, name, is_after));
    const char *packed = summary->packed[is_after];
    const char *end = loose ? NULL : strstr(packed, arena_format(summary->arena, " %s\n", name));
    if (!end)
        return loose;
    const char *start = memrchr(packed, '\n', (size_t)(end - packed));
    start = start ? start + 1 : packed;
    return arena_slice(summary->arena, start, (size_t)(end - start));
}

static void add_ref(struct summary *summary, const char *name) {
    if (summary->asked.count == MAX_ITEMS || list_has(&summary->asked, name))
        return;
    LIST_ADD(summary->arena, &summary->asked, name);
    hutch_value_change ref = {name, value_of(summary, name, false), value_of(summary, name, true)};
    if (ref.before && ref.after ? !text_equal(ref.before, ref.after) : ref.before != ref.after)
        LIST_ADD(summary->arena, &summary->refs, ref);
}

/* Adds the refs of the lines that only `lines` has. Git keeps both sorted. */
static void add_packed_refs(struct summary *summary, const char *lines, const char *others) {
    size_t misses = 0;
    for (const char *end; *lines && misses < MAX_ITEMS; lines = end + (*end != '\0')) {
        end = strchrnul(lines, '\n');
        const char *line = arena_slice(summary->arena, lines, (size_t)(end - lines));
        const char *name = strstr(line, " refs/");
        if (!name)
            continue;
        const char *known = strstr(others, line);
        misses += !known;
        if (known)
            others = known;
        else
            add_ref(summary, name + 1);
    }
}

static void add_settings(struct summary *summary, const struct change *change) {
    struct arena *arena = summary->arena;
    struct git_config old = repository_config(arena, summary->store->work, change->path), new = {0};
    if (change->new_mode)
        new = repository_config(arena, summary->store->layer, change->path);
    git_entry_set before = git_entry_set_of(arena, &old), after = git_entry_set_of(arena, &new);
    FOR_EACH (entry, old.entries)
        if (!git_entry_set_has(&after, entry))
            LIST_ADD(arena, &summary->settings, (hutch_value_change){entry->name, entry->value});
    FOR_EACH (entry, new.entries)
        if (!git_entry_set_has(&before, entry))
            LIST_ADD(arena, &summary->settings,
                     (hutch_value_change){entry->name, .after = entry->value});
}

hutch_repository_changes history_sum_up(const struct store *store, struct arena *arena,
                                        const char *git_dir, const struct change *changes,
                                        size_t count) {
    struct summary summary = {store, arena, git_dir, changes, count};
    summary.packed[false] = file_of(&summary, "packed-refs", false);
    summary.packed[true] = file_of(&summary, "packed-refs", true);
    size_t files = 0;
    for (const struct change *change = changes; change < changes + count; change++) {
        if (S_ISDIR(change->new_mode ? change->new_mode : change->old_mode))
            continue;
        files++;
        const char *name = path_below(git_dir, change->path);
        if (text_starts(name, "logs/") || strstr(name, "/logs/"))
            add_log(&summary, change);
        else if (text_starts(name, "refs/") || text_equal(name, "HEAD"))
            add_ref(&summary, name);
        else if (text_equal(path_name(name), "config") ||
                 text_equal(path_name(name), "config.worktree"))
            add_settings(&summary, change);
    }
    add_packed_refs(&summary, summary.packed[true], summary.packed[false]);
    add_packed_refs(&summary, summary.packed[false], summary.packed[true]);
    return (hutch_repository_changes){git_dir,
                                      files,
                                      summary.commits.at,
                                      summary.commits.count,
                                      summary.refs.at,
                                      summary.refs.count,
                                      summary.settings.at,
                                      summary.settings.count};
}
