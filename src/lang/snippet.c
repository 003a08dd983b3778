#include "lang/snippet.h"

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "lang/steps.h"

static const char *const *copy_words(struct arena *arena, const char *const *words) {
    text_list copy = {0};
    for (; words && *words; words++)
        LIST_ADD(arena, &copy, arena_text(arena, *words));
    LIST_ADD(arena, &copy, NULL);
    return copy.at;
}

static void copy_code(struct arena *arena, const struct language *language,
                      const hutch_snippet *from, hutch_snippet *to) {
    char *code = arena_take(arena, from->size + 1);
    if (!code)
        return;
    bool bare = language->wants_bare_lines;
    size_t size = 0;
    for (size_t i = bare ? text_bom_size(from->code, from->size) : 0; i < from->size; i++)
        if (!bare || from->code[i] != '\r' || i + 1 == from->size || from->code[i + 1] != '\n')
            code[size++] = from->code[i];
    code[size] = '\0';
    to->code = code;
    to->size = size;
}

hutch_status snippet_find_language(const char *name, const struct language **out,
                                   hutch_error *err) {
    *out = language_named(name);
    if (*out)
        return HUTCH_OK;
    SCRATCH_ARENA(arena);
    const char *known = language_at(0)->name;
    for (size_t i = 1; language_at(i); i++)
        known = arena_format(&arena, "%s, %s", known, language_at(i)->name);
    return error_set(err, HUTCH_INVALID, "unknown language '%.80s'; choose one of %s", name, known);
}

static hutch_status check(const struct language *language, const hutch_snippet *snippet,
                          hutch_error *err) {
    if (snippet->size > HUTCH_MAX_CODE_SIZE)
        return error_set(err, HUTCH_LIMIT, "a snippet may be at most 64 MiB");
    if (snippet->keep_state && !language->keeper[0])
        return error_set(err, HUTCH_INVALID,
                         "keep_state is for python and javascript; leave it out for %s",
                         language->name);
    if (snippet->compile_args && snippet->compile_args[0] && !language->compile[0])
        return error_set(err, HUTCH_INVALID, "compile_args is for c and rust; leave it out for %s",
                         language->name);
    return HUTCH_OK;
}

hutch_status snippet_attach(hutch_call *call, const hutch_snippet *snippet, hutch_error *err) {
    const struct language *language;
    TRY(snippet_find_language(snippet->language ? snippet->language : "", &language, err));
    TRY(check(language, snippet, err));
    struct arena *arena = &call->overlay.arena;
    call->snippet = (hutch_snippet){
        .language = language->name,
        .arguments = copy_words(arena, snippet->arguments),
        .compile_args = copy_words(arena, snippet->compile_args),
        .keep_state = snippet->keep_state,
    };
    copy_code(arena, language, snippet, &call->snippet);
    call->run_snippet = steps_run;
    /* A sandbox that is opened for the call gets ready by these. */
    call->argv.count = 0;
    LIST_ADD(arena, &call->argv, arena_format(arena, "snippet.%s", language->extension));
    for (size_t i = 0; i < COUNT(language->toolchains) && language->toolchains[i]; i++)
        LIST_ADD(arena, &call->toolchains, language->toolchains[i]);
    return arena->failed ? error_no_memory(err) : HUTCH_OK;
}

hutch_status hutch_call_new_snippet(const hutch_snippet *snippet, hutch_call **out,
                                    hutch_error *err) {
    hutch_call *call;
    TRY(hutch_call_new((const char *const[]){"snippet", NULL}, &call, err));
    hutch_status status = snippet_attach(call, snippet, err);
    if (status == HUTCH_OK)
        *out = call;
    else
        hutch_call_free(call);
    return status;
}
