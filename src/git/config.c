#include "git/config.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* Git's own list, which is shorter than isspace's. */
#define BLANKS " \t\r"

/* Each entry repeats its section's name, so a small file could otherwise fill any memory. */
enum { MAX_FILES = 64, MAX_ENTRIES_SIZE = 8 << 20 };

static const char escape_letters[] = "ntb\\\"", escape_meanings[] = "\n\t\b\\\"";

struct parser {
    struct arena *arena;
    struct git_config *config;
    const char *dir; /* NULL if includes are not followed. */
    const char *condition, *section;
    char *at; /* Values are unquoted in place. */
};

static void read_file(struct arena *arena, struct git_config *config, const char *path,
                      const char *condition);

static const char *take_name(struct parser *parser, const char *also) {
    char *start = parser->at;
    for (; isalnum((unsigned char)*parser->at) || (*parser->at && strchr(also, *parser->at));
         parser->at++)
        *parser->at = (char)tolower((unsigned char)*parser->at);
    return arena_slice(parser->arena, start, (size_t)(parser->at - start));
}

static void require(struct parser *parser, bool holds) {
    parser->config->malformed |= !holds;
}

static void take_section(struct parser *parser) {
    parser->at++;
    parser->section = take_name(parser, "-.");
    require(parser, isalnum((unsigned char)*parser->section));
    size_t blanks = strspn(parser->at, BLANKS);
    if (blanks && parser->at[blanks] == '"') {
        char *start = parser->at += blanks + 1, *end = start;
        for (; *parser->at && !strchr("\"\n", *parser->at); parser->at++) {
            parser->at += parser->at[0] == '\\' && parser->at[1] && parser->at[1] != '\n';
            *end++ = *parser->at;
        }
        parser->section =
            arena_format(parser->arena, "%s.%.*s", parser->section, (int)(end - start), start);
        parser->at += *parser->at == '"';
    }
    require(parser, *parser->at == ']');
    parser->at += strcspn(parser->at, "]\n");
    parser->at += *parser->at == ']';
}

static char unescaped(struct parser *parser, char letter) {
    const char *known = strchr(escape_letters, letter);
    require(parser, known);
    return (char)(known ? escape_meanings[known - escape_letters] : letter);
}

static const char *take_value(struct parser *parser) {
    char *at = parser->at, *start = at, *end = at, *solid = at;
    bool quoted = false;
    for (; *at && *at != '\n' && (quoted || !strchr("#;", *at)); at++) {
        if (*at == '"') {
            quoted = !quoted;
            solid = end;
        } else if (*at == '\\' && at[1]) {
            at += 1 + (at[1] == '\r' && at[2] == '\n');
            if (*at != '\n')
                *end++ = unescaped(parser, *at);
            solid = end;
        } else if (quoted || !strchr(BLANKS, *at)) {
            require(parser, *at != '\\');
            *end++ = *at;
            solid = end;
        } else if (end > start) {
            *end++ = *at;
        }
    }
    require(parser, !quoted);
    parser->at = at;
    return arena_slice(parser->arena, start, (size_t)(solid - start));
}

/* Every include is read, whatever its condition, since its files need guarding all the same. */
static void follow_include(struct parser *parser, const char *value) {
    const char *condition = parser->condition;
    if (text_starts(parser->section, "includeif."))
        condition = parser->section + strlen("includeif.");
    else if (!text_equal(parser->section, "include"))
        return;
    read_file(parser->arena, parser->config,
              git_config_path(parser->arena, parser->config, parser->dir, value), condition);
}

static void take_entry(struct parser *parser) {
    const char *key = take_name(parser, "-");
    parser->at += strspn(parser->at, " \t");
    bool has_value = *parser->at == '=';
    parser->at += has_value;
    require(parser, *parser->section && (has_value || !*parser->at || *parser->at == '\n' ||
                                         text_starts(parser->at, "\r\n")));
    const char *value = has_value ? take_value(parser) : "true";
    parser->config->size += sizeof(struct git_entry) + strlen(parser->section) + strlen(key);
    LIST_ADD(parser->arena, &parser->config->entries,
             (struct git_entry){arena_format(parser->arena, "%s.%s", parser->section, key), value,
                                parser->condition});
    if (parser->dir && has_value && text_equal(key, "path"))
        follow_include(parser, value);
}

