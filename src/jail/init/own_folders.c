#include "jail/init/own_folders.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/init/init.h"

static const struct own_folder folders[] = {
    {"/etc", 0755, LANDLOCK_READ}, /* Only in a root of the jail's own. */
    {PRIVATE_SHM, 01777, LANDLOCK_WRITE},
    {PRIVATE_TMP, 01777, LANDLOCK_WRITE},
    {PRIVATE_HOME, 0700, LANDLOCK_WRITE},
    {CODE_DIR, 0755, LANDLOCK_READ},
    {PRIVATE_WORK_DIR, 0755, LANDLOCK_WRITE},
};

const struct own_folder *own_folder(size_t index) {
    bool has_work_dir = init.plan.work_dir && !*init.plan.work_dir;
    index += !init_has_own_root();
    return index < COUNT(folders) - !has_work_dir ? &folders[index] : NULL;
}

void own_folders_make(int root) {
    static size_t made;
    if (!made)
        must(mkdirat(root, "dev", 0755) < 0 && errno != EEXIST ? -1 : 0,
             "make the sandbox's folders");
    for (const struct own_folder *folder; (folder = own_folder(made)); made++)
        must(mkdirat(root, folder->path + 1, folder->mode) < 0 && errno != EEXIST ? -1 : 0,
             "make the sandbox's folders");
}

/* Neighbours share one descriptor. */
int own_folder_for(int root, const char *path) {
    static const char *last_path = "";
    static int last = -1;
    const char *parent = path_parent(&init.arena, path);
    if (!text_equal(parent, last_path)) {
        drop_fd(&last);
        last = must_not_run_out(file_make_folder(&init.arena, root, parent),
                                "make the sandbox's folders");
        last_path = parent;
    }
    return last;
}

/* The folder stands in for the host's, so a file written to it would only seem to be saved. */
void own_folder_close_above(int root, const char *path) {
    const char *in_tmp = path_below(PRIVATE_TMP, path);
    int folder = in_tmp && strchr(in_tmp, '/') ? own_folder_for(root, path) : -1;
    if (folder >= 0)
        must_not_run_out(fchmodat(folder, ".", 0555, 0), "make the sandbox's folders");
}

void own_files_make(int root) {
    const char *own_root = init.limits.own_root;
    FOR_EACH (file, init.plan.made) {
        int folder = !*own_root || path_below(own_root, file->path)
                         ? own_folder_for(root, file->path + strlen(own_root))
                         : -1;
        bool made = folder < 0 || file_create(folder, path_name(file->path), file);
        must(made || errno == EEXIST ? 0 : -1, "make the sandbox's files");
    }
    must_be_whole(&init.arena);
}

/* Containers' file systems often lack O_TMPFILE. */
int own_nameless_file(void) {
    if (init_has_own_root())
        return open(PRIVATE_SHM, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0777);
    SCRATCH_ARENA(arena);
    const char *path =
        arena_format(&arena, "%s" PRIVATE_SHM "/.%" PRIx64, init.limits.own_root, clock_now());
    int file = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0700);
    if (file >= 0)
        unlink(path);
    return file;
}
