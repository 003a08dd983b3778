#include "walk.h"

#include <errno.h>

#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "call.h"
#include "ignore.h"
#include "listing.h"
#include "source.h"

enum { MAX_DEPTH = 200 };

/* In ripgrep's order: a rule of an earlier kind wins, whichever folder it is from. */
enum { RULES_OF_RIPGREP, RULES_OF_SEARCH_TOOLS, RULES_OF_GIT, RULE_KINDS };
static const char *const rule_files[RULE_KINDS] = {".rgignore", ".ignore", ".gitignore"};

static struct {
    const struct walk *walk;
    bool obeys_rules, has_stopped;
    size_t ignored, skipped[SKIP_REASONS];
    const char *first_skipped[SKIP_REASONS];
    struct buffer shown;
    /* The trail starts at the highest folder whose rules apply, `root_depth` above the root. */
    size_t root_depth;
    struct span names[MAX_DEPTH];
    struct listing listings[MAX_DEPTH];
    struct ignore_rules rules[RULE_KINDS];
} walker;

void walk_count_skipped(enum skip_reason reason, struct span shown) {
    if (!walker.skipped[reason]++)
        walker.first_skipped[reason] = arena_slice(&call_arena, shown.at, span_size(shown));
}

/* Empty if it cannot be read. Valid until the next call. */
static struct span small_file(int dir, const char *path) {
    static struct source source = {.chunk = SNIFFED_BYTES};
    SCOPED(drop_fd) int fd = source_open(dir, path, false);
    int error = fd < 0 ? -fd : source_begin(&source, fd);
    while (!error && !source.ended)
        error = source_slide(&source, 0);
    return error ? span_of_text("") : span_of(&source.text);
}

static struct span file_in(const char *folder, const char *name) {
    return small_file(ROOT_FD, location_from_root(path_join(&call_arena, folder, name)));
}

/* Where the file `name` in `folder` points after `prefix`, or NULL. */
static const char *pointer_in(const char *folder, const char *name, const char *prefix) {
    struct span line = scan_chomp(file_in(folder, name));
    const char *text = arena_slice(&call_arena, line.at, span_size(line));
    return *text && text_starts(text, prefix)
               ? path_join(&call_arena, folder, text + strlen(prefix))
               : NULL;
}

/* In a submodule or a linked worktree, .git is a file that points to the repository. */
static void enter_repository(const char *folder, size_t depth) {
    struct ignore_rules *rules = &walker.rules[RULES_OF_GIT];
    rules->floor = rules->rules.count;
    const char *git = pointer_in(folder, ".git", "gitdir: ");
    git = git ? pointer_in(git, "commondir", "") ?: git : path_join(&call_arena, folder, ".git");
    ignore_push(rules, file_in(git, "info/exclude"), depth);
}

static void load_rules(int dir, const struct listing *listing, size_t depth) {
    /* The order of names puts .git first, so that .gitignore outranks info/exclude. */
    FOR_EACH (entry, listing->entries) {
        if (*entry->name.at != '.')
            continue;
        if (text_equal(entry->name.at, ".git")) {
            struct span shown = span_of(&walker.shown);
            enter_repository(path_join(&call_arena, location_work_dir(),
                                       arena_slice(&call_arena, shown.at, span_size(shown))),
                             depth);
        }
        for (size_t kind = 0; kind < RULE_KINDS; kind++)
            if (text_equal(entry->name.at, rule_files[kind]))
                ignore_push(&walker.rules[kind], small_file(dir, entry->name.at), depth);
    }
}

static bool is_repository(const char *folder) {
    return location_exists(path_join(&call_arena, folder, ".git"));
}

/* Takes the rules from the repository's root down to `root`. The jail may show only a part of a
 * repository, so without one they start at the work dir. */
static void load_rules_above(const char *root) {
    const char *top = root;
    while (top[1] && !is_repository(top))
        top = path_parent(&call_arena, top);
    if (!is_repository(top))
        top = path_below(location_work_dir(), root) ? location_work_dir() : root;
    else if (top != root)
        enter_repository(top, 0);
    char *rest = (char *)arena_text(&call_arena, path_below(top, root));
    while (rest && *rest && walker.root_depth < MAX_DEPTH) {
        const char *name = strsep(&rest, "/");
        for (size_t kind = 0; kind < RULE_KINDS; kind++)
            ignore_push(&walker.rules[kind], file_in(top, rule_files[kind]), walker.root_depth);
        walker.names[walker.root_depth++] = span_of_text(name);
        top = path_join(&call_arena, top, name);
    }
}

