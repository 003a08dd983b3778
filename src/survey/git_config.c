#include "survey/git_config.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum { MAX_FILES = 64, MAX_FILE_SIZE = 1 << 20 };

struct parser {
    struct arena *arena;
    struct git_config *config;
    const char *dir, *condition, *section;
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

static void take_section(struct parser *parser) {
    parser->at++;
    parser->section = take_name(parser, "-.");
    parser->at += strspn(parser->at, " \t");
    if (*parser->at == '"') {
        char *start = ++parser->at, *end = start;
        for (; *parser->at && !strchr("\"\n", *parser->at); parser->at++) {
            parser->at += parser->at[0] == '\\' && parser->at[1];
            *end++ = *parser->at;
        }
        parser->section =
            arena_format(parser->arena, "%s.%.*s", parser->section, (int)(end - start), start);
    }
    parser->at += strcspn(parser->at, "]\n");
    parser->at += *parser->at == ']';
}

static char unescaped(char letter) {
    static const char letters[] = "ntb", meanings[] = "\n\t\b";
    const char *known = strchr(letters, letter);
    return (char)(known ? meanings[known - letters] : letter);
}

static const char *take_value(struct parser *parser) {
    char *at = parser->at + strspn(parser->at, " \t"), *start = at, *end = at, *solid = at;
    for (bool quoted = false; *at && *at != '\n' && (quoted || !strchr("#;", *at)); at++) {
        if (*at == '"') {
            quoted = !quoted;
            solid = end;
        } else if (*at == '\\' && at[1]) {
            at += 1 + (at[1] == '\r' && at[2] == '\n');
            if (*at != '\n')
                *end++ = unescaped(*at);
            solid = end;
        } else {
            *end++ = *at;
            if (quoted || !isspace((unsigned char)*at))
                solid = end;
        }
    }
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
    if (*parser->at != '=')
        return;
    parser->at++;
    const char *value = take_value(parser);
    LIST_ADD(parser->arena, &parser->config->entries,
             (struct git_entry){arena_format(parser->arena, "%s.%s", parser->section, key), value,
                                parser->condition});
    if (text_equal(key, "path"))
        follow_include(parser, value);
}

static void read_file(struct arena *arena, struct git_config *config, const char *path,
                      const char *condition) {
    if (config->files.count == MAX_FILES) {
        config->incomplete = true;
        return;
    }
    LIST_ADD(arena, &config->files, path);
    char *text = arena->failed ? NULL : file_read_text(arena, path, MAX_FILE_SIZE);
    if (text) {
        struct parser parser = {
            arena,     config, path_parent(arena, path),
            condition, "",     text + text_bom_size(text, strlen(text)),
        };
        while (*(parser.at += strspn(parser.at, " \t\r\n"))) {
            if (*parser.at == '[')
                take_section(&parser);
            else if (isalpha((unsigned char)*parser.at))
                take_entry(&parser);
            else
                parser.at += strcspn(parser.at, "\n");
        }
    } else if (errno != ENOENT && errno != ENOTDIR) {
        config->incomplete = true;
    }
}

void git_config_read(struct arena *arena, struct git_config *config, const char *path) {
    read_file(arena, config, path, NULL);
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