static void parse(struct parser parser) {
    parser.section = "";
    parser.at += text_bom_size(parser.at, strlen(parser.at));
    while (*(parser.at += strspn(parser.at, BLANKS "\n"))) {
        if (parser.config->size > MAX_ENTRIES_SIZE) {
            parser.config->malformed = parser.config->incomplete = true;
            return;
        }
        if (*parser.at == '[') {
            take_section(&parser);
        } else if (isalpha((unsigned char)*parser.at)) {
            take_entry(&parser);
        } else {
            require(&parser, strchr("#;", *parser.at));
            parser.at += strcspn(parser.at, "\n");
        }
    }
}

static void read_file(struct arena *arena, struct git_config *config, const char *path,
                      const char *condition) {
    if (config->files.count == MAX_FILES) {
        config->incomplete = true;
        return;
    }
    LIST_ADD(arena, &config->files, path);
    char *text = arena->failed ? NULL : file_read_text(arena, path, GIT_CONFIG_MAX_SIZE);
    if (text)
        parse((struct parser){arena, config, path_parent(arena, path), condition, .at = text});
    else if (errno != ENOENT && errno != ENOTDIR)
        config->incomplete = true;
}

void git_config_read(struct arena *arena, struct git_config *config, const char *path) {
    read_file(arena, config, path, NULL);
}

void git_config_read_one(struct arena *arena, struct git_config *config, int file,
                         struct buffer *text) {
    text->limit = GIT_CONFIG_MAX_SIZE;
    char *copy = file_read_all(file, text) ? arena_take(arena, text->length + 1) : NULL;
    if (copy)
        parse((struct parser){arena, config, .at = memcpy(copy, text->data, text->length + 1)});
    /* Git reads on after a NUL. */
    config->malformed |= !copy || arena->failed || strlen(text->data) != text->length;
}

static void put_quoted(struct buffer *into, const char *text, size_t length, const char *special) {
    buffer_put(into, "\"", 1);
    for (const char *at = text; at < text + length; at++) {
        const char *known = strchr(special, *at) ? strchr(escape_meanings, *at) : NULL;
        if (known)
            buffer_put(into, "\\", 1);
        buffer_put(into, known ? &escape_letters[known - escape_meanings] : at, 1);
    }
    buffer_put(into, "\"", 1);
}

void git_config_write(const struct git_config *config, struct buffer *into) {
    const char *previous = "";
    size_t previous_length = 0;
    FOR_EACH (entry, config->entries) {
        const char *first_dot = strchr(entry->name, '.'), *last_dot = strrchr(entry->name, '.');
        size_t length = (size_t)(last_dot - entry->name);
        if (length != previous_length || strncmp(entry->name, previous, length) != 0) {
            buffer_put(into, "[", 1);
            buffer_put(into, entry->name, (size_t)(first_dot - entry->name));
            if (first_dot < last_dot) {
                buffer_put(into, " ", 1);
                put_quoted(into, first_dot + 1, (size_t)(last_dot - first_dot - 1), "\\\"");
            }
            buffer_put(into, "]\n", 2);
        }
        previous = entry->name;
        previous_length = length;
        buffer_put(into, "\t", 1);
        buffer_put(into, last_dot + 1, strlen(last_dot + 1));
        buffer_put(into, " = ", 3);
        put_quoted(into, entry->value, strlen(entry->value), escape_meanings);
        buffer_put(into, "\n", 1);
    }
}

const char *git_config_path(struct arena *arena, const struct git_config *config, const char *from,
                            const char *value) {
    return path_join(arena, from, path_expand_home(arena, config->home, value));
}

/* Only gitdir conditions are weighed, and their "*" may match a slash. */
static bool condition_holds(struct arena *arena, const struct git_config *config,
                            const char *condition, const char *git_dir) {
    bool fold = text_starts(condition, "gitdir/i:");
    if (!git_dir || (!fold && !text_starts(condition, "gitdir:")))
        return false;
    const char *pattern = git_config_path(arena, config, "*", strchr(condition, ':') + 1);
    if (*pattern && pattern[strlen(pattern) - 1] == '/')
        pattern = arena_format(arena, "%s*", pattern);
    return fnmatch(pattern, git_dir, fold ? FNM_CASEFOLD : 0) == 0;
}

const char *git_config_get(struct arena *arena, const struct git_config *config, const char *name,
                           const char *git_dir) {
    const char *value = NULL;
    FOR_EACH (entry, config->entries)
        if (text_equal(entry->name, name) &&
            (!entry->condition || condition_holds(arena, config, entry->condition, git_dir)))
            value = entry->value;
    return value;
}
