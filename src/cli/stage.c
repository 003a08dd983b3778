/* hutch stage */
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/stage_diff.h"

#define LIST_COLUMNS "%-16s %-11s %7s %5s  %s\n"

enum { FLAG_JSON, FLAG_STAT, FLAG_FORCE };

static void print_row(void *context, const hutch_stage_info *info) {
    SCRATCH_ARENA(arena);
    bool *has_heading = context;
    if (!*has_heading)
        printf(LIST_COLUMNS, "NAME", "STATE", "CHANGES", "UNDOS", "WORK DIR");
    *has_heading = true;
    printf(LIST_COLUMNS, info->name, info->state, arena_format(&arena, "%zu", info->changes),
           arena_format(&arena, "%zu", info->undos),
           info->problem ? info->problem : text_printable(&arena, info->work_dir));
}

static void add_to_list(void *context, const hutch_stage_info *info) {
    yyjson_mut_doc *document = context;
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, yyjson_mut_doc_get_root(document));
    json_add_text(document, object, "name", info->name);
    json_add_text(document, object, "work_dir", info->work_dir);
    json_add_text(document, object, "state", info->state);
    json_add_text(document, object, "problem", info->problem);
    yyjson_mut_obj_add_uint(document, object, "changes", info->changes);
    yyjson_mut_obj_add_uint(document, object, "undos", info->undos);
}

static hutch_status list(bool json, hutch_error *err) {
    if (!json)
        return hutch_stage_list(print_row, &(bool){false}, err);
    yyjson_mut_doc *document = yyjson_mut_doc_new(NULL);
    yyjson_mut_doc_set_root(document, yyjson_mut_arr(document));
    hutch_status status = hutch_stage_list(add_to_list, document, err);
    if (status == HUTCH_OK)
        print_json(document);
    else
        yyjson_mut_doc_free(document);
    return status;
}

static hutch_status change_work_dir(const hutch_stage_request *request, bool undoes, bool json,
                                    hutch_error *err) {
    size_t count;
    TRY((undoes ? hutch_stage_undo : hutch_stage_apply)(request, &count, err));
    if (json)
        printf("{\"changes\":%zu}\n", count);
    else if (!count)
        printf("There is nothing to %s.\n", undoes ? "undo" : "apply");
    else
        printf("%s %zu change%s; %s.\n", undoes ? "Undid" : "Applied", count, count == 1 ? "" : "s",
               undoes ? "all is staged again" : "'hutch stage undo' takes that back");
    return HUTCH_OK;
}

static hutch_status carry_out(const struct options *options, hutch_error *err) {
    const char *const *words = (const char *const *)options->operands;
    const char *action = *words ? *words++ : "", *name = *words ? *words++ : NULL;
    bool json = options->own[FLAG_JSON] != NULL, stat = options->own[FLAG_STAT] != NULL;
    hutch_stage_request request = {name, words, options->policy, options->own[FLAG_FORCE] != NULL};
    if (stat && (json || !text_equal(action, "diff")))
        return error_set(err, HUTCH_INVALID, "--stat is for 'hutch stage diff', without --json");
    if (text_equal(action, "list") && !name)
        return list(json, err);
    if (text_equal(action, "diff"))
        return stage_diff_print(&request, json ? DIFF_JSON : (stat ? DIFF_STAT : DIFF_PATCH), err);
    if (text_equal(action, "apply") || text_equal(action, "undo"))
        return change_work_dir(&request, text_equal(action, "undo"), json, err);
    if (text_equal(action, "discard"))
        return hutch_stage_discard(&request, err);
    return error_set(err, HUTCH_INVALID, "write 'hutch stage %s'", stage_command.usage);
}

static int run_stage(const struct options *options) {
    hutch_error error;
    hutch_status status = carry_out(options, &error);
    if (status == HUTCH_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_set(&error, HUTCH_SYSTEM, "cannot write the output: %m");
    return status == HUTCH_OK ? 0 : print_error(&error, options->own[FLAG_JSON] != NULL);
}

const struct command stage_command = {
    .name = "stage",
    .usage = "(list | diff [--stat] | apply | discard | undo) [--json] [--force] [NAME [PATH...]]",
    .summary = "Reviews the changes that --stage held back, and applies or drops them.",
    .own_flags = {[FLAG_JSON] = {"json"}, [FLAG_STAT] = {"stat"}, [FLAG_FORCE] = {"force"}},
    .run = run_stage,
    .mixes_flags = true,
};
