#include "tools/manifest.h"

#include <fcntl.h>
#include <strings.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/program.h"
#include "tools/schema.h"

#define MANIFEST "tool.json"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum { MAX_MANIFEST_SIZE = 1 << 20, MAX_NESTING = 256, MAX_TOOLS = 1024, MAX_NAME = 128 };

enum field { NAME, DESCRIPTION, INPUT_SCHEMA, POLICY, FIELD_COUNT };

static const char *const field_names[FIELD_COUNT] = {"name", "description", "input_schema",
                                                     "policy"};
static const char *const file_accesses[] = {
    [FILES_WRITE] = "write", [FILES_READ] = "read", [FILES_NONE] = "none"};
static const char *const file_tools[] = {"read", "write", "edit", "glob", "grep"};
static const char *const narrowing_keys[] = {
    "timeout", "max_cpu_time", "max_memory", "max_stack", "fuel", "max_file_size", "max_output",
};

static size_t index_of(const char *word, const char *const *words, size_t count) {
    size_t i = 0;
    while (i < count && (!word || strcasecmp(word, words[i]) != 0))
        i++;
    return i;
}

struct module_call manifests_built_in(hutch_toolbox *toolbox, const char *path) {
    return (struct module_call){
        .path = path,
        .built_in_cache = path_join(&toolbox->arena, toolbox->share_dir, "cache"),
        .ceiling = limits_none(),
    };
}

/* Each of these returns what is wrong, or NULL. */

static const char *read_narrowing(struct arena *arena, const char *key, yyjson_val *value,
                                  struct module_call *module) {
    if (strcasecmp(key, "files") == 0) {
        module->files =
            (enum file_access)index_of(yyjson_get_str(value), file_accesses, COUNT(file_accesses));
        return module->files < COUNT(file_accesses) ? NULL
                                                    : "policy.files must be none, read or write";
    }
    if (index_of(key, narrowing_keys, COUNT(narrowing_keys)) == COUNT(narrowing_keys))
        return arena_format(
            arena,
            "a manifest can only narrow the policy, and '%.80s' is not one of files, timeout, "
            "max_cpu_time, max_memory, max_stack, fuel, max_file_size and max_output",
            key);
    hutch_policy scratch = {.limits = module->ceiling};
    hutch_error error;
    const char *text = yyjson_is_str(value) ? yyjson_get_str(value) : json_write(arena, value);
    bool accepted = hutch_policy_set(&scratch, key, text, &error) == HUTCH_OK;
    module->ceiling = scratch.limits;
    arena_free(&scratch.arena);
    return accepted ? NULL : arena_text(arena, error.message);
}

/* An unknown field is an error, since a misspelt "policy" would leave the tool with more access. */
static const char *sort_fields(struct arena *arena, yyjson_val *root, yyjson_val **fields) {
    if (!yyjson_is_obj(root))
        return "a manifest is a JSON object";
    if (json_is_deeper_than(root, MAX_NESTING))
        return arena_format(arena, "a manifest may nest at most %d levels", MAX_NESTING);
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        const char *name = yyjson_get_str(key);
        size_t field = strcasecmp(name, "inputSchema") ? index_of(name, field_names, FIELD_COUNT)
                                                       : INPUT_SCHEMA;
        if (field == FIELD_COUNT)
            return arena_format(
                arena,
                "unknown field '%.80s'; a manifest has name, description, input_schema and policy",
                name);
        if (fields[field])
            return arena_format(arena, "%s is given twice; keep one", field_names[field]);
        fields[field] = yyjson_obj_iter_get_val(key);
    }
    return NULL;
}

static const char *read_manifest(struct arena *arena, yyjson_val *root, struct tool *tool) {
    yyjson_val *fields[FIELD_COUNT] = {0};
    const char *problem = sort_fields(arena, root, fields);
    if (problem)
        return problem;
    const char *name = tool->shown.name = yyjson_get_str(fields[NAME]);
    if (!name || !*name || strspn(name, NAME_CHARACTERS) != yyjson_get_len(fields[NAME]) ||
        strlen(name) > MAX_NAME)
        return "it needs a name of 1 to 128 letters, digits, '_', '.' and '-'";
    tool->shown.description = yyjson_get_str(fields[DESCRIPTION]);
    if (!tool->shown.description || !*tool->shown.description)
        return "it needs a description, which tells a model when to use the tool";
    tool->schema = fields[INPUT_SCHEMA];
    problem = schema_review(arena, tool->schema);
    if (problem)
        return arena_format(arena, "input_schema: %s", problem);
    tool->shown.input_schema = json_write(arena, tool->schema);

    if (fields[POLICY] && !yyjson_is_obj(fields[POLICY]))
        return "policy must be an object, as in {\"files\": \"read\"}";
    yyjson_obj_iter members = yyjson_obj_iter_with(fields[POLICY]);
    for (yyjson_val *key; !problem && (key = yyjson_obj_iter_next(&members));)
        problem =
            read_narrowing(arena, yyjson_get_str(key), yyjson_obj_iter_get_val(key), &tool->module);
    tool->shown.read_only = tool->module.files != FILES_WRITE;
    return problem;
}

