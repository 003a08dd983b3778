/* Makes policies, and checks each value that goes into one. */
#include "policy/policy.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/settings.h"

enum { MAX_LIST_LENGTH = 4096, MAX_HOME_NAME = 64 };

static void *field_of(hutch_policy *policy, const struct setting *setting) {
    return (char *)policy + setting->offset;
}

static uint64_t *limit_of(struct limits *limits, const struct setting *setting) {
    return (uint64_t *)((char *)limits + setting->offset - offsetof(hutch_policy, limits));
}

struct limits limits_none(void) {
    struct limits limits;
    memset(&limits, 0xff, sizeof limits);
    return limits;
}

void limits_lower(struct limits *limits, const struct limits *ceiling) {
    struct limits highest = *ceiling;
    const struct setting *setting;
    for (size_t i = 0; (setting = setting_at(i)); i++)
        if (setting_is_limit(setting) && *limit_of(&highest, setting) < *limit_of(limits, setting))
            *limit_of(limits, setting) = *limit_of(&highest, setting);
}

hutch_policy *hutch_policy_new(void) {
    hutch_policy *policy = calloc(1, sizeof *policy);
    const struct setting *setting;
    for (size_t i = 0; policy && (setting = setting_at(i)); i++)
        if (setting_is_limit(setting))
            *limit_of(&policy->limits, setting) = setting->initial;
    return policy;
}

void hutch_policy_free(hutch_policy *policy) {
    if (policy)
        arena_free(&policy->arena);
    free(policy);
}

static void own_texts(struct arena *arena, text_list *list) {
    text_list borrowed = *list;
    *list = (text_list){0};
    FOR_EACH (text, borrowed)
        LIST_ADD(arena, list, arena_text(arena, *text));
}

hutch_policy *policy_copy(const hutch_policy *policy) {
    hutch_policy *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *policy;
    copy->arena = (struct arena){.failed = policy->arena.failed};
    own_texts(&copy->arena, &copy->files);
    const struct setting *setting;
    for (size_t i = 0; (setting = setting_at(i)); i++) {
        const char **text = (const char **)field_of(copy, setting);
        if (setting->shown.repeats)
            own_texts(&copy->arena, field_of(copy, setting));
        else if (!setting_is_limit(setting) && *text)
            *text = arena_text(&copy->arena, *text);
    }
    if (!copy->arena.failed)
        return copy;
    hutch_policy_free(copy);
    return NULL;
}

const char *policy_parse_mapping(struct arena *arena, const char *text, struct dir_mapping *out) {
    const char *first = strstr(text, "::");
    if (!first || first == text)
        return "write HOST::GUEST or HOST::GUEST::ro";
    const char *guest = first + 2, *mode = strstr(guest, "::");
    if (*guest != '/')
        return "the guest's name must be an absolute path, as in data::/data";
    if (mode && strcasecmp(mode, "::ro") != 0 && strcasecmp(mode, "::rw") != 0)
        return "only ::ro or ::rw may follow the guest's name";
    out->host = arena_slice(arena, text, (size_t)(first - text));
    out->guest = path_tidy(arena, mode ? arena_slice(arena, guest, (size_t)(mode - guest)) : guest);
    out->writable = !mode || strcasecmp(mode, "::rw") == 0;
    return text_equal(out->guest, "/") ? "use work_dir for the directory that Wasm sees at /"
                                       : NULL;
}

static const char *trimmed(struct arena *arena, const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_slice(arena, text, length);
}

/* Each of these stores a value, or returns what is wrong with it. */

static const char *set_quantity(hutch_policy *policy, const struct setting *setting,
                                const char *text) {
    struct arena *arena = &policy->arena;
    uint64_t value;
    if (!units_parse(setting->units, trimmed(arena, text), &value))
        return arena_format(arena, "write %s%s", setting->units->advice,
                            setting->most == UNLIMITED ? ", or none" : "");
    if (value < setting->least)
        return arena_format(arena, "the least is %s%s",
                            units_format(setting->units, setting->least).text,
                            setting->most == UNLIMITED ? "; write none for no limit" : "");
    if (value > setting->most && value != UNLIMITED)
        return arena_format(arena, "the most is %s",
                            units_format(setting->units, setting->most).text);
    *limit_of(&policy->limits, setting) = value < setting->most ? value : setting->most;
    return NULL;
}

