#include "live/calls.h"

#include <limits.h>

#include "base/error.h"
#include "base/scope.h"
#include "policy/settings.h"
#include "tools/toolbox.h"

hutch_status wire_check_taken(const struct reader *from, hutch_error *err) {
    if (from->failed)
        return error_set(err, HUTCH_SYSTEM,
                         "a live sandbox's message is malformed, or memory ran out; start the "
                         "sandbox again");
    return HUTCH_OK;
}

void wire_put_settings(struct buffer *into, const hutch_policy *policy) {
    const struct setting *setting;
    for (size_t i = 0; (setting = setting_at(i)); i++) {
        if (!(policy->given & setting_bit(setting)))
            continue;
        const void *field = (const char *)policy + setting->offset;
        const text_list *list = field;
        buffer_put_text(into, setting->shown.key);
        if (setting->shown.repeats)
            wire_put_texts(into, list->at, list->count);
        else if (setting_is_limit(setting))
            buffer_put_number(into, *(const uint64_t *)field);
        else
            wire_put_optional(into, *(const char *const *)field);
    }
    buffer_put_text(into, "");
}

void wire_take_settings(struct reader *from, hutch_policy *into) {
    const struct setting *setting;
    for (const char *key; *(key = reader_text(from));) {
        from->failed = setting_find(key, &setting, NULL) != HUTCH_OK;
        if (from->failed)
            return;
        void *field = (char *)into + setting->offset;
        if (setting->shown.repeats)
            *(text_list *)field = wire_take_texts(from, &into->arena);
        else if (setting_is_limit(setting))
            *(uint64_t *)field = reader_number(from);
        else
            *(const char **)field = wire_take_optional(from);
        into->given |= setting_bit(setting);
    }
}

static void put_narrowing(struct buffer *into, const hutch_call *call) {
    wire_put_settings(into, &call->overlay);
    buffer_put_number(into, atomic_load(&call->cancelled));
}

static hutch_status take_narrowing(struct reader *from, hutch_call *call, hutch_error *err) {
    wire_take_settings(from, &call->overlay);
    if (reader_number(from))
        hutch_call_cancel(call);
    return wire_check_taken(from, err);
}

static void put_subject(struct buffer *into, const hutch_call *call) {
    const hutch_snippet *snippet = &call->snippet;
    wire_put_optional(into, snippet->language);
    if (!snippet->language) {
        wire_put_texts(into, call->argv.at, call->argv.count);
        return;
    }
    wire_put_bytes(into, snippet->code, snippet->size);
    wire_put_terminated(into, snippet->arguments);
    wire_put_terminated(into, snippet->compile_args);
    buffer_put_number(into, snippet->keep_state);
}

static hutch_status take_subject(struct reader *from, hutch_call **out, hutch_error *err) {
    SCRATCH_ARENA(arena);
    hutch_snippet snippet = {.language = wire_take_optional(from)};
    if (!snippet.language) {
        text_list argv = wire_take_texts(from, &arena);
        TRY(wire_check_taken(from, err));
        return hutch_call_new(argv.at, out, err);
    }
    snippet.code = wire_take_bytes(from, &snippet.size);
    snippet.arguments = wire_take_texts(from, &arena).at;
    snippet.compile_args = wire_take_texts(from, &arena).at;
    snippet.keep_state = reader_number(from);
    TRY(wire_check_taken(from, err));
    return arena.failed ? error_no_memory(err) : hutch_call_new_snippet(&snippet, out, err);
}

void wire_put_call(struct buffer *into, const hutch_call *call) {
    const struct plumbing *plumbing = &call->plumbing;
    char caller_dir[PATH_MAX];
    put_subject(into, call);
    wire_put_optional(into, getcwd(caller_dir, sizeof caller_dir));
    wire_put_bytes(into, plumbing->input, plumbing->input_size);
    buffer_put_number(into, plumbing->output != NULL);
    buffer_put_number(into, plumbing->merged);
    wire_put_optional(into, plumbing->terminal_type);
    buffer_put(into, &plumbing->modes, sizeof plumbing->modes);
    put_narrowing(into, call);
}

hutch_status wire_take_call(struct reader *from, const int *fds, hutch_call **out, bool *streams,
                            hutch_error *err) {
    TRY(take_subject(from, out, err));
    struct plumbing *plumbing = &(*out)->plumbing;
    (*out)->caller_dir = wire_take_optional(from);
    plumbing->input = wire_take_bytes(from, &plumbing->input_size);
    plumbing->input_fd = fds[WIRE_STDIN];
    *streams = reader_number(from);
    plumbing->merged = reader_number(from);
    plumbing->terminal = fds[WIRE_TERMINAL] >= 0;
    plumbing->terminal_fd = fds[WIRE_TERMINAL];
    plumbing->terminal_type = wire_take_optional(from);
    reader_take(from, &plumbing->modes, sizeof plumbing->modes);
    return take_narrowing(from, *out, err);
}

void wire_put_tool_call(struct buffer *into, const hutch_tool_call *call) {
    buffer_put_text(into, call->name);
    wire_put_bytes(into, call->parameters, call->size);
    put_narrowing(into, call->call);
}

hutch_status wire_take_tool_call(struct reader *from, hutch_tool_call **out, hutch_error *err) {
    size_t size;
    const char *name = reader_text(from), *parameters = wire_take_bytes(from, &size);
    TRY(hutch_tool_call_new(name, parameters, size, out, err));
    return take_narrowing(from, (*out)->call, err);
}
