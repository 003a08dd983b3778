#include "jail/init/git_trust.h"

#include <stdint.h>

#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/init/guest_time.h"
#include "jail/init/init.h"

/* What finds no room is not trusted. */
enum { MAX_RECORDS = 4096 };

static text_list known_ways, known_settings;

static void remember(text_list *list, const char *text) {
    static struct arena arena;
    if (*text && list->count < MAX_RECORDS && !list_has(list, text))
        LIST_ADD(&arena, list, arena_text(&arena, text));
}

static const char *identity_of(struct arena *arena, const struct place *place) {
    return arena_format(arena, "%jx:%jx", (uintmax_t)place->info.st_dev,
                        (uintmax_t)place->info.st_ino);
}

bool git_trust_is_guests(const struct place *folder, const char *name, const struct stat *info,
                         bool whatever_its_time) {
    SCRATCH_ARENA(arena);
    return (whatever_its_time || guest_time_covers(info)) &&
           !list_has(&init.plan.named_writable, path_join(&arena, folder->host, name)) &&
           !place_is_guarded(folder, name);
}

/* A move changes the time of the folder and of its new parent. */
static bool may_have_moved(const struct place *folder, bool or_one_above) {
    SCRATCH_ARENA(arena);
    bool has_changed = guest_time_covers(&folder->info);
    for (const char *path = folder->host; path[0] && path[1] && (has_changed || or_one_above);) {
        SCOPED(place_close) struct place above = place_at(path = path_parent(&arena, path));
        if (above.fd < 0)
            break;
        if (has_changed && guest_time_covers(&above.info))
            return true;
        has_changed = or_one_above && guest_time_covers(&above.info);
    }
    return false;
}

bool git_trust_path_may_be_new(const struct place *folder) {
    return may_have_moved(folder, true);
}

/* Every folder called .git is disarmed, so only its name can be new, not its meaning. */
bool git_trust_old_files(const struct place *from, const struct place *git_dir, bool by_new_pointer,
                         bool will_disarm) {
    SCRATCH_ARENA(arena);
    bool is_dot_git = text_equal(path_name(git_dir->host), ".git");
    const char *way = arena_format(&arena, "%s %s", is_dot_git ? "" : identity_of(&arena, from),
                                   identity_of(&arena, git_dir));
    if (list_has(&known_ways, way))
        return true;
    bool is_suspect =
        is_dot_git ? may_have_moved(git_dir, false)
                   : by_new_pointer || may_have_moved(from, true) || may_have_moved(git_dir, true);
    if (!is_suspect || will_disarm)
        remember(&known_ways, way);
    return !is_suspect;
}

static const char *setting_of(struct arena *arena, const struct place *git_dir,
                              const struct git_entry *entry) {
    return arena_format(arena, "%s %s\n%s", identity_of(arena, git_dir), entry->name, entry->value);
}

void git_trust_learn_setting(const struct place *git_dir, const struct git_entry *entry) {
    SCRATCH_ARENA(arena);
    remember(&known_settings, setting_of(&arena, git_dir, entry));
}

bool git_trust_knows_setting(const struct place *git_dir, const struct git_entry *entry) {
    SCRATCH_ARENA(arena);
    return list_has(&known_settings, setting_of(&arena, git_dir, entry));
}
