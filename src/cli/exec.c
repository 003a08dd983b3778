/* hutch exec */
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "cli/commands.h"

enum { JSON, LANGUAGE, CODE, COMPILE_ARGS, KEEP_STATE };

static const char *const *split_at_spaces(struct arena *arena, const char *text) {
    text_list words = {0};
    while (text && *(text += strspn(text, " \t\r\n"))) {
        size_t length = strcspn(text, " \t\r\n");
        LIST_ADD(arena, &words, arena_slice(arena, text, length));
        text += length;
    }
    LIST_ADD(arena, &words, NULL);
    return words.at;
}

static hutch_status read_code(const struct options *options, const char *path, struct buffer *code,
                              hutch_error *err) {
    SCOPED(drop_fd) int file = -1;
    TRY(options->live_name ? hutch_live_open_file(options->live_name, path, &file, err)
                           : hutch_stage_open_file(options->policy, path, &file, err));
    if (file_read_all(file, code))
        return HUTCH_OK;
    if (errno == EFBIG)
        return error_set(err, HUTCH_LIMIT, "%s: a snippet may be at most 64 MiB", path);
    return error_set(err, HUTCH_INVALID, "cannot read %s: %m; name a file, or give -c CODE", path);
}

static hutch_status make_call(const struct options *options, hutch_call **call, hutch_error *err) {
    const char *const *operands = (const char *const *)options->operands;
    const char *code = options->own[CODE];
    if (!options->own[LANGUAGE] || (!code && !*operands))
        return error_set(err, HUTCH_INVALID,
                         "name a language and its code, as in 'hutch exec --lang python -c "
                         "\"print(1)\"'; flags come before a file");
    SCOPED(buffer_free) struct buffer file = {.limit = HUTCH_MAX_CODE_SIZE};
    if (!code)
        TRY(read_code(options, *operands++, &file, err));
    SCRATCH_ARENA(arena);
    hutch_snippet snippet = {
        .language = options->own[LANGUAGE],
        .code = code ? code : file.data,
        .size = code ? strlen(code) : file.length,
        .arguments = operands,
        .compile_args = split_at_spaces(&arena, options->own[COMPILE_ARGS]),
        .keep_state = options->own[KEEP_STATE] != NULL,
    };
    return arena.failed ? error_no_memory(err) : hutch_call_new_snippet(&snippet, call, err);
}

static int exec(const struct options *options) {
    bool json = options->own[JSON] != NULL;
    hutch_error error;
    hutch_call *call;
    if (make_call(options, &call, &error) == HUTCH_OK)
        call_and_exit(options, call, json);
    return print_error(&error, json);
}

const struct command exec_command = {
    "exec",
    "[POLICY] [--in NAME] [--json] [--keep-state] [--compile-args=ARGS]\n"
    "             --lang LANG (-c CODE | FILE) [ARG...]",
    "Runs a snippet of python, javascript, typescript, rust, c, command or wasm.",
    {{"json"},
     {"lang", true},
     {"code", true, .short_form = "-c"},
     {"compile-args", true},
     {"keep-state"},
     IN_FLAG},
    exec};
