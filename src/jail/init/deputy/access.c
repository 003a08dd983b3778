#include "jail/init/deputy/access.h"

#include "base/path.h"
#include "base/text.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/moved.h"
#include "jail/init/own_folders.h"

const struct plan_mount *access_grant_at(const char *path) {
    const struct plan_mount *innermost = NULL;
    FOR_EACH (mount, init.plan.mounts)
        if (path_below(mount->guest, path))
            innermost = mount;
    return innermost;
}

/* Without a root of their own, these come before the grants, which may hold or hide them. */
static const struct own_folder *own_folder_at(const char *path) {
    const char *own_root = init.limits.own_root;
    if (*own_root ? !path_below(own_root, path) : access_grant_at(path) != NULL)
        return NULL;
    const struct own_folder *folder;
    for (size_t i = 0; (folder = own_folder(i)); i++)
        if (path_below(folder->path, path + strlen(own_root)))
            return folder;
    return NULL;
}

bool access_is_own(const char *path) {
    return own_folder_at(path);
}

static bool has_been_hidden(const char *path) {
    SCRATCH_ARENA(arena);
    text_list moved = {0};
    moved_list(&arena, &moved);
    FOR_EACH (hidden, moved)
        if (path_below(*hidden, path))
            return true;
    return arena.failed;
}

enum access access_at(const char *path) {
    const struct own_folder *own = own_folder_at(path);
    if (own && own->access != LANDLOCK_WRITE)
        return ACCESS_READ;
    if (own)
        return text_equal(own->path, path + strlen(init.limits.own_root)) ? ACCESS_PINNED
                                                                          : ACCESS_FULL;
    const struct plan_mount *mount = access_grant_at(path);
    if (!mount)
        return ACCESS_NONE;
    enum guard_effect effect = guards_effect_at(mount, path);
    if (effect == EFFECT_HIDDEN || has_been_hidden(path))
        return ACCESS_HIDDEN;
    if (!mount->writable || effect == EFFECT_READ_ONLY)
        return ACCESS_READ;
    return effect == EFFECT_PINNED || text_equal(mount->guest, path) ? ACCESS_PINNED : ACCESS_FULL;
}

static int refusal(const struct plea *plea, const char *path, enum access access) {
    const char *in_tmp = path_below("/tmp", path) ?: path_below("/var/tmp", path);
    if (access == ACCESS_NONE && in_tmp && !strchr(in_tmp, '/'))
        call_note_once(plea->runner, NOTE_SHARED_TMP);
    if (access < ACCESS_READ || plea->runner->spec.read_only)
        return EACCES;
    return access == ACCESS_READ ? EROFS : 0;
}

/* A granted device may be written to, but its node is the host's. */
int access_to_change_file(const struct plea *plea, const struct spot *spot) {
    if (S_ISCHR(spot->info.st_mode) || S_ISBLK(spot->info.st_mode))
        return EROFS;
    return refusal(plea, spot->path, access_at(spot->path));
}

int access_to_change_name(const struct plea *plea, const struct spot *spot) {
    enum access access = access_at(spot->path);
    CHECK(refusal(plea, spot->path, access));
    if (spot->folder < 0)
        return EINVAL;
    return access == ACCESS_PINNED ? EBUSY : 0;
}
