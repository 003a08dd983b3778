/* Sets up a jail in which init mounts nothing: one that bwrap has built, or one on the host's root.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "jail/init/calls.h"
#include "jail/init/deputy/rules.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/own_folders.h"
#include "jail/init/own_root.h"
#include "jail/init/privileges.h"
#include "jail/init/ruleset.h"
#include "jail/init/session.h"
#include "jail/init/setup.h"
#include "jail/init/tracee.h"

static int own_parent = -1;

static int open_place(int dir, const char *path) {
    return file_open(dir, path, O_PATH, RESOLVE_NO_SYMLINKS);
}

/* Returns the folder that holds the sandbox's own. */
static int make_own_root(void) {
    const char *path = init.limits.own_root;
    if (!*path)
        return must(dup(init.root), "open the root");
    SCOPED(drop_fd) int parent = open_place(AT_FDCWD, path_parent(&init.arena, path));
    own_parent = must(take_fd(&parent), "open the sandboxes' folder");
    own_root_sweep(own_parent);
    return own_root_claim(own_parent, path_name(path));
}

void setup_remove_own_root(void) {
    if (own_parent >= 0)
        folder_remove(own_parent, path_name(init.limits.own_root));
}

/* Init acts for guests, so it is held to their grants: a fault in the deputy reaches no further. */
static void confine_init(int ruleset, int own_root, int cgroup_parent) {
    const struct own_folder *own;
    for (size_t i = 0; init_has_own_root() && (own = own_folder(i)); i++)
        ruleset_allow_path(ruleset, own->path, S_IFDIR, own->access);
    ruleset_allow(ruleset, own_root, S_IFDIR, init_has_own_root() ? LANDLOCK_LIST : LANDLOCK_WRITE);
    ruleset_allow(ruleset, own_parent, S_IFDIR, LANDLOCK_REMOVE_FOLDERS);
    ruleset_allow(ruleset, cgroup_parent, S_IFDIR, LANDLOCK_REMOVE_FOLDERS);
    ruleset_allow(ruleset, init.proc, S_IFDIR,
                  tracee_needs_proc() ? LANDLOCK_WRITE : LANDLOCK_READ);
    ruleset_allow_devices(ruleset);
    ruleset_allow_path(ruleset, "/dev/ptmx", S_IFCHR, LANDLOCK_WRITE);
    ruleset_allow_path(ruleset, "/dev/pts", S_IFDIR, LANDLOCK_WRITE);
    must(landlock_enter(ruleset) ? 0 : -1, "enter Landlock");
    /* The supervisor is the same user, so only Landlock's scope can be what refuses this. */
    init.can_signal_all |=
        init.landlock_abi >= LANDLOCK_SCOPES_ABI && kill(getppid(), 0) < 0 && errno == EPERM;
}

static void furnish_root(int own_root) {
    own_files_make(own_root);
    FOR_EACH (mount, init.plan.mounts)
        own_folder_close_above(own_root, mount->guest);
}

void setup_without_mounts(int cgroup_parent) {
    /* No group of the caller's may be one that guests can join or signal. */
    session_leave_caller();
    must(prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L), "adopt orphans");
    /* bwrap unblocks one. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setup_take_over_signals();
    cgroup_create(cgroup_parent);
    if (init_has_deputy())
        privileges_give_up();
    init.root = must(open_place(AT_FDCWD, "/"), "open the root");
    init.proc = must(open_place(AT_FDCWD, "/proc"), "open /proc");
    must(fchdir(init.root), "enter the root");

    int own_root = init.attic = make_own_root();
    own_folders_make(own_root);
    SCOPED(drop_fd) int ruleset = setup_receive_plan();
    own_folders_make(own_root);
    if (init_has_own_root())
        furnish_root(own_root);
    if (init_has_deputy()) {
        confine_init(ruleset, own_root, cgroup_parent);
        deputy_make_rules();
    } else {
        init.plan.mounts.count = init.plan.guards.count = init.plan.named_writable.count = 0;
    }
    /* It loads its filter meanwhile. */
    calls_prepare(&init.limits.first_runner);
    if (!init_has_own_root())
        own_files_make(own_root);
    guards_start();
    setup_announce();
}
