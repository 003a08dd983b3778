/* Finds the skills' folders. */
#include <strings.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"
#include "sandbox/own_programs.h"
#include "skills/definition.h"
#include "survey/parts.h"

enum { MAX_DEPTH = 5, MAX_FOLDERS = 2000 };

#define SKILL_FILE "SKILL.md"

struct place {
    const char *dir; /* Without links. */
    const char *name;
    int depth;
};

/* The search of one source. It is breadth first, so a huge subtree cannot crowd out its siblings.
 */
struct search {
    hutch_skills *skills;
    struct view *view;
    const char *root;
    LIST(struct place) places;
    text_list names;
    size_t skill_files;
};

struct listing {
    const char *skill_file;
    text_list folders, links;
};

static int compare_places(const void *a, const void *b) {
    return strcmp(((const struct place *)a)->name, ((const struct place *)b)->name);
}

static bool list_folder(struct arena *arena, const char *dir, struct listing *listing) {
    FOLDER(folder, dir);
    for (const struct dirent *entry; (entry = folder_next(&folder));) {
        const char *name = entry->d_name;
        if (entry->d_type != DT_DIR && strcasecmp(name, SKILL_FILE) == 0) {
            /* Capitals sort first, so the proper spelling wins. */
            if (!listing->skill_file || strcmp(name, listing->skill_file) < 0)
                listing->skill_file = arena_text(arena, name);
        } else if (text_equal(name, ".git") || text_equal(name, "node_modules")) {
            continue;
        } else if (entry->d_type == DT_DIR) {
            LIST_ADD(arena, &listing->folders, arena_text(arena, name));
        } else if (entry->d_type == DT_LNK) {
            LIST_ADD(arena, &listing->links, arena_text(arena, name));
        }
    }
    return folder.fd >= 0;
}

static void enqueue(struct search *search, struct place place) {
    if (search->places.count == MAX_FOLDERS) {
        skills_warn(search->skills, search->root,
                    "only its first 2000 folders were searched; name one closer to the skills");
        return;
    }
    FOR_EACH (known, search->places)
        if (text_equal(known->dir, place.dir))
            return;
    LIST_ADD(&search->view->arena, &search->places, place);
}

static void enqueue_children(struct search *search, struct place parent,
                             const struct listing *listing) {
    struct arena *arena = &search->view->arena;
    size_t first = search->places.count;
    int depth = parent.depth + 1;
    FOR_EACH (name, listing->folders)
        enqueue(search, (struct place){path_join(arena, parent.dir, *name), *name, depth});
    FOR_EACH (name, listing->links)
        enqueue(search, (struct place){file_resolve(arena, parent.dir, *name, NULL), *name, depth});
    qsort(search->places.at + first, search->places.count - first, sizeof parent, compare_places);
}

static hutch_status take_skill(struct search *search, struct place place, const char *path,
                               hutch_error *err) {
    struct view *view = search->view;
    if (view->caller_home && path_below(place.dir, view->caller_home))
        return error_set(err, HUTCH_DENIED,
                         "guests can read a skill's folder, and this one holds your whole home; "
                         "give the skill a folder of its own");
    struct skill skill;
    TRY(definition_read(search->skills, path, place.name, &skill, err));
    if (list_has(&search->names, skill.about.name))
        return error_set(err, HUTCH_INVALID, "another skill in %s is named '%s'; rename one",
                         search->root, skill.about.name);
    LIST_ADD(&view->arena, &search->names, skill.about.name);
    return skills_add(search->skills, skill, err);
}

/* Returns false, with the cause in errno, if the folder cannot be listed. */
static bool visit(struct search *search, struct place place) {
    struct arena *arena = &search->view->arena;
    struct listing listing = {0};
    if (!list_folder(arena, place.dir, &listing))
        return false;
    if (listing.skill_file) {
        const char *path = path_join(arena, place.dir, listing.skill_file);
        hutch_error problem;
        search->skill_files++;
        if (take_skill(search, place, path, &problem) != HUTCH_OK)
            skills_warn(search->skills, path, arena_format(arena, "skipped: %s", problem.message));
    } else if (place.depth < MAX_DEPTH) {
        enqueue_children(search, place, &listing);
    }
    return true;
}

static void warn_unlisted(struct search *search, const char *dir) {
    skills_warn(search->skills, dir,
                arena_format(&search->view->arena, "cannot look for skills here: %m"));
}

/* A source that the policy does not name may be missing or empty. */
static hutch_status load_source(hutch_skills *skills, struct view *view, const char *path,
                                bool named, hutch_error *err) {
    const char *root = file_resolve(&view->arena, view->caller_dir, path, NULL);
    struct search search = {.skills = skills, .view = view, .root = root};
    struct place top = {root, path_name(path), 0};
    enqueue(&search, top);
    if (view->arena.failed)
        return error_no_memory(err);
    if (!visit(&search, top)) {
        if (named)
            return error_set(err, HUTCH_INVALID,
                             "cannot open the skill dir '%s': %m; give --skill-dir a folder that "
                             "is a skill or holds skills",
                             path);
        if (errno != ENOENT)
            warn_unlisted(&search, root);
    }
    for (size_t i = 1; i < search.places.count; i++)
        if (!visit(&search, search.places.at[i]) && errno != ENOTDIR)
            warn_unlisted(&search, search.places.at[i].dir);
    if (named && !search.skill_files)
        skills_warn(skills, root,
                    arena_format(&view->arena, "no " SKILL_FILE " is here or up to %d folders down",
                                 MAX_DEPTH));
    return HUTCH_OK;
}

static hutch_status load_sources(hutch_skills *skills, struct view *view,
                                 const hutch_policy *policy, hutch_error *err) {
    struct arena *arena = &view->arena;
    struct caller caller = {0};
    char program_dir[PATH_MAX];
    TRY(caller_look_up(view, &caller, err));
    TRY(own_programs_find(program_dir, err));
    TRY(load_source(skills, view, path_join(arena, program_dir, SHARE_DIR "/skills"), false, err));
    const char *config = caller_xdg_dir(view, "XDG_CONFIG_HOME", ".config");
    if (config)
        TRY(load_source(skills, view, path_join(arena, config, "hutch/skills"), false, err));
    FOR_EACH (dir, policy->skill_dirs)
        TRY(load_source(skills, view, caller_expand(view, *dir), true, err));
    return arena->failed || skills->arena.failed ? error_no_memory(err) : HUTCH_OK;
}

hutch_status hutch_skills_load(const hutch_policy *policy, hutch_skills **out, hutch_error *err) {
    hutch_skills *skills = calloc(1, sizeof *skills);
    if (!skills)
        return error_no_memory(err);
    /* Only who and where the caller is gets filled in, so that paths mean what they do to guards.
     */
    struct view view = {0};
    hutch_status status = load_sources(skills, &view, policy, err);
    arena_free(&view.arena);
    if (status == HUTCH_OK)
        *out = skills;
    else
        hutch_skills_free(skills);
    return status;
}