static const char *set_switch(hutch_policy *policy, const struct setting *setting,
                              const char *text) {
    text = trimmed(&policy->arena, text);
    bool on = strcasecmp(text, "true") == 0;
    if (!on && strcasecmp(text, "false") != 0)
        return "write true or false";
    *limit_of(&policy->limits, setting) = on;
    return NULL;
}

static const char *set_choice(hutch_policy *policy, const struct setting *setting,
                              const char *text) {
    text = trimmed(&policy->arena, text);
    const char *advice = "write one of";
    for (size_t i = 0; setting->choices[i]; i++) {
        advice = arena_format(&policy->arena, "%s%s %s", advice, i ? "," : "", setting->choices[i]);
        if (strcasecmp(text, setting->choices[i]) == 0) {
            *(const char **)field_of(policy, setting) = setting->choices[i];
            return NULL;
        }
    }
    return advice;
}

static const char *add_to_list(hutch_policy *policy, const struct setting *setting,
                               const char *text) {
    text_list *list = field_of(policy, setting);
    if (list->count == MAX_LIST_LENGTH)
        return arena_format(&policy->arena, "a list holds at most %d values", MAX_LIST_LENGTH);
    LIST_ADD(&policy->arena, list, arena_text(&policy->arena, text));
    return NULL;
}

static const char *add_variable(hutch_policy *policy, const struct setting *setting,
                                const char *text) {
    if (!*text || *text == '=')
        return "write NAME=VALUE, or NAME to pass the caller's value on";
    if (strchr(text, '='))
        return add_to_list(policy, setting, text);
    const char *inherited = getenv(text);
    if (!inherited)
        return NULL;
    return add_to_list(policy, setting, arena_format(&policy->arena, "%s=%s", text, inherited));
}

static const char *add_module(hutch_policy *policy, const struct setting *setting,
                              const char *text) {
    const char *at = text = trimmed(&policy->arena, text);
    while (isalnum((unsigned char)*at) || *at == '_' || *at == '.' || *at & 0x80)
        at++;
    if (*at || !*text || *text == '.')
        return "write one name as an import would, such as numpy or matplotlib.pyplot";
    return add_to_list(policy, setting, text);
}

static const char *set_path(hutch_policy *policy, const struct setting *setting, const char *text) {
    if (!*text)
        return "the path is empty";
    if (strlen(text) >= PATH_MAX)
        return "the path is too long";
    if (setting->type == SETTING_PATH) {
        *(const char **)field_of(policy, setting) = arena_text(&policy->arena, text);
        return NULL;
    }
    struct dir_mapping mapping;
    const char *problem = setting->type == SETTING_MAPPINGS
                              ? policy_parse_mapping(&policy->arena, text, &mapping)
                              : NULL;
    return problem ? problem : add_to_list(policy, setting, text);
}

static const char *add_checked(hutch_policy *policy, const struct setting *setting,
                               const char *text) {
    text = trimmed(&policy->arena, text);
    const char *problem = setting->check(&policy->arena, text);
    return problem ? problem : add_to_list(policy, setting, text);
}

const char *policy_check_name(struct arena *arena, const char *text) {
    if (!*text || *text == '.' || *text == '-' || text[strspn(text, HOME_NAME_LETTERS)] ||
        strlen(text) > MAX_HOME_NAME)
        return arena_format(arena,
                            "write a name, not a path: up to %d letters, digits, dots, dashes and "
                            "underscores, with no dot or dash first",
                            MAX_HOME_NAME);
    return NULL;
}

static const char *set_stage(hutch_policy *policy, const char *text) {
    text = trimmed(&policy->arena, text);
    const char *problem = policy_check_name(&policy->arena, text);
    if (!problem)
        policy->stage = text;
    return problem;
}

static const char *set_home(hutch_policy *policy, const char *text) {
    text = trimmed(&policy->arena, text);
    const char *problem = policy_check_name(&policy->arena, text);
    if (problem)
        return problem;
    if (strcasecmp(text, HOME_THROWN_AWAY) == 0)
        text = HOME_THROWN_AWAY;
    policy->home = strcasecmp(text, HOME_PER_WORK_DIR) == 0 ? HOME_PER_WORK_DIR : text;
    return NULL;
}

