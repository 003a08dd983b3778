#include "stage/rules.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "git/keys.h"
#include "sandbox/own_programs.h"
#include "stage/repositories.h"
#include "survey/survey.h"

static struct objection judge_config(struct store *store, const struct change *change) {
    struct git_config before = repository_config(&store->arena, store->work, change->path);
    struct git_config after = repository_config(&store->arena, store->layer, change->path);
    const char *key = before.malformed || after.malformed ? "" : git_risky_change(&before, &after);
    return key ? objection_to_setting(&store->arena, change->path, key) : (struct objection){0};
}

static struct objection judge_by_guard(struct store *store, const struct change *change,
                                       const struct guard *guard, const char *guarded) {
    bool is_same = text_equal(guarded, change->path);
    bool is_kept_whole = guard->kind > GUARD_IF_HOSTS;
    if (is_kept_whole && is_same && S_ISREG(change->new_mode)) {
        if (guard->takes_git_settings && change->old_mode == change->new_mode &&
            text_starts(path_name(guarded), "config"))
            return judge_config(store, change);
        /* That is how git fills an empty submodule. Where the file leads is judged later. */
        if (!change->old_mode && guard->kind == GUARD_EXCLUSIVE &&
            text_equal(path_name(guarded), ".git"))
            return (struct objection){0};
    }
    if (is_kept_whole && path_below(guarded, change->path))
        return (struct objection){guarded, arena_format(&store->arena, "is %s", guard->reason)};
    /* A link on the way would put another file under the guarded name. */
    bool moves_pin = is_same && guard->kind == GUARD_PIN && change->old_mode &&
                     !(S_ISDIR(change->old_mode) && S_ISDIR(change->new_mode));
    if (moves_pin || (S_ISLNK(change->new_mode) && path_below(change->path, guarded)))
        return (struct objection){change->path,
                                  arena_format(&store->arena, "leads to %s", guard->reason)};
    return (struct objection){0};
}

/* The survey cannot grant what does not exist yet, so the paths that are named lift rules here. */
static hutch_status survey_work_dir(const struct store *store, const hutch_policy *policy,
                                    struct view *view, hutch_error *err) {
    char program_dir[PATH_MAX];
    TRY(own_programs_find(program_dir, err));
    hutch_policy own = policy ? *policy : (hutch_policy){0};
    own.work_dir = store->work_dir;
    own.stage = NULL;
    own.allow_read_write = (text_list){0};
    return survey(&own, program_dir, view, err);
}

static void object(struct store *store, const text_list *named, struct change *change,
                   struct objection objection) {
    struct arena *arena = &store->arena;
    if (objection.subject && !change->refusal && !list_has(named, objection.subject) &&
        !list_has(named, change->path))
        change->refusal = arena_format(
            arena, "%s %s (to allow it, add --allow-read-write %s)", objection.subject,
            objection.reason,
            text_shell_word(arena, path_join(arena, store->work_dir, objection.subject)));
}

static void judge_all(struct store *store, const text_list *named, const struct view *view,
                      struct changes *changes) {
    FOR_EACH (guard, view->guards) {
        const char *guarded = path_below(store->work_dir, guard->host);
        if (!guarded || !*guarded)
            continue;
        guarded = arena_text(&store->arena, guarded);
        FOR_EACH (change, changes->chosen)
            if (path_below(guarded, change->path) || path_below(change->path, guarded))
                object(store, guard->firm ? &(text_list){0} : named, change,
                       judge_by_guard(store, change, guard, guarded));
    }
    FOR_EACH (change, changes->chosen) {
        objection_list objections = repository_objections(store, changes, change);
        FOR_EACH (objection, objections)
            object(store, named, change, *objection);
    }
}

hutch_status stage_judge(struct store *store, const hutch_policy *policy, struct changes *changes,
                         hutch_error *err) {
    text_list named = {0};
    for (size_t i = 0; policy && i < policy->allow_read_write.count; i++) {
        const char *path = changes_path_of(store, policy->allow_read_write.at[i]);
        if (path)
            LIST_ADD(&store->arena, &named, path);
    }
    struct view view = {.only_judges = true};
    hutch_status status = survey_work_dir(store, policy, &view, err);
    if (status == HUTCH_OK)
        judge_all(store, &named, &view, changes);
    arena_free(&view.arena);
    return status == HUTCH_OK && store->arena.failed ? error_no_memory(err) : status;
}
