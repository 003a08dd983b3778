/* Where stages are kept, and whether a view can have one. */
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "survey/parts.h"

static hutch_status find_stages(struct view *view, const char **out, hutch_error *err) {
    const char *data = caller_xdg_dir(view, "XDG_DATA_HOME", ".local/share");
    if (!data)
        return error_set(err, HUTCH_INVALID, "there is no place to keep a stage; set HOME");
    *out = file_resolve(&view->arena, "/", path_join(&view->arena, data, "hutch/stages"), NULL);
    return HUTCH_OK;
}

hutch_status survey_find_stages(struct arena *arena, const char **out, hutch_error *err) {
    struct view view = {0};
    hutch_status status = caller_look_up(&view, &(struct caller){0}, err);
    if (status == HUTCH_OK)
        status = find_stages(&view, out, err);
    if (status == HUTCH_OK)
        *out = arena_text(arena, *out);
    arena->failed |= view.arena.failed;
    arena_free(&view.arena);
    return arena->failed ? error_no_memory(err) : status;
}

hutch_status stage_choose(struct view *view, const char *name, hutch_error *err) {
    const char *stages;
    if (!name)
        return HUTCH_OK;
    if (!view->work_dir)
        return error_set(err, HUTCH_INVALID,
                         "--stage holds back writes to the work dir; add --work-dir .");
    TRY(find_stages(view, &stages, err));
    if (path_below(view->work_dir, stages) || path_below(stages, view->work_dir))
        return error_set(err, HUTCH_INVALID,
                         "cannot stage %s, which overlaps %s; choose a smaller work dir, or set "
                         "XDG_DATA_HOME to a folder outside it",
                         view->work_dir, stages);
    view->stage = path_join(&view->arena, stages, name);
    return HUTCH_OK;
}