static const char *store(hutch_policy *policy, const struct setting *setting, const char *text) {
    switch (setting->type) {
    case SETTING_QUANTITY:
        return set_quantity(policy, setting, text);
    case SETTING_SWITCH:
        return set_switch(policy, setting, text);
    case SETTING_CHOICE:
        return set_choice(policy, setting, text);
    case SETTING_MODULES:
        return add_module(policy, setting, text);
    case SETTING_STAGE:
        return set_stage(policy, text);
    case SETTING_HOME:
        return set_home(policy, text);
    case SETTING_ENV:
        return add_variable(policy, setting, text);
    case SETTING_PATTERNS:
    case SETTING_PORTS:
    case SETTING_SECRETS:
        return add_checked(policy, setting, text);
    default:
        return set_path(policy, setting, text);
    }
}

hutch_status hutch_policy_set(hutch_policy *policy, const char *key, const char *value,
                              hutch_error *err) {
    const struct setting *setting;
    TRY(setting_find(key, &setting, err));
    const char *problem = store(policy, setting, value);
    if (policy->arena.failed)
        return error_no_memory(err);
    bool may_be_secret = setting->type == SETTING_ENV || setting->type == SETTING_SECRETS;
    if (problem)
        return error_set(err, HUTCH_INVALID, "bad value '%.*s' for %s (--%s): %s",
                         may_be_secret ? (int)strcspn(value, "=") : 200, value, setting->shown.key,
                         setting->shown.flag, problem);
    policy->given |= setting_bit(setting);
    return HUTCH_OK;
}

static hutch_status check_per_call(const struct setting *setting, hutch_error *err) {
    if (setting->shown.per_call)
        return HUTCH_OK;
    return error_set(err, HUTCH_INVALID,
                     "%s belongs to the whole sandbox; set it in the sandbox's policy, or give "
                     "--%s when the sandbox starts%s",
                     setting->shown.key, setting->shown.flag,
                     setting->shown.while_open ? " or to 'hutch allow'" : "");
}

bool policy_gives(const hutch_policy *policy, const char *key) {
    const struct setting *setting;
    return setting_find(key, &setting, NULL) == HUTCH_OK && policy->given & setting_bit(setting);
}

hutch_status policy_set_for_call(hutch_policy *overlay, const char *key, const char *value,
                                 hutch_error *err) {
    const struct setting *setting;
    TRY(setting_find(key, &setting, err));
    TRY(check_per_call(setting, err));
    return hutch_policy_set(overlay, key, value, err);
}

hutch_status policy_copy_for_call(hutch_policy *overlay, const hutch_policy *from,
                                  hutch_error *err) {
    const struct setting *setting;
    for (size_t i = 0; from->given && (setting = setting_at(i)); i++) {
        if (!(from->given & setting_bit(setting)))
            continue;
        TRY(check_per_call(setting, err));
        const void *field = (const char *)from + setting->offset;
        if (setting_is_limit(setting))
            *limit_of(&overlay->limits, setting) = *(const uint64_t *)field;
        else /* The other settings of a call are lists. */
            FOR_EACH (value, *(const text_list *)field)
                TRY(hutch_policy_set(overlay, setting->shown.key, *value, err));
        overlay->given |= setting_bit(setting);
    }
    return HUTCH_OK;
}

hutch_status policy_narrow(struct limits *limits, const hutch_policy *overlay, hutch_error *err) {
    struct limits asked = overlay->limits;
    const struct setting *setting;
    for (size_t i = 0; overlay->given && (setting = setting_at(i)); i++) {
        if (!setting_is_limit(setting) || !(overlay->given & setting_bit(setting)))
            continue;
        uint64_t *limit = limit_of(limits, setting);
        if (*limit_of(&asked, setting) > *limit)
            return error_set(err, HUTCH_DENIED,
                             "a call cannot widen %s, which is %s in this sandbox; change the "
                             "sandbox's policy",
                             setting->shown.key,
                             setting->units ? units_format(setting->units, *limit).text : "false");
        *limit = *limit_of(&asked, setting);
    }
    return HUTCH_OK;
}