static hutch_status add_tool(hutch_toolbox *toolbox, const char *manifest,
                             struct module_call module, hutch_error *err) {
    struct arena *arena = &toolbox->arena;
    SCOPED(buffer_free) struct buffer text = {.limit = MAX_MANIFEST_SIZE};
    SCOPED(drop_fd) int fd = open(manifest, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || !file_read_all(fd, &text))
        return error_set(err, HUTCH_INVALID,
                         "cannot read %s: %m; a manifest is a file of at most 1 MiB", manifest);
    const char *problem = NULL;
    yyjson_val *root = json_read(arena, text.data, text.length, &problem);
    if (!root)
        return error_set(err, HUTCH_INVALID, "%s:%s; a manifest is a JSON object in UTF-8",
                         manifest, problem);
    struct tool tool = {.run = run_wasm_tool, .module = module};
    problem = read_manifest(arena, root, &tool);
    if (problem)
        return error_set(err, HUTCH_INVALID, "%s: %s", manifest, problem);
    tool.shown.in_order = module.built_in_cache && index_of(tool.shown.name, file_tools,
                                                            COUNT(file_tools)) < COUNT(file_tools);
    FOR_EACH (other, toolbox->tools) {
        /* One folder may be reached by two names. */
        if (other->module.path && text_equal(other->module.path, module.path))
            return HUTCH_OK;
        if (text_equal(other->shown.name, tool.shown.name))
            return error_set(err, HUTCH_INVALID,
                             "%s: there is already a tool '%s'; rename this one", manifest,
                             tool.shown.name);
    }
    if (toolbox->tools.count == MAX_TOOLS)
        return error_set(err, HUTCH_LIMIT, "there are more than %d tools; give fewer tool dirs",
                         MAX_TOOLS);
    LIST_ADD(arena, &toolbox->tools, tool);
    return HUTCH_OK;
}

struct contents {
    const char *manifest;
    text_list modules, folders;
};

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool list_contents(struct arena *arena, const char *path, struct contents *out) {
    *out = (struct contents){0};
    FOLDER(dir, path);
    for (struct dirent *entry; (entry = folder_next(&dir));) {
        const char *inner = path_join(arena, path, entry->d_name);
        if (*entry->d_name == '.')
            continue;
        if (strcasecmp(entry->d_name, MANIFEST) == 0)
            out->manifest = inner;
        else if (program_has_wasm_name(entry->d_name))
            LIST_ADD(arena, &out->modules, inner);
        else if (entry->d_type == DT_DIR || entry->d_type == DT_LNK)
            LIST_ADD(arena, &out->folders, inner);
    }
    if (out->folders.count)
        qsort((void *)out->folders.at, out->folders.count, sizeof *out->folders.at, by_text);
    return dir.fd >= 0;
}

/* A link can lead out of the guarded tool dir, to a file that guests could rewrite. */
static hutch_status check_guarded(hutch_toolbox *toolbox, const char *file, const char **real,
                                  hutch_error *err) {
    const struct view *view = &toolbox->sandbox->view;
    *real = file_resolve(&toolbox->arena, "/", file, NULL);
    if (view_judge(view, &toolbox->arena, *real, S_IFREG, true).allowed)
        return error_set(err, HUTCH_DENIED,
                         "guests could change the tool's file %s; move it out of their reach, or "
                         "name its own folder with --tool-dir",
                         *real);
    return HUTCH_OK;
}

static hutch_status load_folder(hutch_toolbox *toolbox, const char *path,
                                const struct contents *contents, bool built_in, hutch_error *err) {
    if (!contents->manifest && !contents->modules.count)
        return HUTCH_OK;
    if (!contents->manifest || contents->modules.count != 1)
        return error_set(err, HUTCH_INVALID,
                         "%s: a tool's folder holds " MANIFEST " and exactly one .wasm file", path);
    if (built_in)
        return add_tool(toolbox, contents->manifest,
                        manifests_built_in(toolbox, *contents->modules.at), err);
    struct module_call module = {.ceiling = limits_none()};
    const char *manifest;
    TRY(check_guarded(toolbox, contents->manifest, &manifest, err));
    TRY(check_guarded(toolbox, *contents->modules.at, &module.path, err));
    return add_tool(toolbox, manifest, module, err);
}

enum source { BUILT_IN, USUAL_DIR, NAMED_DIR };

/* A tool dir is one tool's folder, or holds such folders. */
static hutch_status load_dir(hutch_toolbox *toolbox, const char *path, enum source source,
                             hutch_error *err) {
    struct contents outer, inner;
    if (!list_contents(&toolbox->arena, path, &outer) && (source == NAMED_DIR || errno != ENOENT))
        return error_set(err, HUTCH_INVALID, "cannot read the tool dir %s: %m; correct the path",
                         path);
    if (outer.manifest || !outer.folders.count)
        return load_folder(toolbox, path, &outer, source == BUILT_IN, err);
    FOR_EACH (folder, outer.folders) {
        if (!list_contents(&toolbox->arena, *folder, &inner) && errno != ENOTDIR)
            return error_set(err, HUTCH_INVALID, "cannot read the tool's folder %s: %m", *folder);
        TRY(load_folder(toolbox, *folder, &inner, source == BUILT_IN, err));
    }
    return HUTCH_OK;
}

hutch_status manifests_load(hutch_toolbox *toolbox, const hutch_policy *policy, hutch_error *err) {
    struct arena *arena = &toolbox->arena;
    const struct view *view = &toolbox->sandbox->view;
    if (toolbox->sandbox->jail.has_worker)
        TRY(load_dir(toolbox, path_join(arena, toolbox->share_dir, "tools"), BUILT_IN, err));
    if (view->config_dir)
        TRY(load_dir(toolbox, path_join(arena, view->config_dir, "tools"), USUAL_DIR, err));
    FOR_EACH (dir, policy->tool_dirs)
        TRY(load_dir(
            toolbox,
            path_join(arena, view->caller_dir, path_expand_home(arena, view->caller_home, *dir)),
            NAMED_DIR, err));
    return HUTCH_OK;
}