static bool is_ignored(struct trail path, bool is_folder) {
    enum ignore_verdict verdict = IGNORE_SILENT;
    for (size_t kind = 0; kind < RULE_KINDS && verdict == IGNORE_SILENT; kind++)
        verdict = ignore_judge(&walker.rules[kind], path, is_folder);
    return verdict == IGNORE_SKIP;
}

static bool is_wanted(const struct entry *entry, size_t depth) {
    if (entry->kind == ENTRY_OTHER ||
        (*entry->name.at == '.' && text_equal(entry->name.at, ".git")))
        return false;
    walker.names[depth] = entry->name;
    bool is_folder = entry->kind == ENTRY_FOLDER;
    struct trail below_root = {walker.names + walker.root_depth, depth + 1 - walker.root_depth};
    if (!selection_admits(&walker.walk->by_glob, below_root, is_folder) ||
        !selection_admits(&walker.walk->by_type, below_root, is_folder))
        return false;
    bool is_skipped = is_ignored((struct trail){walker.names, depth + 1}, is_folder);
    walker.ignored += is_skipped;
    return !is_skipped;
}

static int walk_folder(int parent, const char *name, size_t depth);

static void visit_entries(int dir, const struct listing *listing, size_t depth) {
    size_t folder_length = walker.shown.length;
    FOR_EACH (entry, listing->entries) {
        if (walker.has_stopped)
            break;
        if (!is_wanted(entry, depth))
            continue;
        span_put(&walker.shown, entry->name);
        if (entry->kind == ENTRY_FILE) {
            struct walk_file file = {dir, entry->name.at, span_of(&walker.shown)};
            walker.has_stopped = !walker.walk->visit(&file);
        } else {
            buffer_put(&walker.shown, "/", 1);
            if (walk_folder(dir, entry->name.at, depth + 1))
                walk_count_skipped(SKIPPED_UNREADABLE, span_of(&walker.shown));
        }
        walker.shown.length = folder_length;
    }
}

static int walk_folder(int parent, const char *name, size_t depth) {
    if (depth == MAX_DEPTH)
        return ENAMETOOLONG;
    SCOPED(drop_fd) int dir = source_open(parent, name, true);
    struct listing *listing = &walker.listings[depth];
    int error = dir < 0 ? -dir : listing_read(listing, dir);
    if (error)
        return error;
    size_t counts[RULE_KINDS], floor = walker.rules[RULES_OF_GIT].floor;
    for (size_t kind = 0; kind < RULE_KINDS; kind++)
        counts[kind] = walker.rules[kind].rules.count;
    if (walker.obeys_rules)
        load_rules(dir, listing, depth);
    visit_entries(dir, listing, depth);
    for (size_t kind = 0; kind < RULE_KINDS; kind++)
        ignore_pop_to(&walker.rules[kind], counts[kind]);
    walker.rules[RULES_OF_GIT].floor = floor;
    return 0;
}

void walk_run(const struct walk *walk, const struct location *root) {
    if (root->error)
        location_fail(root, "search", root->error);
    walker.walk = walk;
    walker.obeys_rules = !call_flag("include_ignored");
    walker.shown.limit = INT32_MAX;
    if (!text_equal(root->shown, ".")) {
        span_put(&walker.shown, span_of_text(root->shown));
        buffer_put(&walker.shown, "/", !text_equal(root->shown, "/"));
    }
    if (walker.obeys_rules)
        load_rules_above(root->tidy);
    int error = walk_folder(ROOT_FD, location_from_root(root->path), walker.root_depth);
    if (error || walker.shown.failed)
        location_fail(root, "search", error ?: ENOMEM);
}

void walk_note_skipped(void) {
    if (walker.ignored)
        reply_note("Skipped %zu ignored path%s; set include_ignored to search there too.",
                   walker.ignored, plural(walker.ignored));
    size_t unreadable = walker.skipped[SKIPPED_UNREADABLE], binary = walker.skipped[SKIPPED_BINARY];
    if (unreadable)
        reply_note("Skipped %zu path%s that cannot be read, such as %s.", unreadable,
                   plural(unreadable), walker.first_skipped[SKIPPED_UNREADABLE]);
    if (binary)
        reply_note("Skipped all or part of %zu binary file%s that may match, such as %s; use grep "
                   "-a in bash.",
                   binary, plural(binary), walker.first_skipped[SKIPPED_BINARY]);
    reply_set_number("ignored", walker.ignored);
    reply_set_number("unreadable", unreadable);
}
