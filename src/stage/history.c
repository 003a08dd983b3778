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
    for (const char *end; *new; new = end + (*end != '\0')) {
        end = strchrnul(new, '\n');
        const char *line = arena_slice(summary->arena, new, (size_t)(end - new));
        const char *known = strstr(old, line);
        if (known)
            old = known + strlen(line);
        else
            add_commit(summary, line);
    }
}

static void add_ref(struct summary *summary, const struct change *change, const char *name) {
    const char *old = text_at(summary, summary->store->work, change->path, change->old_mode);
    const char *new = text_at(summary, summary->store->layer, change->path, change->new_mode);
    LIST_ADD(summary->arena, &summary->refs,
             (hutch_value_change){name, first_line(summary->arena, old),
                                  first_line(summary->arena, new)});
}

static void add_settings(struct summary *summary, const struct change *change) {
    struct arena *arena = summary->arena;
    struct git_config old = repository_config(arena, summary->store->work, change->path), new = {0};
    if (change->new_mode)
        new = repository_config(arena, summary->store->layer, change->path);
    FOR_EACH (entry, old.entries)
        if (!git_config_holds(&new, entry))
            LIST_ADD(arena, &summary->settings, (hutch_value_change){entry->name, entry->value});
    FOR_EACH (entry, new.entries)
        if (!git_config_holds(&old, entry))
            LIST_ADD(arena, &summary->settings,
                     (hutch_value_change){entry->name, .after = entry->value});
}

hutch_repository_changes history_sum_up(const struct store *store, struct arena *arena,
                                        const char *git_dir, const struct change *changes,
                                        size_t count) {
    struct summary summary = {store, arena};
    size_t files = 0;
    for (const struct change *change = changes; change < changes + count; change++) {
        if (S_ISDIR(change->new_mode ? change->new_mode : change->old_mode))
            continue;
        files++;
        const char *name = path_below(git_dir, change->path);
        if (text_starts(name, "logs/") || strstr(name, "/logs/"))
            add_log(&summary, change);
        else if (text_starts(name, "refs/") || text_equal(name, "HEAD"))
            add_ref(&summary, change, name);
        else if (text_equal(path_name(name), "config") ||
                 text_equal(path_name(name), "config.worktree"))
            add_settings(&summary, change);
    }
    return (hutch_repository_changes){git_dir,
                                      files,
                                      summary.commits.at,
                                      summary.commits.count,
                                      summary.refs.at,
                                      summary.refs.count,
                                      summary.settings.at,
                                      summary.settings.count};
}
