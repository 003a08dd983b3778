#include "lang/places.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/text.h"
#include "base/thread.h"

enum { MAX_SHIM_SIZE = 16 << 20 };

static int open_scratch(const struct places *places) {
    return file_open(places->sandbox->jail.root, places->sandbox->view.own.scratch,
                     O_PATH | O_DIRECTORY, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

struct places places_new(hutch_sandbox *sandbox, struct arena *arena) {
    return (struct places){
        .sandbox = sandbox,
        .arena = arena,
        .number = atomic_fetch_add(&sandbox->snippets.count, 1) + 1,
        /* A grant that covers the folder must not turn these files into the host's. */
        .code_dir = file_open(sandbox->jail.root, sandbox->view.own.code, O_PATH | O_DIRECTORY,
                              RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS |
                                  (view_shares_root(&sandbox->view) ? 0 : RESOLVE_NO_XDEV)),
    };
}

void places_clear(struct places *places) {
    FOR_EACH (path, places->files)
        unlinkat(places->code_dir, path_name(*path), 0);
    drop_fd(&places->code_dir);
    SCOPED(drop_fd) int parent = places->scratch ? open_scratch(places) : -1;
    if (parent >= 0)
        folder_remove(parent, path_name(places->scratch));
}

static hutch_status write_file(const struct places *places, const char *name, const char *data,
                               size_t size, hutch_error *err) {
    if (places->code_dir < 0)
        return error_set(err, HUTCH_INVALID, "snippets need " CODE_DIR "; grant nothing there");
    SCOPED(drop_fd) int file = file_open(places->code_dir, name, O_WRONLY | O_CREAT | O_TRUNC,
                               RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
    /* The lock lasts as long as any copy of the descriptor; see places_make_runnable. */
    if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0 && file_size_is_allowed(size) &&
        file_write_all(file, data, size))
        return HUTCH_OK;
    return error_set(err, errno == ENOSPC ? HUTCH_LIMIT : HUTCH_SYSTEM,
                     "cannot put the snippet into the sandbox: %m%s",
                     errno == ENOSPC ? "; clear its /tmp, or raise --max-memory" : "");
}

static hutch_status copy_folder(const struct places *places, const char *name, hutch_error *err) {
    struct arena *arena = places->arena;
    const char *from =
        arena_format(arena, "%s/" SHARE_DIR "/lang/%s", places->sandbox->program_dir, name);
    FOLDER(folder, from);
    if (folder.fd < 0)
        return error_set(err, HUTCH_UNSUPPORTED, "cannot read %s: %m; install Hutch again", from);
    mkdirat(places->code_dir, name, 0755);
    for (struct dirent *entry; (entry = folder_next(&folder));) {
        if (entry->d_type == DT_DIR)
            continue;
        SCOPED(buffer_free) struct buffer text = {.limit = MAX_SHIM_SIZE};
        SCOPED(drop_fd) int file = openat(folder.fd, entry->d_name, O_RDONLY | O_CLOEXEC);
        if (file < 0 || !file_read_all(file, &text))
            return error_set(err, HUTCH_SYSTEM, "cannot read %s/%s: %m", from, entry->d_name);
        TRY(write_file(places, path_join(arena, name, entry->d_name), text.data, text.length, err));
    }
    return HUTCH_OK;
}

/* Another language's calls may be reading a folder that it shares with this one. */
static bool is_copied(const struct snippets *snippets, const char *folder) {
    const struct language *other;
    for (size_t i = 0; (other = language_at(i)); i++)
        for (size_t k = 0; snippets->has_shims[i] && k < COUNT(other->shims); k++)
            if (other->shims[k] && text_equal(other->shims[k], folder))
                return true;
    return false;
}

hutch_status places_add_shims(struct places *places, const struct language *language,
                              hutch_error *err) {
    struct snippets *snippets = &places->sandbox->snippets;
    LOCKED(&snippets->lock);
    for (size_t i = 0; i < COUNT(language->shims) && language->shims[i]; i++)
        if (!is_copied(snippets, language->shims[i]))
            TRY(copy_folder(places, language->shims[i], err));
    snippets->has_shims[language_index(language)] = true;
    return HUTCH_OK;
}

hutch_status places_add_file(struct places *places, const char *extension, const char *data,
                             size_t size, const char **path, hutch_error *err) {
    *path = arena_format(places->arena, "%s/snippet-%lu.%s", places->sandbox->view.own.code,
                         places->number, extension);
    LIST_ADD(places->arena, &places->files, *path);
    if (places->arena->failed)
        return error_no_memory(err);
    return write_file(places, path_name(*path), data, size, err);
}

/* A file cannot be run while it is open for writing, and a child that another thread was starting
 * may still have the descriptor. */
hutch_status places_make_runnable(const struct places *places, const char *path, hutch_error *err) {
    enum { PATIENCE_MS = 2000 };
    SCOPED(drop_fd) int file = file_open(places->code_dir, path_name(path), O_RDONLY, RESOLVE_NO_SYMLINKS);
    if (file < 0 || fchmod(file, 0755) < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot put the program into the sandbox: %m");
    for (int waited = 0; flock(file, LOCK_SH | LOCK_NB) < 0 && waited < PATIENCE_MS; waited++)
        usleep(1000);
    return HUTCH_OK;
}

hutch_status places_add_scratch(struct places *places, hutch_error *err) {
    uint64_t chance;
    SCOPED(drop_fd) int parent = open_scratch(places);
    if (parent >= 0 && getrandom(&chance, sizeof chance, 0) == sizeof chance) {
        const char *path = arena_format(places->arena, "%s/.hutch-%016" PRIx64,
                                        places->sandbox->view.own.scratch, chance);
        if (mkdirat(parent, path_name(path), 0700) == 0)
            places->scratch = path;
    }
    if (!places->scratch)
        return error_set(err, HUTCH_SYSTEM,
                         "cannot make a folder for the snippet in the sandbox's " PRIVATE_SHM
                         ": %m");
    return HUTCH_OK;
}

bool places_read_scratch(const struct places *places, const char *name, struct buffer *into) {
    SCOPED(drop_fd) int file =
        file_open(places->sandbox->jail.root, path_join(places->arena, places->scratch, name),
                  O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
    struct stat info;
    return file >= 0 && fstat(file, &info) == 0 && S_ISREG(info.st_mode) &&
           file_read_all(file, into);
}
