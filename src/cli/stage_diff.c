#include "cli/stage_diff.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "cli/commands.h"

#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define PLAIN "\033[m"

enum { SHORT_ID = 12, NAME_WIDTH = 40, BAR_WIDTH = 24 };

struct printer {
    enum diff_form form;
    bool on_terminal, has_colour;
    size_t files, added, removed;
    yyjson_mut_doc *document;
    yyjson_mut_val *changes, *repositories;
};

static const char *paint(const struct printer *printer, const char *colour) {
    return printer->has_colour ? colour : "";
}

static void print_remark(const struct printer *printer, const char *text) {
    SCRATCH_ARENA(arena);
    printf("%s# %s%s\n", paint(printer, YELLOW), text_printable(&arena, text),
           paint(printer, PLAIN));
}

static const char *colour_of(char first, bool in_hunk) {
    if (!in_hunk)
        return first == '#' ? YELLOW : BOLD;
    if (first == '+' || first == '-')
        return first == '+' ? GREEN : RED;
    return first == '@' ? CYAN : "";
}

/* A terminal must not act on a guest's bytes, which could hide a line from the reader. */
static void print_for_terminal(const struct printer *printer, const char *at, const char *end) {
    for (bool in_hunk = false; at < end; at++) {
        in_hunk = *at == '@' || (in_hunk && *at != 'd');
        fputs(paint(printer, colour_of(*at, in_hunk)), stdout);
        while (at < end && *at != '\n') {
            SCRATCH_ARENA(arena);
            size_t length = strcspn(at, "\n");
            print_safely(length ? arena_slice(&arena, at, length) : "\\x00");
            at += length ? length : 1;
        }
        puts(paint(printer, PLAIN));
    }
}

static void print_bar(const struct printer *printer, const char *colour, char mark, size_t part,
                      size_t total) {
    fputs(paint(printer, colour), stdout);
    for (size_t left = total > BAR_WIDTH ? (part * BAR_WIDTH + total - 1) / total : part; left--;)
        putchar(mark);
    fputs(paint(printer, PLAIN), stdout);
}

static void print_stat(struct printer *printer, const hutch_change *change) {
    SCRATCH_ARENA(arena);
    size_t total = change->added_lines + change->removed_lines;
    bool is_dir = S_ISDIR(change->new_mode ? change->new_mode : change->old_mode);
    printf(" %-*s | ", NAME_WIDTH,
           text_printable(&arena, arena_format(&arena, "%s%s", change->path, is_dir ? "/" : "")));
    if (change->binary || (is_dir && !total))
        printf("%5s", is_dir ? "Dir" : "Bin");
    else
        printf("%5zu%s", total, total ? " " : "");
    print_bar(printer, GREEN, '+', change->added_lines, total);
    print_bar(printer, RED, '-', change->removed_lines, total);
    putchar('\n');
    printer->files += !is_dir || total;
    printer->added += change->added_lines;
    printer->removed += change->removed_lines;
}

static void print_change(void *context, const hutch_change *change) {
    SCRATCH_ARENA(arena);
    struct printer *printer = context;
    if (change->conflict)
        print_remark(printer,
                     arena_format(&arena, "conflict: %s has changed on the host", change->path));
    if (change->refusal)
        print_remark(printer, arena_format(&arena, "refused: %s", change->refusal));
    if (printer->form == DIFF_STAT)
        print_stat(printer, change);
    else if (printer->on_terminal)
        print_for_terminal(printer, change->patch, change->patch + change->patch_size);
    else
        fwrite(change->patch, 1, change->patch_size, stdout);
}

static const char *short_value(struct arena *arena, const char *value) {
    if (!value)
        return "(none)";
    return text_starts(value, "ref: ") ? value + strlen("ref: ")
                                       : arena_format(arena, "%.*s", SHORT_ID, value);
}

static void print_repository(void *context, const hutch_repository_changes *repository) {
    SCRATCH_ARENA(arena);
    size_t commits = repository->commit_count;
    print_remark(context, arena_format(&arena, "%s: %zu commit%s, %zu file%s", repository->path,
                                       commits, commits == 1 ? "" : "s", repository->files,
                                       repository->files == 1 ? "" : "s"));
    for (size_t i = 0; i < commits; i++)
        print_remark(context,
                     arena_format(&arena, "  commit %.*s %s", SHORT_ID, repository->commits[i].id,
                                  repository->commits[i].subject));
    for (size_t i = 0; i < repository->ref_count; i++) {
        const hutch_value_change *ref = &repository->refs[i];
        print_remark(context, arena_format(&arena, "  %s: %s -> %s", ref->name,
                                           short_value(&arena, ref->before),
                                           short_value(&arena, ref->after)));
    }
    for (size_t i = 0; i < repository->setting_count; i++) {
        const hutch_value_change *setting = &repository->settings[i];
        print_remark(context, arena_format(&arena, "  %s %s=%s", setting->after ? "set" : "unset",
                                           setting->name,
                                           setting->after ? setting->after : setting->before));
    }
}

