/* The `glob` tool: the files whose paths match a pattern. */
#include "base/path.h"
#include "base/text.h"
#include "call.h"
#include "page.h"
#include "walk.h"

enum { DEFAULT_LIMIT = 1000 };

static bool list_file(const struct walk_file *file) {
    if (page_admit()) {
        span_put(&reply, file->shown);
        reply_byte('\n');
        page_keep();
    }
    return true;
}

/* The size of the plain folders that begin a pattern which leads out of the searched folder. */
static size_t size_of_own_root(const char *pattern) {
    if (*pattern != '/' && !text_starts(pattern, "../"))
        return 0;
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?[{\\"));
    return (size_t)(slash - pattern) + 1;
}

int main(void) {
    call_begin();
    const char *pattern = location_expand_home(call_text("pattern", NULL)),
               *folder = call_text("path", ".");
    size_t root_size = size_of_own_root(pattern);
    if (root_size) {
        folder = path_join(&call_arena, folder, arena_slice(&call_arena, pattern, root_size));
        pattern += root_size - 1;
    }
    struct location root = location_find(folder);
    struct walk walk = {.visit = list_file};
    selection_add(&walk.by_glob, pattern, root_size ? NULL : &root);
    page_begin(DEFAULT_LIMIT);
    walk_run(&walk, &root);
    page_end("No files match.", true);
    walk_note_skipped();
    return reply_send();
}
