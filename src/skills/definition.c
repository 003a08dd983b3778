#include "skills/definition.h"

#include <fcntl.h>
#include <strings.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "skills/front_matter.h"
#include "skills/text_file.h"

enum { MAX_NAME = 64, MAX_ARGUMENTS = 32 };

#define METADATA_PREFIX "args."

typedef LIST(hutch_skill_argument) argument_list;

/* Names and descriptions go into lists with one line for each. */
static const char *one_line(struct arena *arena, const char *text) {
    char *line = text ? arena_take(arena, strlen(text) + 1) : NULL, *end = line;
    if (!line)
        return "";
    while (*(text += strspn(text, " \t\r\n"))) {
        size_t length = strcspn(text, " \t\r\n");
        if (end != line)
            *end++ = ' ';
        end = mempcpy(end, text, length);
        text += length;
    }
    *end = '\0';
    return line;
}

/* The format allows letters beyond ASCII, so all of those pass. */
static bool is_regular_name(const char *name) {
    size_t characters = 0;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool inner_hyphen = *at == '-' && characters && at[1] && at[1] != '-';
        if (!inner_hyphen && *at < 0x80 && !strchr("abcdefghijklmnopqrstuvwxyz0123456789", *at))
            return false;
        characters += *at < 0x80 || *at >= 0xc0;
    }
    return characters <= MAX_NAME;
}

static const char *choose_name(hutch_skills *skills, const struct node *front, const char *path,
                               const char *dir, const char *found_as) {
    struct arena *arena = &skills->arena;
    const char *name = one_line(arena, node_get(front, "name").text);
    if (!*name) {
        name = one_line(arena, path_name(dir));
        skills_warn(skills, path, "it has no name, so its folder's is used; add 'name: ...'");
    } else if (!text_equal(name, found_as) && !text_equal(name, path_name(dir))) {
        skills_warn(skills, path,
                    arena_format(arena, "its name '%s' is not its folder's; rename one", name));
    }
    if (!is_regular_name(name))
        skills_warn(skills, path,
                    "a name should be up to 64 lower-case letters, digits and single hyphens");
    if (text_equal(name, "list"))
        skills_warn(skills, path, "the skill tool takes 'list' for a request to list; rename it");
    return name;
}

/* Sets one field of the argument `name`, which is added if it is new. Unknown fields pass. */
static hutch_status declare(struct arena *arena, argument_list *arguments, const char *name,
                            const char *field, const char *value, hutch_error *err) {
    if (!*name || name[strspn(name, ARGUMENT_LETTERS)])
        return error_set(err, HUTCH_INVALID,
                         "'%s' cannot name an argument; use ASCII letters, digits, '_' and '-'",
                         name);
    size_t index = 0;
    while (index < arguments->count && !text_equal(arguments->at[index].name, name))
        index++;
    if (index == MAX_ARGUMENTS)
        return error_set(err, HUTCH_LIMIT, "it has more than %d arguments", MAX_ARGUMENTS);
    if (index == arguments->count)
        LIST_ADD(arena, arguments,
                 (hutch_skill_argument){.name = arena_text(arena, name), .description = ""});
    if (index == arguments->count)
        return error_no_memory(err);

    hutch_skill_argument *argument = &arguments->at[index];
    if (value && text_equal(field, "description")) {
        argument->description = one_line(arena, value);
    } else if (value && text_equal(field, "default")) {
        argument->initial = arena_text(arena, value);
    } else if (value && text_equal(field, "required")) {
        argument->required = !strcasecmp(value, "true") || !strcasecmp(value, "yes");
        if (!argument->required && strcasecmp(value, "false") != 0 && strcasecmp(value, "no") != 0)
            return error_set(err, HUTCH_INVALID, "'required' of '%s' must be true or false", name);
    }
    return HUTCH_OK;
}

static hutch_status declare_from_list(struct arena *arena, argument_list *arguments,
                                      struct node list, hutch_error *err) {
    static const char *const fields[] = {"description", "default", "required", NULL};
    if (list.kind != NODE_LIST && list.kind != NODE_NULL)
        return error_set(err, HUTCH_INVALID, "'args' must be a list of entries like '- name: x'");
    if (list.items.count > MAX_ARGUMENTS)
        return error_set(err, HUTCH_LIMIT, "it has more than %d arguments", MAX_ARGUMENTS);
    FOR_EACH (entry, list.items) {
        const char *name = entry->text ? entry->text : node_get(entry, "name").text;
        if (!name)
            return error_set(err, HUTCH_INVALID, "an entry of 'args' has no name; add 'name: ...'");
        for (const char *const *field = fields; *field; field++)
            TRY(declare(arena, arguments, name, *field, node_get(entry, *field).text, err));
    }
    return HUTCH_OK;
}

/* The format allows only texts in `metadata`, so the keys are args.NAME and args.NAME.FIELD. */
static hutch_status declare_from_metadata(struct arena *arena, argument_list *arguments,
                                          struct node metadata, hutch_error *err) {
    FOR_EACH (entry, metadata.items) {
        if (!text_starts(entry->key, METADATA_PREFIX))
            continue;
        const char *name = entry->key + strlen(METADATA_PREFIX), *dot = strchrnul(name, '.');
        TRY(declare(arena, arguments, arena_slice(arena, name, (size_t)(dot - name)),
                    *dot ? dot + 1 : "description", entry->text, err));
    }
    return HUTCH_OK;
}

static const char *without_blank_ends(struct arena *arena, const char *text) {
    size_t length = strlen(text);
    while (length && strchr(" \t\n", text[length - 1]))
        length--;
    const char *start = text;
    for (size_t i = 0; i < length && strchr(" \t\n", text[i]); i++)
        if (text[i] == '\n')
            start = text + i + 1;
    return arena_slice(arena, start, length - (size_t)(start - text));
}

hutch_status definition_read(hutch_skills *skills, const char *path, const char *found_as,
                             struct skill *out, hutch_error *err) {
    struct arena *arena = &skills->arena;
    if (!is_utf8(path))
        return error_set(err, HUTCH_INVALID, "its path is not UTF-8; rename the folder");
    SCRATCH_ARENA(scratch);
    char *text;
    struct node front;
    const char *body;
    TRY(text_file_read(&scratch, AT_FDCWD, path, 0, &text, err));
    TRY(front_matter_parse(&scratch, text, &front, &body, err));
    if (scratch.failed)
        return error_no_memory(err);

    const char *description = one_line(arena, node_get(&front, "description").text);
    if (!*description)
        return error_set(err, HUTCH_INVALID,
                         "it has no description; add 'description: ...' with a text that says "
                         "when to use it");
    argument_list arguments = {0};
    TRY(declare_from_list(arena, &arguments, node_get(&front, "args"), err));
    TRY(declare_from_metadata(arena, &arguments, node_get(&front, "metadata"), err));
    FOR_EACH (argument, arguments)
        argument->required = argument->required && !argument->initial;
    const char *dir = path_parent(arena, path);
    *out = (struct skill){
        .about = {choose_name(skills, &front, path, dir, found_as), description, dir, arguments.at,
                  arguments.count},
        .body = without_blank_ends(arena, body),
    };
    return HUTCH_OK;
}
