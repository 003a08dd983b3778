#include "cli/options.h"

#include "base/error.h"
#include "base/text.h"

/* Policy files come first, so that flags apply on top wherever they stand. */
enum pass { SWITCHES, POLICY_FILES, SETTINGS };

static bool is_named(const char *word, size_t length, const char *flag) {
    return strlen(flag) + 2 == length && text_starts(word, "--") && text_starts(word + 2, flag);
}

static bool is_own_flag(const char *word, size_t length, const struct own_flag *flag) {
    return (flag->name && is_named(word, length, flag->name)) ||
           (flag->short_form && (flag->takes_value ? text_starts(word, flag->short_form)
                                                   : text_equal(word, flag->short_form)));
}

const hutch_setting *setting_named(const char *word, size_t length) {
    const hutch_setting *setting;
    for (size_t i = 0; (setting = hutch_setting_at(i)); i++)
        if (is_named(word, length, setting->flag))
            break;
    return setting;
}

/* Handles the flag at `**cursor`, and moves past it and its value. */
static hutch_status take_flag(char ***cursor, enum pass pass, const struct own_flag *own_flags,
                              struct options *options, hutch_error *err) {
    const char *word = *(*cursor)++;
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    const hutch_setting *setting = setting_named(word, length);
    size_t own = 0;
    while (own < MAX_OWN_FLAGS && !is_own_flag(word, length, &own_flags[own]))
        own++;
    bool is_policy = is_named(word, length, "policy"), is_own = own < MAX_OWN_FLAGS;
    /* As in -j4. */
    if (is_own && !text_starts(word, "--"))
        value = word[2] ? word + 2 + (word[2] == '=') : NULL;
    bool is_help = is_named(word, length, "help") || text_equal(word, "-h");
    bool takes_value =
        is_policy || (setting && setting->value_name) || (is_own && own_flags[own].takes_value);
    if (takes_value && !value && **cursor && !text_starts(**cursor, "--"))
        value = *(*cursor)++;
    if (is_own)
        options->own[own] = value ? value : "";
    if (is_own && is_named(word, length, "in"))
        options->live_name = value;
    options->help |= is_help;
    if (pass == SWITCHES)
        return HUTCH_OK;

    if (!setting && !is_policy && !is_own && !is_help)
        return error_set(err, HUTCH_INVALID, "unknown flag '%.*s'; 'hutch --help' lists the flags",
                         (int)length, word);
    if (takes_value != (value != NULL))
        return error_set(err, HUTCH_INVALID, "%.*s %s", (int)length, word,
                         takes_value ? "needs a value" : "takes no value");
    if (is_policy && pass == POLICY_FILES)
        return hutch_policy_load_file(options->policy, value, err);
    if (setting && pass == SETTINGS)
        return hutch_policy_set(options->policy, setting->key, value ? value : setting->flag_value,
                                err);
    return HUTCH_OK;
}

/* A lone dash is an operand, and stands for stdin. */
static bool is_dashed(const char *word) {
    return word[0] == '-' && word[1];
}

hutch_status options_parse(char **words, const struct own_flag *own_flags, struct options *options,
                           hutch_error *err) {
    *options = (struct options){.policy = hutch_policy_new(), .words = words};
    if (!options->policy)
        return error_no_memory(err);
    for (enum pass pass = SWITCHES; pass <= SETTINGS; pass++) {
        char **cursor = words;
        while (*cursor && is_dashed(*cursor) && !text_equal(*cursor, "--"))
            TRY(take_flag(&cursor, pass, own_flags, options, err));
        options->operands = cursor + (*cursor && text_equal(*cursor, "--"));
    }
    return HUTCH_OK;
}

void options_move_flags_first(char **words, const struct own_flag *own_flags) {
    bool has_ended = false;
    for (char **cursor = words; *cursor && !has_ended;) {
        char **flag = cursor;
        has_ended = text_equal(*cursor, "--");
        if (has_ended || !is_dashed(*cursor))
            cursor++;
        else
            take_flag(&cursor, SWITCHES, own_flags, &(struct options){0}, NULL);
        for (bool is_flag = is_dashed(*flag); is_flag && flag < cursor; flag++) {
            char *word = *flag;
            memmove((void *)(words + 1), (void *)words, (size_t)(flag - words) * sizeof *words);
            *words++ = word;
        }
    }
}