static const char *mode_text(struct arena *arena, unsigned mode) {
    return mode ? arena_format(arena, "%06o", mode) : NULL;
}

static void add_change(void *context, const hutch_change *change) {
    SCRATCH_ARENA(arena);
    const struct printer *printer = context;
    yyjson_mut_doc *document = printer->document;
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, printer->changes);
    const char *kind = change->new_mode ? "modified" : "deleted";
    json_add_text(document, object, "path", change->path);
    json_add_text(document, object, "change", change->old_mode ? kind : "added");
    json_add_text(document, object, "old_mode", mode_text(&arena, change->old_mode));
    json_add_text(document, object, "new_mode", mode_text(&arena, change->new_mode));
    yyjson_mut_obj_add_bool(document, object, "binary", change->binary);
    yyjson_mut_obj_add_uint(document, object, "added_lines", change->added_lines);
    yyjson_mut_obj_add_uint(document, object, "removed_lines", change->removed_lines);
    yyjson_mut_obj_add_bool(document, object, "conflict", change->conflict);
    json_add_text(document, object, "refusal", change->refusal);
    yyjson_mut_obj_add_strncpy(document, object, "patch", change->patch, change->patch_size);
}

static void add_values(yyjson_mut_doc *document, yyjson_mut_val *list,
                       const hutch_value_change *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, list);
        json_add_text(document, object, "name", values[i].name);
        json_add_text(document, object, "before", values[i].before);
        json_add_text(document, object, "after", values[i].after);
    }
}

static void add_repository(void *context, const hutch_repository_changes *repository) {
    const struct printer *printer = context;
    yyjson_mut_doc *document = printer->document;
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, printer->repositories);
    json_add_text(document, object, "path", repository->path);
    yyjson_mut_obj_add_uint(document, object, "files", repository->files);
    yyjson_mut_val *commits = yyjson_mut_obj_add_arr(document, object, "commits");
    for (size_t i = 0; i < repository->commit_count; i++) {
        yyjson_mut_val *commit = yyjson_mut_arr_add_obj(document, commits);
        json_add_text(document, commit, "id", repository->commits[i].id);
        json_add_text(document, commit, "subject", repository->commits[i].subject);
    }
    add_values(document, yyjson_mut_obj_add_arr(document, object, "refs"), repository->refs,
               repository->ref_count);
    add_values(document, yyjson_mut_obj_add_arr(document, object, "settings"), repository->settings,
               repository->setting_count);
}

static hutch_status print_as_json(const hutch_stage_request *request, hutch_error *err) {
    struct printer printer = {.document = yyjson_mut_doc_new(NULL)};
    yyjson_mut_val *root = yyjson_mut_obj(printer.document);
    yyjson_mut_doc_set_root(printer.document, root);
    printer.changes = yyjson_mut_obj_add_arr(printer.document, root, "changes");
    printer.repositories = yyjson_mut_obj_add_arr(printer.document, root, "repositories");
    hutch_status status =
        hutch_stage_diff(request, &(hutch_stage_reader){add_change, add_repository, &printer}, err);
    if (status != HUTCH_OK)
        yyjson_mut_doc_free(printer.document);
    else if (print_json(printer.document))
        return error_set(err, HUTCH_SYSTEM, "cannot write the output: %m");
    return status;
}

hutch_status stage_diff_print(const hutch_stage_request *request, enum diff_form form,
                              hutch_error *err) {
    if (form == DIFF_JSON)
        return print_as_json(request, err);
    const char *no_colour = getenv("NO_COLOR");
    struct printer printer = {form, isatty(STDOUT_FILENO)};
    printer.has_colour = printer.on_terminal && !(no_colour && *no_colour);
    TRY(hutch_stage_diff(request, &(hutch_stage_reader){print_change, print_repository, &printer},
                         err));
    if (printer.files)
        printf(" %zu file%s changed, %zu insertion%s(+), %zu deletion%s(-)\n", printer.files,
               printer.files == 1 ? "" : "s", printer.added, printer.added == 1 ? "" : "s",
               printer.removed, printer.removed == 1 ? "" : "s");
    return HUTCH_OK;
}
