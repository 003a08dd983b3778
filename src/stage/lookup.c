#include "stage/lookup.h"

#include <fcntl.h>
#include <limits.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "stage/journal.h"
#include "survey/survey.h"

static hutch_status list_names(struct arena *arena, const char *stages, text_list *names,
                               hutch_error *err) {
    text_list all = {0};
    SCOPED(drop_fd) int folder = open(stages, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if ((folder < 0 || !tree_list(arena, folder, "", &all)) && errno != ENOENT)
        return error_set(err, HUTCH_SYSTEM, "cannot list the stages in %s: %m", stages);
    FOR_EACH (name, all)
        if (!policy_check_name(arena, *name))
            LIST_ADD(arena, names, *name);
    sort_paths(names);
    return arena->failed ? error_no_memory(err) : HUTCH_OK;
}

static hutch_status find_only_one(struct arena *arena, const char *stages, const char **out,
                                  hutch_error *err) {
    char here[PATH_MAX];
    text_list names = {0}, fitting = {0};
    TRY(list_names(arena, stages, &names, err));
    FOR_EACH (name, names) {
        SCOPED(store_close) struct store store = NO_STORE;
        if (store_open(&store, path_join(arena, stages, *name), NULL) == HUTCH_OK &&
            getcwd(here, sizeof here) && path_below(store.work_dir, here))
            LIST_ADD(arena, &fitting, *name);
    }
    if (fitting.count != 1)
        return error_set(err, HUTCH_INVALID,
                         "this directory has %s; give a name from 'hutch stage list'",
                         fitting.count ? "more than one stage" : "no stage");
    *out = fitting.at[0];
    return HUTCH_OK;
}

hutch_status stage_look_up(const hutch_stage_request *request, struct store *store,
                           hutch_error *err) {
    SCRATCH_ARENA(arena);
    const char *stages, *name = request->name;
    const char *problem = name ? policy_check_name(&arena, name) : NULL;
    if (problem)
        return error_set(err, HUTCH_INVALID, "'%.100s' is no stage's name: %s", name, problem);
    TRY(survey_find_stages(&arena, &stages, err));
    if (!name)
        TRY(find_only_one(&arena, stages, &name, err));
    return store_open(store, path_join(&arena, stages, name), err);
}

static void describe(const char *path, hutch_stage_fn *each, void *context) {
    SCOPED(store_close) struct store store = NO_STORE;
    hutch_stage_info info = {.name = path_name(path), .state = "broken"};
    hutch_error error;
    struct changes changes;
    if (store_open(&store, path, &error) != HUTCH_OK ||
        changes_find(&store, NULL, &changes, &error) != HUTCH_OK) {
        info.problem = error.message;
    } else {
        info.state = store_is_interrupted(&store) ? "interrupted" : "ready";
        if (store_is_in_use(&store))
            info.state = "in use";
        info.changes = changes.chosen.count;
        info.undos = journal_count_applied(&store);
    }
    info.work_dir = store.work_dir;
    each(context, &info);
}

hutch_status hutch_stage_list(hutch_stage_fn *each, void *context, hutch_error *err) {
    SCRATCH_ARENA(arena);
    const char *stages;
    text_list names = {0};
    TRY(survey_find_stages(&arena, &stages, err));
    TRY(list_names(&arena, stages, &names, err));
    FOR_EACH (name, names)
        describe(path_join(&arena, stages, *name), each, context);
    return HUTCH_OK;
}
