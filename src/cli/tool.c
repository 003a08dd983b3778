/* hutch tool */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <yyjson.h>

#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "sandbox/result_json.h"

enum { JSON, LIST_TOOLS, PRECOMPILE, IN };

static hutch_tool_call *running;
static hutch_toolbox *volatile left_open; /* Until the exit, so it is no leak. */
static volatile sig_atomic_t cancelled_by;

static void cancel(int number) {
    cancelled_by = number;
    hutch_tool_call_cancel(running); /* NOLINT(bugprone-signal-handler): made for this. */
}

static void print_summary(void *unused, const hutch_tool *tool) {
    (void)unused;
    SCRATCH_ARENA(arena);
    const char *end = strstr(tool->description, ". ");
    size_t length = strcspn(tool->description, "\n");
    if (end && (size_t)(end - tool->description) < length)
        length = (size_t)(end - tool->description) + 1;
    printf("%-12s %s\n", tool->name,
           text_printable(&arena, arena_slice(&arena, tool->description, length)));
}

static void add_to_list(void *context, const hutch_tool *tool) {
    yyjson_mut_doc *document = context;
    yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, yyjson_mut_doc_get_root(document));
    yyjson_mut_obj_add_strcpy(document, object, "name", tool->name);
    yyjson_mut_obj_add_strcpy(document, object, "description", tool->description);
    yyjson_mut_obj_add_val(document, object, "input_schema",
                           yyjson_mut_rawcpy(document, tool->input_schema));
    yyjson_mut_obj_add_bool(document, object, "read_only", tool->read_only);
}

/* `toolbox` is NULL for a live sandbox's. */
static int list_tools(const struct options *options, const hutch_toolbox *toolbox, bool json) {
    yyjson_mut_doc *document = json ? yyjson_mut_doc_new(NULL) : NULL;
    yyjson_mut_doc_set_root(document, yyjson_mut_arr(document));
    hutch_tool_fn *show = json ? add_to_list : print_summary;
    const hutch_tool *tool;
    for (size_t i = 0; toolbox && (tool = hutch_toolbox_tool_at(toolbox, i)); i++)
        show(document, tool);
    hutch_error error;
    if (toolbox || hutch_live_list_tools(options->live_name, show, document, &error) == HUTCH_OK)
        return json ? print_json(document) : 0;
    yyjson_mut_doc_free(document);
    return print_error(&error, json);
}

static int print_reply(const hutch_tool_result *result, bool json) {
    if (!json) {
        print_safely(result->content);
        if (*result->content && result->content[strlen(result->content) - 1] != '\n')
            putchar('\n');
        return result->is_error;
    }
    yyjson_doc *parsed = yyjson_read(result->json, strlen(result->json), 0);
    yyjson_mut_doc *document = yyjson_doc_mut_copy(parsed, NULL);
    yyjson_doc_free(parsed);
    result_json_add_images(document, yyjson_mut_doc_get_root(document), result->images,
                           result->image_count);
    int failure = print_json(document);
    return failure ? failure : result->is_error;
}

static hutch_status call_tool(const struct options *options, hutch_toolbox *toolbox,
                              hutch_tool_result **result, hutch_error *err) {
    char **operands = options->operands;
    SCOPED(buffer_free) struct buffer parameters = {.limit = HUTCH_MAX_PARAMETERS_SIZE};
    if (operands[1])
        buffer_put(&parameters, operands[1], strlen(operands[1]));
    else if (!isatty(STDIN_FILENO) && !file_read_all(STDIN_FILENO, &parameters))
        return error_set(err, HUTCH_INVALID,
                         "cannot read the parameters, of at most 64 MiB, from stdin: %m");
    TRY(hutch_tool_call_new(operands[0], parameters.data, parameters.length, &running, err));
    signal(SIGINT, cancel);
    signal(SIGTERM, cancel);
    if (toolbox)
        return hutch_toolbox_run(toolbox, running, result, err);
    TRY(hutch_tool_call_narrow(running, options->policy, err));
    return hutch_live_run_tool(options->live_name, running, result, err);
}

static bool is_read_only(const hutch_toolbox *toolbox, const char *name) {
    const hutch_tool *tool;
    for (size_t i = 0; (tool = hutch_toolbox_tool_at(toolbox, i)); i++)
        if (text_equal(tool->name, name))
            return tool->read_only;
    return false;
}

/* Scripts get the tool's JSON; a person at a terminal gets its text. */
static int tool(const struct options *options) {
    char **operands = options->operands;
    bool json = options->own[JSON] != NULL;
    hutch_error error;
    bool needs_name = !options->own[LIST_TOOLS] && !options->own[PRECOMPILE];
    if (needs_name && (!operands[0] || (operands[1] && operands[2]))) {
        error_format(&error, HUTCH_INVALID,
                     "'tool' takes its flags, then a tool's name and its parameters as one JSON "
                     "object; try --list");
        return print_error(&error, json);
    }
    if (options->live_name && options->own[PRECOMPILE]) {
        error_format(&error, HUTCH_INVALID, "--precompile is for the installation; leave out --in");
        return print_error(&error, json);
    }
    hutch_toolbox *toolbox = NULL;
    if (!options->live_name &&
        hutch_toolbox_open_for(options->policy, needs_name ? operands[0] : NULL, &toolbox,
                               &error) != HUTCH_OK)
        return print_error(&error, json);
    int code;
    hutch_tool_result *result = NULL;
    if (options->own[PRECOMPILE])
        code =
            hutch_toolbox_precompile(toolbox, &error) == HUTCH_OK ? 0 : print_error(&error, json);
    else if (options->own[LIST_TOOLS])
        code = list_tools(options, toolbox, json);
    else if (call_tool(options, toolbox, &result, &error) == HUTCH_OK)
        code = print_reply(result, json || !isatty(STDOUT_FILENO));
    else
        code = print_error(&error, json);
    hutch_tool_result_free(result);
    /* After a tool that changes nothing, init has no repositories to disarm, and can end alone. */
    if (toolbox && needs_name && is_read_only(toolbox, operands[0]))
        hutch_sandbox_leave(hutch_toolbox_sandbox(left_open = toolbox));
    else
        hutch_toolbox_close(toolbox);
    if (cancelled_by == SIGINT && fflush(stdout) == 0)
        signals_die_of_interrupt(false);
    return code;
}

const struct command tool_command = {
    "tool",
    "[POLICY] [--in NAME] [--json] (NAME [JSON] | --list | --precompile)",
    "Calls a tool in a sandbox, with its parameters on stdin if they are not given.",
    {[JSON] = {"json"}, [LIST_TOOLS] = {"list"}, [PRECOMPILE] = {"precompile"}, [IN] = IN_FLAG},
    tool};
