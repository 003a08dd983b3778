/* Writes what a model reads: the summary of all skills, and one skill with its arguments. */
#include "base/buffer.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "skills/definition.h"
#include "skills/text_file.h"

enum { MAX_RENDERED_MIB = 1, MAX_GIVEN = 1024 };

#define ALL_ARGUMENTS "$ARGUMENTS"

/* One of the caller's arguments. */
struct given {
    const char *word;
    const char *name; /* Empty for free text. */
    const char *value;
    bool placed;
};

struct rendering {
    const hutch_skill *skill;
    LIST(struct given) given;
    struct buffer *text;
};

static void put(struct buffer *text, const char *part) {
    buffer_put(text, part, strlen(part));
}

static hutch_status hand_over(struct buffer *text, char **out, hutch_error *err) {
    buffer_put_text(text, "");
    if (text->failed)
        return errno == EFBIG ? error_set(err, HUTCH_LIMIT,
                                          "the skill's text would be over %d MiB; shorten the "
                                          "arguments, or name a file in them",
                                          MAX_RENDERED_MIB)
                              : error_no_memory(err);
    *out = text->data;
    *text = (struct buffer){0};
    return HUTCH_OK;
}

hutch_status hutch_skills_summary(const hutch_skills *skills, char **out, hutch_error *err) {
    SCOPED(buffer_free) struct buffer text = {.limit = SIZE_MAX};
    SCRATCH_ARENA(scratch);
    if (skills->list.count)
        put(&text, "Skills are instructions for particular tasks. When one fits your task, get "
                   "it with the `skill` tool before you begin.\n");
    FOR_EACH (skill, skills->list) {
        const hutch_skill *about = &skill->about;
        put(&text, arena_format(&scratch, "- %s: %s", about->name, about->description));
        for (size_t i = 0; i < about->argument_count; i++)
            put(&text, arena_format(&scratch, "%s%s%s",
                                    i ? ", " : " Arguments: ", about->arguments[i].name,
                                    about->arguments[i].required ? " (required)" : ""));
        put(&text, about->argument_count ? ".\n" : "\n");
    }
    return scratch.failed ? error_no_memory(err) : hand_over(&text, out, err);
}

static hutch_status take_words(struct arena *arena, struct rendering *rendering,
                               const char *const *words, hutch_error *err) {
    for (; words && *words; words++) {
        const char *word = *words;
        if (!is_utf8(word))
            return error_set(err, HUTCH_INVALID, "a skill's arguments must be UTF-8");
        if (rendering->given.count == MAX_GIVEN)
            return error_set(err, HUTCH_LIMIT,
                             "a skill takes at most %d arguments; pass free text as one",
                             MAX_GIVEN);
        size_t length = strspn(word, ARGUMENT_LETTERS);
        struct given given = {.word = word, .name = "", .value = word};
        if (length && word[length] == '=')
            given = (struct given){word, arena_slice(arena, word, length), word + length + 1};
        /* Forms send the fields that were left blank. */
        if (*given.value)
            LIST_ADD(arena, &rendering->given, given);
    }
    return HUTCH_OK;
}

static bool is_given(const struct rendering *rendering, const char *name) {
    FOR_EACH (given, rendering->given)
        if (text_equal(given->name, name))
            return true;
    return false;
}

/* Free text stands in for a required argument, if that is the only one missing. */
static hutch_status check_required(struct rendering *rendering, hutch_error *err) {
    const hutch_skill *skill = rendering->skill;
    const hutch_skill_argument *missing = NULL;
    size_t missing_count = 0;
    for (size_t i = 0; i < skill->argument_count; i++)
        if (skill->arguments[i].required && !is_given(rendering, skill->arguments[i].name) &&
            missing_count++ == 0)
            missing = &skill->arguments[i];
    if (!missing)
        return HUTCH_OK;
    if (missing_count > 1 || !is_given(rendering, ""))
        return error_set(err, HUTCH_INVALID,
                         "the skill '%s' needs the argument '%s'; add %s=VALUE%s%s", skill->name,
                         missing->name, missing->name, *missing->description ? ". " : "",
                         missing->description);
    FOR_EACH (given, rendering->given)
        if (!*given->name)
            given->name = missing->name;
    return HUTCH_OK;
}

/* Returns false if `name` is no argument, as in a template that the skill only shows. */
static bool put_value(struct rendering *rendering, const char *name) {
    const char *separator = "";
    FOR_EACH (given, rendering->given) {
        if (text_equal(given->name, name)) {
            put(rendering->text, separator);
            put(rendering->text, given->value);
            given->placed = true;
            separator = " ";
        }
    }
    for (size_t i = 0; !*separator && i < rendering->skill->argument_count; i++) {
        const hutch_skill_argument *argument = &rendering->skill->arguments[i];
        if (text_equal(argument->name, name)) {
            put(rendering->text, argument->initial ? argument->initial : "");
            return true;
        }
    }
    return *separator != '\0';
}

static void put_words(struct rendering *rendering, const char *heading, bool only_unplaced) {
    const char *separator = heading;
    FOR_EACH (given, rendering->given) {
        if (only_unplaced && given->placed)
            continue;
        put(rendering->text, separator);
        put(rendering->text, given->word);
        given->placed = true;
        separator = " ";
    }
}

/* Fills the placeholder that begins `at`, and returns its length; zero if there is none. */
static size_t fill_placeholder(struct rendering *rendering, const char *at) {
    if (text_starts(at, ALL_ARGUMENTS)) {
        put_words(rendering, "", false);
        return strlen(ALL_ARGUMENTS);
    }
    if (!text_starts(at, "{{"))
        return 0;
    const char *name = at + 2 + strspn(at + 2, " ");
    size_t length = strspn(name, ARGUMENT_LETTERS);
    const char *end = name + length + strspn(name + length, " ");
    SCRATCH_ARENA(scratch);
    if (!length || !text_starts(end, "}}") ||
        !put_value(rendering, arena_slice(&scratch, name, length)))
        return 0;
    return (size_t)(end + 2 - at);
}

hutch_status hutch_skills_render(const hutch_skills *skills, const char *name,
                                 const char *const *arguments, char **out, hutch_error *err) {
    const struct skill *skill;
    TRY(skills_find(skills, name, &skill, err));
    SCRATCH_ARENA(scratch);
    SCOPED(buffer_free) struct buffer text = {.limit = MAX_RENDERED_MIB * 1024 * 1024};
    struct rendering rendering = {.skill = &skill->about, .text = &text};
    TRY(take_words(&scratch, &rendering, arguments, err));
    TRY(check_required(&rendering, err));

    /* One pass over the body alone, so what an argument holds is never expanded. */
    for (const char *at = skill->body; *at && !text.failed;) {
        size_t length = fill_placeholder(&rendering, at);
        if (!length) {
            length = 1 + strcspn(at + 1, "${");
            buffer_put(&text, at, length);
        }
        at += length;
    }
    put_words(&rendering, "\n\nArguments: ", true);
    put(&text, "\n\nThis skill's files are in ");
    put(&text, skill->about.dir);
    put(&text, " (read-only). Where it names one of its own files or scripts, the path starts "
               "there.\n");
    return scratch.failed ? error_no_memory(err) : hand_over(&text, out, err);
}
