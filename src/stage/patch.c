#include "stage/patch.h"

#include <stdio.h>
#include <xdiff.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

/* As in git, a file is binary if it has a NUL near its start. */
enum { MAX_TEXT_SIZE = 16 << 20, SNIFFED_SIZE = 8000, CONTEXT_LINES = 3 };

struct patch {
    struct arena *arena;
    struct buffer *text;
    hutch_change *change;
};

struct version {
    unsigned mode; /* Zero if there is none. */
    struct buffer bytes;
};

static void put(const struct patch *patch, const char *text) {
    buffer_put(patch->text, text, strlen(text));
}

static const char *quoted(struct arena *arena, const char *prefix, const char *path) {
    static const char special[] = "\a\b\t\n\v\f\r\"\\", letters[] = "abtnvfr\"\\";
    char *text = arena_take(arena, strlen(path) * strlen("\\000") + 1), *end = text;
    if (!text)
        return "";
    for (const char *at = path; *at; at++) {
        const char *known = strchr(special, *at);
        if (known)
            end += sprintf(end, "\\%c", letters[known - special]);
        else if (*at < ' ' || *at > '~')
            end += sprintf(end, "\\%03o", (unsigned char)*at);
        else
            *end++ = *at;
    }
    *end = '\0';
    return arena_format(arena, text_equal(text, path) ? "%s%s" : "\"%s%s\"", prefix, text);
}

static bool read_version(int root, const char *path, unsigned mode, struct version *out,
                         bool *is_binary) {
    *out = (struct version){S_ISLNK(mode) ? S_IFLNK : mode, {.limit = MAX_TEXT_SIZE}};
    if (!S_ISREG(mode) && !S_ISLNK(mode)) {
        out->mode = 0;
        return true;
    }
    bool is_whole = tree_read(root, path, &out->bytes);
    size_t size = out->bytes.length;
    *is_binary |=
        !is_whole || memchr(out->bytes.data, 0, size < SNIFFED_SIZE ? size : SNIFFED_SIZE);
    return is_whole || errno == EFBIG;
}

static void drop_version(struct version *version) {
    buffer_free(&version->bytes);
}

static int put_lines(void *context, mmbuffer_t *parts, int count) {
    const struct patch *patch = context;
    patch->change->added_lines += *parts->ptr == '+';
    patch->change->removed_lines += *parts->ptr == '-';
    for (int i = 0; i < count; i++)
        buffer_put(patch->text, parts[i].ptr, (size_t)parts[i].size);
    return patch->text->failed ? -1 : 0;
}

static mmfile_t lines_of(const struct version *version) {
    return (mmfile_t){version->bytes.data ? version->bytes.data : "", (long)version->bytes.length};
}

static bool put_file(struct patch *patch, const struct version *old, const struct version *new,
                     bool has_same_bytes) {
    struct arena *arena = patch->arena;
    const char *path = patch->change->path;
    const char *a = quoted(arena, "a/", path), *b = quoted(arena, "b/", path);
    put(patch, arena_format(arena, "diff --git %s %s\n", a, b));
    if (!old->mode || !new->mode)
        put(patch, arena_format(arena, "%s file mode %06o\n", old->mode ? "deleted" : "new",
                                old->mode | new->mode));
    else if (old->mode != new->mode)
        put(patch, arena_format(arena, "old mode %06o\nnew mode %06o\n", old->mode, new->mode));
    if (has_same_bytes || (!patch->change->binary && !old->bytes.length && !new->bytes.length))
        return true;
    const char *tab = strchr(path, ' ') ? "\t" : "";
    if (patch->change->binary) {
        put(patch, arena_format(arena, "Binary files %s and %s differ\n",
                                old->mode ? a : "/dev/null", new->mode ? b : "/dev/null"));
        return true;
    }
    put(patch, old->mode ? arena_format(arena, "--- %s%s\n", a, tab) : "--- /dev/null\n");
    put(patch, new->mode ? arena_format(arena, "+++ %s%s\n", b, tab) : "+++ /dev/null\n");
    mmfile_t before = lines_of(old), after = lines_of(new);
    return xdl_diff(&before, &after, &(xpparam_t){.flags = XDF_INDENT_HEURISTIC},
                    &(xdemitconf_t){.ctxlen = CONTEXT_LINES, .flags = XDL_EMIT_FUNCNAMES},
                    &(xdemitcb_t){.priv = patch, .out_line = put_lines}) == 0;
}

/* Git's format has no words for these. `git apply` passes over such a line. */
static void put_remark(const struct patch *patch, unsigned mode, const char *what) {
    if (!mode || S_ISREG(mode) || S_ISLNK(mode))
        return;
    const char *type = S_ISFIFO(mode) ? "fifo" : "socket or device";
    put(patch, arena_format(patch->arena, "# %s %s %s, mode %o\n", what,
                            S_ISDIR(mode) ? "directory" : type,
                            quoted(patch->arena, "", patch->change->path), mode & 07777));
}

static bool has_same_bytes(const struct store *store, const char *path) {
    struct fingerprint old, new;
    return tree_fingerprint(store->work, path, false, &old) &&
           tree_fingerprint(store->layer, path, false, &new) &&
           memcmp(old.digest, new.digest, DIGEST_SIZE) == 0;
}

hutch_status patch_write(const struct store *store, struct buffer *text, hutch_change *change,
                         hutch_error *err) {
    SCRATCH_ARENA(arena);
    struct patch patch = {&arena, text, change};
    SCOPED(drop_version) struct version old = {0};
    SCOPED(drop_version) struct version new = {0};
    if (!read_version(store->work, change->path, change->old_mode, &old, &change->binary) ||
        !read_version(store->layer, change->path, change->new_mode, &new, &change->binary))
        return store_fail(store, "read", change->path, err);
    bool keeps_type = (change->old_mode & S_IFMT) == (change->new_mode & S_IFMT), is_written;
    if (!keeps_type)
        put_remark(&patch, change->old_mode, "deleted");
    put_remark(&patch, change->new_mode, keeps_type ? "changed" : "new");
    if (keeps_type)
        is_written =
            !old.mode || put_file(&patch, &old, &new,
                                  old.mode != new.mode && has_same_bytes(store, change->path));
    else
        is_written = (!old.mode || put_file(&patch, &old, &(struct version){0}, false)) &&
                     (!new.mode || put_file(&patch, &(struct version){0}, &new, false));
    buffer_put_text(text, "");
    if (!is_written || text->failed || arena.failed)
        return error_no_memory(err);
    change->patch = text->data;
    change->patch_size = text->length - 1;
    return HUTCH_OK;
}
