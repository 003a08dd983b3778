#include "jail/init/root.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/init/cell.h"
#include "jail/init/init.h"
#include "jail/init/mounts.h"
#include "jail/init/overlay.h"
#include "jail/init/own_folders.h"
#include "jail/init/watch.h"
#include "jail/landlock.h"

#define HOST_ROOT "host"
#define INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

enum { UNMOUNT_LAZILY = 2, RESERVED_PIDS = 300, MAX_RULES = 16 };

static const char *const device_links[][2] = {
    {"dev/fd", "/proc/self/fd"},       {"dev/stdin", "/proc/self/fd/0"},
    {"dev/stdout", "/proc/self/fd/1"}, {"dev/stderr", "/proc/self/fd/2"},
    {"dev/ptmx", "pts/ptmx"},          {"dev/random", "urandom"},
};

/* These ask only for the host's root user, not for a capability. */
static const char *const proc_for_root[] = {
    "proc/keys",         "proc/kpagecgroup", "proc/kpagecount", "proc/kpageflags",
    "proc/pagetypeinfo", "proc/slabinfo",    "proc/timer_list", "proc/vmallocinfo",
};

/* Rules wait here until the ruleset arrives with the plan. */
static struct rule {
    int fd;
    mode_t type;
    enum landlock_access access;
} rules[MAX_RULES];
static size_t rule_count;
static int terminals;

static void add_rule(int fd, mode_t type, enum landlock_access access) {
    rules[rule_count++] = (struct rule){fd, type, access};
}

/* One tmpfs holds all of these, so one statfs measures them. Landlock says which are writable. */
static void make_own_folders(void) {
    static size_t made;
    own_folders_make(init.root);
    for (const struct own_folder *folder; (folder = own_folder(made)); made++)
        add_rule(must(openat(init.root, folder->path + 1, O_PATH | O_CLOEXEC),
                      "open the sandbox's folders"),
                 S_IFDIR, folder->access);
}

int root_mount_tmpfs(int dir, const char *name) {
    char size[24] = "0", files[24] = "0";
    uint64_t capacity = watch_tmpfs_capacity();
    if (capacity) {
        snprintf(size, sizeof size, "%" PRIu64, capacity);
        snprintf(files, sizeof files, "%" PRIu64, capacity / TMPFS_FILE_COST);
    }
    const char *const options[] = {"size", size, "nr_inodes", files, "mode", "0755", NULL};
    return must(mount_new("tmpfs", options, INERT, dir, name), "mount a tmpfs");
}

static void mount_tmpfs(void) {
    /* On top of the host's root, where it is in the way of no path that is still to be opened. */
    init.root = root_mount_tmpfs(AT_FDCWD, "/");
    make_own_folders();
    must(mkdirat(init.root, "dev/pts", 0755) | mkdirat(init.root, "proc", 0555),
         "make the sandbox's folders");
    init.attic = must(openat(init.root, "proc", O_PATH | O_CLOEXEC), "open the attic");
    must(fchdir(init.root), "enter the sandbox's root");
}

int root_mount_terminals(void) {
    const char *const options[] = {"ptmxmode", "0666", "max", "256", NULL};
    return must(mount_new("devpts", options, 0, init.root, "dev/pts"), "mount /dev/pts");
}

static void mount_devices(void) {
    for (const char *const *device = view_devices; *device; device++) {
        if (text_equal(*device, "/dev/random")) /* A link, which costs less than a mount. */
            continue;
        must(mknodat(init.root, *device + 1, S_IFREG, 0), "make a place for a device");
        must(mount_by_path(*device, *device + 1), "mount a device");
        add_rule(must(open(*device, O_PATH | O_CLOEXEC), "open a device"), S_IFCHR, LANDLOCK_WRITE);
    }
    for (size_t i = 0; i < COUNT(device_links); i++)
        must(symlinkat(device_links[i][1], init.root, device_links[i][0]), "link a device");
    terminals = root_mount_terminals();
    add_rule(must(dup(terminals), "hold /dev/pts"), S_IFDIR, LANDLOCK_WRITE);
}

static bool pid_max_is_private(void) {
    struct utsname kernel;
    if (uname(&kernel) < 0)
        return false;
    char *rest;
    unsigned long major = strtoul(kernel.release, &rest, 10);
    return major > 6 || (major == 6 && *rest == '.' && strtoul(rest + 1, NULL, 10) >= 14);
}

/* Leaves as many process ids as the limit, and one for a runner. Unlike RLIMIT_NPROC, this binds
 * root too. Before Linux 6.14 the file is the host's, and must never be written. */
static void limit_pids(void) {
    uint64_t limit = init.limits.processes;
    if (init.cgroup >= 0 || limit >= HIGHEST_PID_MAX - RESERVED_PIDS || !pid_max_is_private())
        return;
    init.has_pid_limit =
        file_print(init.proc, "sys/kernel/ns_last_pid", "%d", RESERVED_PIDS) &&
        file_print(init.proc, "sys/kernel/pid_max", "%" PRIu64, RESERVED_PIDS + limit + 1);
}

