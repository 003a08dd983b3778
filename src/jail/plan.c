#include "jail/plan.h"

#include "base/path.h"
#include "base/text.h"

static size_t add_guard(struct arena *arena, struct plan *plan, struct plan_guard guard) {
    LIST_ADD(arena, &plan->guards, guard);
    return plan->guards.count - 1;
}

/* Guards arrive in order of path, so a new one hangs from the newest entry or one of its parents.
 * `root` is this mount's first entry. */
static void hang_guard(struct arena *arena, struct plan *plan, size_t root, const char *path,
                       const struct guard *guard) {
    size_t at = plan->guards.count - 1;
    while (at != root && !path_below(plan->guards.at[at].path, path))
        at = plan->guards.at[at].parent;
    struct plan_guard above = plan->guards.at[at];
    if (above.kind == GUARD_HIDE)
        return;
    const char *rest = at == root ? path : path_below(above.path, path);
    while (*rest && !arena->failed) {
        const char *end = strchrnul(rest, '/');
        at = add_guard(
            arena, plan,
            (struct plan_guard){.path = arena_slice(arena, path, (size_t)(end - path)),
                                .mount = above.mount,
                                .parent = at,
                                .kind = *end ? GUARD_PIN : guard->kind,
                                .on_the_way = *end != '\0',
                                .takes_git_settings = !*end && guard->takes_git_settings});
        rest = end + (*end != '\0');
    }
}

static void lay_out(const struct view *view, const struct grant *grant, struct arena *arena,
                    struct plan *plan) {
    size_t mount = plan->mounts.count, root = NO_PARENT;
    LIST_ADD(arena, &plan->mounts,
             (struct plan_mount){grant->host, grant->guest, grant->type, grant->writable,
                                 grant->origin == GRANT_ETC});
    FOR_EACH (guard, view->guards) {
        if (!view_guard_binds(guard, grant))
            continue;
        const char *below = path_below(grant->host, guard->host);
        /* What lies under a deeper mount is guarded there; that mount's own place is not. */
        const char *guest = path_join(arena, grant->guest, below);
        if (view_grant_at(view, guest) != grant)
            continue;
        if (root == NO_PARENT)
            root =
                add_guard(arena, plan, (struct plan_guard){"", mount, NO_PARENT, GUARD_PIN, true});
        if (!arena->failed)
            hang_guard(arena, plan, root, below, guard);
    }
}

void plan_encode(const struct view *view, struct buffer *into) {
    SCRATCH_ARENA(arena);
    struct plan plan = {0};
    FOR_EACH (grant, view->grants)
        if (!grant->redundant)
            lay_out(view, grant, &arena, &plan);

    buffer_put_text(into, view->work_dir ? view->work_dir : view->own.work_dir);
    buffer_put_number(into, plan.mounts.count);
    FOR_EACH (mount, plan.mounts) {
        buffer_put_text(into, mount->host);
        buffer_put_text(into, mount->guest);
        buffer_put_number(into, mount->type);
        buffer_put_number(into, mount->writable);
        buffer_put_number(into, mount->in_bulk);
    }
    buffer_put_number(into, plan.guards.count);
    FOR_EACH (guard, plan.guards) {
        buffer_put_text(into, guard->path);
        buffer_put_number(into, guard->mount);
        buffer_put_number(into, guard->parent);
        buffer_put_number(into, guard->kind);
        buffer_put_number(into, guard->on_the_way);
        buffer_put_number(into, guard->takes_git_settings);
    }
    buffer_put_number(into, view->made.count);
    FOR_EACH (file, view->made) {
        buffer_put_text(into, file->path);
        buffer_put_text(into, file->content);
        buffer_put_number(into, file->is_link);
        buffer_put_number(into, file->executable);
    }
    buffer_put_text(into, view->work_dir ? view->work_dir : "");
    buffer_put_text(into, view->stage ? view->stage : "");
    FOR_EACH (grant, view->grants)
        if (grant->writable && grant->origin == GRANT_NAMED)
            LIST_ADD(&arena, &plan.named_writable, grant->host);
    buffer_put_number(into, plan.named_writable.count);
    FOR_EACH (path, plan.named_writable)
        buffer_put_text(into, *path);
    into->failed |= arena.failed;
}

bool plan_decode(struct reader *from, struct arena *arena, struct plan *out) {
    *out = (struct plan){.current_dir = reader_text(from)};
    for (size_t left = reader_count(from); left; left--) {
        struct plan_mount mount = {.host = reader_text(from)};
        mount.guest = reader_text(from);
        mount.type = (mode_t)reader_number(from);
        mount.writable = reader_number(from);
        mount.in_bulk = reader_number(from);
        LIST_ADD(arena, &out->mounts, mount);
    }
    for (size_t left = reader_count(from); left; left--) {
        struct plan_guard guard = {.path = reader_text(from)};
        guard.mount = reader_number(from);
        guard.parent = reader_number(from);
        guard.kind = (enum guard_kind)reader_number(from);
        guard.on_the_way = reader_number(from);
        guard.takes_git_settings = reader_number(from);
        LIST_ADD(arena, &out->guards, guard);
    }
    for (size_t left = reader_count(from); left; left--) {
        struct made_file file = {.path = reader_text(from)};
        file.content = reader_text(from);
        file.is_link = reader_number(from);
        file.executable = reader_number(from);
        LIST_ADD(arena, &out->made, file);
    }
    out->work_dir = reader_text(from);
    out->stage = reader_text(from);
    for (size_t left = reader_count(from); left; left--)
        LIST_ADD(arena, &out->named_writable, reader_text(from));
    return !from->failed && !arena->failed;
}
