/* hutch ps, hutch allow and hutch stop */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"

#define PS_COLUMNS "%-16s %-6s %8s %7s %5s %4s  %s\n"

static const char *age_in_words(struct arena *arena, uint64_t seconds) {
    static const struct {
        uint64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    size_t unit = 0;
    while (units[unit].seconds > 1 && seconds < 2 * units[unit].seconds)
        unit++;
    return arena_format(arena, "%" PRIu64 "%c", seconds / units[unit].seconds, units[unit].letter);
}

static void print_row(void *context, const hutch_live_info *info) {
    bool *has_heading = context;
    if (!*has_heading)
        printf(PS_COLUMNS, "NAME", "KIND", "PID", "AGE", "CALLS", "JOBS", "WORK DIR");
    *has_heading = true;
    SCRATCH_ARENA(arena);
    const char *pid = arena_format(&arena, "%d", info->pid);
    if (!info->kind)
        printf(PS_COLUMNS, info->name, "-", pid, "-", "-", "-", "(it does not answer)");
    else
        printf(PS_COLUMNS, info->name, text_printable(&arena, info->kind), pid,
               age_in_words(&arena, info->age_seconds),
               arena_format(&arena, "%" PRIu64, info->calls),
               arena_format(&arena, "%" PRIu64, info->jobs),
               info->work_dir ? text_printable(&arena, info->work_dir) : "(private)");
}

static void add_to_list(void *context, const hutch_live_info *info) {
    yyjson_mut_doc *document = context;
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, yyjson_mut_doc_get_root(document));
    yyjson_mut_obj_add_strcpy(document, object, "name", info->name);
    json_add_text(document, object, "kind", info->kind);
    yyjson_mut_obj_add_int(document, object, "pid", info->pid);
    yyjson_mut_obj_add_uint(document, object, "age_seconds", info->age_seconds);
    yyjson_mut_obj_add_uint(document, object, "calls", info->calls);
    yyjson_mut_obj_add_uint(document, object, "jobs", info->jobs);
    json_add_text(document, object, "work_dir", info->work_dir);
}

static int ps(const struct options *options) {
    bool json = options->own[0] != NULL, has_heading = false;
    hutch_error error;
    if (options->words[json]) {
        error_format(&error, HUTCH_INVALID, "'ps' takes only --json");
        return print_error(&error, json);
    }
    yyjson_mut_doc *document = json ? yyjson_mut_doc_new(NULL) : NULL;
    yyjson_mut_doc_set_root(document, yyjson_mut_arr(document));
    if ((json ? hutch_live_list(add_to_list, document, &error)
              : hutch_live_list(print_row, &has_heading, &error)) == HUTCH_OK)
        return json ? print_json(document) : 0;
    yyjson_mut_doc_free(document);
    return print_error(&error, json);
}

static int allow(const struct options *options) {
    hutch_error error;
    return hutch_live_allow(options->live_name, options->policy, &error) == HUTCH_OK
               ? 0
               : print_error(&error, false);
}

static int stop(const struct options *options) {
    hutch_error error;
    if (options->words[0] && options->words[0] != options->live_name)
        error_format(&error, HUTCH_INVALID, "'stop' takes only a name");
    else if (hutch_live_stop(options->live_name, &error) == HUTCH_OK)
        return 0;
    return print_error(&error, false);
}

const struct command ps_command = {
    "ps", "[--json]", "Lists your live sandboxes, and those of your MCP servers.", {{"json"}}, ps};

const struct command allow_command = {
    "allow", "NAME FLAG...", "Adds hosts (--allow-host) or ports (--publish) to a live sandbox.",
    .run = allow, .names_sandbox = true};

const struct command stop_command = {"stop", "NAME",
                                     "Ends a live sandbox, with its calls, jobs and private files.",
                                     .run = stop, .names_sandbox = true};
