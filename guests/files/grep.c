/* The `grep` tool: the files or lines that match a regular expression. */
#include "base/scope.h"
#include "base/text.h"
#include "call.h"
#include "file_types.h"
#include "matcher.h"
#include "page.h"
#include "search.h"

enum { DEFAULT_LIMIT = 250, MAX_CONTEXT = 100 };

static enum search_mode output_mode(void) {
    static const char *const names[] = {[SEARCH_FILES] = "files_with_matches",
                                        [SEARCH_CONTENT] = "content",
                                        [SEARCH_COUNT] = "count"};
    const char *given = call_text("output_mode", names[SEARCH_FILES]);
    for (size_t mode = 0; mode < COUNT(names); mode++)
        if (text_equal(given, names[mode]))
            return (enum search_mode)mode;
    reply_fail("output_mode must be files_with_matches, content or count.");
}

/* `read` shows no CR before an LF, so only a pattern that names one sees it. */
static bool names_carriage_return(const char *pattern) {
    for (const char *at = pattern; *at; at += *at == '\\' && at[1] ? 2 : 1)
        if (*at == '\r' || text_starts(at, "\\r") || text_starts(at, "\\x0d") ||
            text_starts(at, "\\x0D"))
            return true;
    return false;
}

static bool has_visited;

static bool visit(const struct walk_file *file) {
    has_visited = true;
    int error = search_file(file);
    if (error)
        walk_count_skipped(error == SEARCH_BINARY ? SKIPPED_BINARY : SKIPPED_UNREADABLE,
                           file->shown);
    return !search_should_stop();
}

static void search_folder(const struct location *root) {
    struct walk walk = {.visit = visit};
    const char *glob = call_text("glob", ""), *type = call_text("type", "");
    if (*glob)
        selection_add(&walk.by_glob, glob, root);
    if (*type)
        selection_add(&walk.by_type, file_type_glob(type), NULL);
    walk_run(&walk, root);
}

static void search_named_file(const struct location *file) {
    location_require_file(file, "search");
    int error = search_file(
        &(struct walk_file){ROOT_FD, location_from_root(file->path), span_of_text(file->shown)});
    if (error == SEARCH_BINARY && !reply.length)
        reply_fail("Cannot search %s: it is binary, or UTF-16 without a byte-order mark.",
                   file->shown);
    if (error == SEARCH_BINARY)
        reply_note("The rest of the file is binary and was not searched.");
    else if (error)
        location_fail(file, "search", error);
}

int main(void) {
    call_begin();
    const char *pattern = call_text("pattern", NULL);
    struct location root = location_find(call_text("path", "."));
    struct search_options options = {
        .mode = output_mode(),
        .is_multiline = call_flag("multiline"),
        .sees_carriage_returns = names_carriage_return(pattern),
        .is_walking = !root.error && root.status.filetype == __WASI_FILETYPE_DIRECTORY,
    };
    if (options.mode == SEARCH_CONTENT)
        options.context = MIN(call_number("context", 0), MAX_CONTEXT);
    matcher_prepare(pattern, call_flag("case_insensitive"), options.is_multiline);
    search_prepare(&options);
    page_begin(DEFAULT_LIMIT);
    (options.is_walking ? search_folder : search_named_file)(&root);
    page_end("No matches.", !search_should_stop());
    if (options.is_walking && !has_visited && *call_text("glob", ""))
        reply_note("The glob selected no file%s. Several patterns are written as *.{c,h} or "
                   "{src,lib}/**.",
                   *call_text("type", "") ? " of that type" : "");
    walk_note_skipped();
    if (search_note_costly())
        reply_send_error();
    return reply_send();
}
