/* Homes that are kept between runs. Each is homes/NAME/files, beside a file that gives its format.
 */
#include <fcntl.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/own_root.h"
#include "survey/parts.h"

#define FORMAT "1\n"
/* Beside the guests' files, so they never see one half written. */
#define DRAFT "draft"

const char *home_name_for(struct arena *arena, const char *path, const char *more) {
    const char *text = arena_format(arena, "%s\n%s", path, more);
    unsigned char digest[crypto_generichash_blake2b_BYTES_MIN];
    char digits[sizeof digest * 2 + 1], label[25];
    crypto_generichash_blake2b(digest, sizeof digest, (const unsigned char *)text, strlen(text),
                               NULL, 0);
    snprintf(label, sizeof label, "%s", path_name(path) + strspn(path_name(path), ".-"));
    for (char *at = label; *(at += strspn(at, HOME_NAME_LETTERS));)
        *at = '_';
    return arena_format(arena, "%s%s%s", label, *label ? "-" : "",
                        sodium_bin2hex(digits, sizeof digits, digest, sizeof digest));
}

hutch_status home_choose(struct view *view, const char *setting, hutch_error *err) {
    struct arena *arena = &view->arena;
    bool is_auto = setting && text_equal(setting, HOME_PER_WORK_DIR);
    if (!setting || text_equal(setting, HOME_THROWN_AWAY) || (is_auto && !view->work_dir))
        return HUTCH_OK;
    const char *data = caller_xdg_dir(view, "XDG_DATA_HOME", ".local/share");
    if (!data)
        return error_set(err, HUTCH_INVALID,
                         "there is no place to keep a home; set HOME, or add --home none");
    const char *homes = file_resolve(arena, "/", path_join(arena, data, "hutch/homes"), NULL);
    const char *name = is_auto ? home_name_for(arena, view->work_dir, "") : setting;
    view->kept_home = arena_format(arena, "%s/%s/files", homes, name);
    if (view_shares_root(view))
        view->own.home = view->kept_home;
    return HUTCH_OK;
}

/* The folder is made now if guests could otherwise make it, or watch it being made. */
static hutch_status hide_store(struct view *view, const char *own, const char *name,
                               const char *reason, hutch_error *err) {
    const char *store = guard_add(view, own, (struct guard){name, reason, GUARD_HIDE});
    if (survey_may_write(view) && view_reaches(view, store, false) &&
        !file_make_dirs(-1, store, 0700) && view_reaches(view, store, true) && errno != EACCES &&
        errno != EROFS)
        return error_set(err, HUTCH_SYSTEM, "cannot make %s to guard it: %m", store);
    return HUTCH_OK;
}

static hutch_status guard_data_dir(struct view *view, const char *data, hutch_error *err) {
    const char *own = guard_add(view, "/",
                                (struct guard){path_join(&view->arena, data, "hutch"),
                                               "one of Hutch's own files", GUARD_READ_ONLY});
    TRY(hide_store(view, own, "homes", "where sandboxes keep logins", err));
    return hide_store(view, own, "stages", "where staged changes are kept", err);
}

hutch_status guard_homes(struct view *view, hutch_error *err) {
    for (const char *const *shared = own_root_places; *shared; shared++)
        if (view_reaches(view, *shared, false))
            guard_add(view, "/",
                      (struct guard){own_root_parent(&view->arena, *shared),
                                     "where sandboxes keep their own folders", GUARD_HIDE});
    const char *data = caller_xdg_dir(view, "XDG_DATA_HOME", ".local/share");
    if (data)
        TRY(guard_data_dir(view, data, err));
    /* An MCP client may start Hutch without the variable. */
    if (view->caller_home && getenv("XDG_DATA_HOME"))
        TRY(guard_data_dir(view, caller_expand(view, "~/.local/share"), err));
    return HUTCH_OK;
}

void grant_home(struct view *view) {
    if (view->kept_home)
        LIST_ADD(
            &view->arena, &view->grants,
            (struct grant){view->kept_home, view->own.home, "home", GRANT_HOME, S_IFDIR, true});
}

/* What already has the name stays. */
static bool place(int store, const struct made_file *file, int folder, const char *name) {
    struct stat info;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0)
        return true;
    unlinkat(store, DRAFT, 0);
    bool placed = file_create(store, DRAFT, file) &&
                  (linkat(store, DRAFT, folder, name, 0) == 0 || errno == EEXIST);
    int cause = errno;
    unlinkat(store, DRAFT, 0);
    errno = cause;
    return placed;
}

static hutch_status check_format(int store, const char *path, hutch_error *err) {
    char format[16];
    if (!place(store, &(struct made_file){.content = FORMAT}, store, "format") ||
        !file_read_small(store, "format", format, sizeof format))
        return error_set(err, HUTCH_SYSTEM, "cannot keep a home in %s: %m", path);
    if (!text_equal(format, FORMAT))
        return error_set(err, HUTCH_UNSUPPORTED,
                         "the home in %s has a format that this Hutch does not know; upgrade "
                         "Hutch, or choose another --home",
                         path);
    return HUTCH_OK;
}

/* Guests own these folders, so one that is a link, or closed, goes without its file. */
static hutch_status furnish(struct view *view, int store, int files, hutch_error *err) {
    size_t kept = 0;
    FOR_EACH (file, view->made) {
        const char *below = path_below(view->own.home, file->path);
        if (!below) {
            view->made.at[kept++] = *file;
            continue;
        }
        SCOPED(drop_fd) int folder =
            file_make_folder(&view->arena, files, path_parent(&view->arena, below - 1));
        if ((folder < 0 || !place(store, file, folder, path_name(below))) &&
            error_is_shortage(errno))
            return error_set(
                err, HUTCH_SYSTEM, "cannot write in the home %s: %m; %s", view->kept_home,
                errno == ENOSPC || errno == EDQUOT ? "free some space" : "run fewer at once");
    }
    view->made.count = kept;
    return HUTCH_OK;
}

hutch_status home_prepare(struct view *view, hutch_error *err) {
    if (!view->kept_home || !survey_may_write(view))
        return HUTCH_OK;
    const char *path = path_parent(&view->arena, view->kept_home);
    SCOPED(drop_fd) int store = file_make_dirs(-1, path, 0700)
                          ? file_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS)
                          : -1;
    struct stat info;
    if (store < 0 || fstat(store, &info) < 0 || flock(store, LOCK_EX) < 0)
        return error_set(err, HUTCH_SYSTEM,
                         "cannot keep a home in %s: %m; set XDG_DATA_HOME, or add --home none",
                         path);
    hutch_status status = HUTCH_OK;
    if (info.st_uid != geteuid() || fchmod(store, 0700) < 0)
        status = error_set(err, HUTCH_DENIED,
                           "the home in %s is not yours to change; choose another --home", path);
    if (status == HUTCH_OK)
        status = check_format(store, path, err);
    if (status == HUTCH_OK) {
        SCOPED(drop_fd) int files = file_make_folder(&view->arena, store, "/files");
        /* A guest may have closed it. */
        status = files < 0 || fchmodat(store, "files", 0700, 0) < 0
                     ? error_set(err, HUTCH_SYSTEM, "cannot open the home %s: %m", view->kept_home)
                     : furnish(view, store, files, err);
    }
    /* A child that the embedder forked meanwhile would otherwise hold the lock. */
    flock(store, LOCK_UN);
    return status;
}