void root_mount_proc(void) {
    int proc = mount_new("proc", (const char *const[]){NULL}, INERT | MOUNT_ATTR_NOEXEC, init.root,
                         "proc");
    init.proc = must(proc, "mount /proc");
    for (size_t i = 0; init.limits.user == 0 && i < COUNT(proc_for_root); i++)
        must(mount_by_path("dev/null", proc_for_root[i]) < 0 && errno != ENOENT ? -1 : 0,
             "mask a file in /proc");
}

void root_begin(void) {
    mount_tmpfs();
    mount_devices();
    root_mount_proc();
    limit_pids();
    add_rule(must(dup(init.proc), "hold /proc"), S_IFDIR, LANDLOCK_READ);
}

/* Any other failure shows when the mount is tried. */
static void make_mount_point(const struct plan_mount *mount) {
    int folder = own_folder_for(init.root, mount->guest);
    const char *name = path_name(mount->guest);
    if (folder >= 0)
        must_not_run_out(S_ISDIR(mount->type) ? mkdirat(folder, name, 0755)
                                              : mknodat(folder, name, S_IFREG, 0),
                         "make a place for a grant");
    own_folder_close_above(init.root, mount->guest);
}

/* Only root can change the paths in /etc, so they are safe to mount by name, which is faster. All
 * that is mounted so far then becomes read-only. For the devices and /proc, that keeps root's
 * guests from changing the mode of the host's nodes, and its sysctls. */
static void mount_in_bulk(void) {
    FOR_EACH (mount, init.plan.mounts)
        if (mount->in_bulk && mount_by_path(mount->host, mount->guest + 1) < 0)
            init_fail(HUTCH_SYSTEM, "cannot show %s in the sandbox: %m", mount->host);
    bool sealed = mount_restrict_all(init.root, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID) &&
                  mount_make_writable(init.root) && mount_make_writable(terminals);
    must(sealed ? 0 : -1, "make the system's files read-only");
}

/* The survey followed the links; one that is there now was swapped in since. */
static void mount_grant(const struct plan_mount *mount) {
    unsigned attributes = S_ISCHR(mount->type) || S_ISBLK(mount->type)
                              ? MOUNT_ATTR_RDONLY
                              : INERT | (mount->writable ? 0 : MOUNT_ATTR_RDONLY);
    SCOPED(drop_fd) int source = file_open(AT_FDCWD, mount->host, O_PATH, RESOLVE_NO_SYMLINKS);
    if (source < 0)
        init_fail(HUTCH_SYSTEM, "cannot open %s for the sandbox: %m%s", mount->host,
                  errno == EACCES && init.limits.user == 0
                      ? "; inside, root has no power over other users' files, so run as their owner"
                      : "");
    SCOPED(drop_fd) int place =
        file_open(init.root, mount->guest, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
    SCOPED(drop_fd) int copy = place < 0 ? -1 : mount_copy(source, "", attributes, place, "");
    if (copy < 0)
        init_fail(HUTCH_SYSTEM, "cannot show %s as %s in the sandbox: %m", mount->host,
                  mount->guest);
}

static void add_rules(int ruleset) {
    int abi = init.landlock_abi;
    /* Only a rule for the root reaches the mounts of cells to come. Each has a ruleset of its own.
     */
    bool added = landlock_allow(ruleset, abi, init.root, S_IFDIR,
                                cells_are_used() ? LANDLOCK_WRITE : LANDLOCK_LIST);
    for (struct rule *rule = rules; rule < rules + rule_count; rule++) {
        added = added && landlock_allow(ruleset, abi, rule->fd, rule->type, rule->access);
        drop_fd(&rule->fd);
    }
    must(added ? 0 : -1, "add a Landlock rule");
    init.divider = must(landlock_dividing_ruleset(init.root), "make a Landlock ruleset");
}

void root_complete_rules(int ruleset) {
    make_own_folders();
    overlay_mount(ruleset);
    add_rules(ruleset);
}

void root_finish(void) {
    FOR_EACH (mount, init.plan.mounts)
        make_mount_point(mount);
    /* Before any file is written: a runner forked meanwhile would keep the tmpfs busy. */
    mount_in_bulk();
    own_files_make(init.root);
    FOR_EACH (mount, init.plan.mounts)
        if (!mount->in_bulk)
            mount_grant(mount);

    /* The host's root goes to the attic, so no guest has to wait for its slow unmount. */
    must(mkdirat(init.attic, HOST_ROOT, 0), "make a place for the host's root");
    must(fchdir(init.attic), "enter the sandbox's root");
    must(syscall(SYS_pivot_root, "..", HOST_ROOT), "change to the sandbox's root");
}

void root_drop_host(void) {
    must(syscall(SYS_umount2, HOST_ROOT, UNMOUNT_LAZILY), "let go of the host's root");
}
