#include "jail/init/cell.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/message.h"
#include "base/path.h"
#include "base/scheduler.h"
#include "base/scope.h"
#include "jail/init/census.h"
#include "jail/init/loopback.h"
#include "jail/init/mounts.h"
#include "jail/init/network.h"
#include "jail/init/privileges.h"
#include "jail/init/root.h"
#include "jail/landlock.h"

/* The holder sends its tmpfs after the cell's own descriptors. */
enum { CELL_TMPFS = CELL_FDS };
_Static_assert(CELL_FDS + 1 <= MESSAGE_MAX_FDS,
               "a cell needs more descriptors than a message holds");

/* The tmpfs is first mounted in the place of the last. */
static const struct {
    const char *path;
    mode_t mode;
} folders[] = {
    {PRIVATE_TMP, 01777}, {PRIVATE_SHM, 01777}, {PRIVATE_HOME, 0700}, {PRIVATE_WORK_DIR, 0755}};

static pid_t holder; /* Zero if no cell is open. */
static struct message parts;
static int maker[2];          /* Init's and the maker's ends of their socket. */
static int next_channel = -1; /* Between init and the holder that is building. */

static void furnish_home(struct arena *arena, int tmpfs) {
    FOR_EACH (file, init.plan.made) {
        if (!path_below(PRIVATE_HOME, file->path))
            continue;
        SCOPED(drop_fd) int folder = file_make_folder(arena, tmpfs, path_parent(arena, file->path));
        if (fstatat(folder, path_name(file->path), &(struct stat){0}, AT_SYMLINK_NOFOLLOW) < 0)
            must(file_create(folder, path_name(file->path), file) ? 0 : -1, "make a job's files");
    }
}

static int mount_folders(void) {
    SCRATCH_ARENA(arena);
    int tmpfs = root_mount_tmpfs(init.root, &PRIVATE_WORK_DIR[1]);
    for (size_t i = 0; i < COUNT(folders); i++) {
        const char *name = path_name(folders[i].path);
        must(mkdirat(tmpfs, name, folders[i].mode), "make a job's folders");
        must(mount_by_path(path_join(&arena, PRIVATE_WORK_DIR, name), folders[i].path),
             "mount a job's folders");
    }
    furnish_home(&arena, tmpfs);
    return tmpfs;
}

/* A jail with cells has no grant that is writable, or that lies in one of these folders. */
static int make_ruleset(void) {
    static const char *const writable[] = {"/dev", PRIVATE_TMP, PRIVATE_HOME, PRIVATE_WORK_DIR};
    int abi = init.landlock_abi,
        ruleset = must(landlock_closed_ruleset(abi), "make a Landlock ruleset");
    bool added = landlock_allow(ruleset, abi, init.root, S_IFDIR, LANDLOCK_READ);
    for (size_t i = 0; added && i < COUNT(writable); i++)
        added = landlock_allow(ruleset, abi, open(writable[i], O_PATH), S_IFDIR, LANDLOCK_WRITE);
    return must(added ? ruleset : -1, "add a Landlock rule");
}

static _Noreturn void reap_for_ever(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    for (;;)
        if (waitpid(-1, NULL, __WALL) < 0)
            sigwaitinfo(&wanted, NULL);
}

/* Its `init` is the maker's copy. As slaves, its mounts get each guard that is mended in the
 * jail's. */
static int become_holder(__attribute__((unused)) void *unused) {
    static const char *const namespaces[] = {[CELL_PIDS] = "self/ns/pid",
                                             [CELL_MOUNTS] = "self/ns/mnt",
                                             [CELL_NETWORK] = "self/ns/net",
                                             [CELL_IPC] = "self/ns/ipc"};
    int fds[CELL_TMPFS + 1];
    must(unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC), "make a job's namespaces");
    init.root = must(open("/", O_PATH), "open the sandbox's root");
    must(fchdir(init.root) == 0 && mount_set_propagation(init.root, MS_SLAVE) ? 0 : -1,
         "enter a job's root");
    fds[CELL_TMPFS] = mount_folders();
    root_mount_terminals();
    root_mount_proc();
    must(mount_restrict_all(init.proc, MOUNT_ATTR_RDONLY) &&
                 mount_restrict(init.root, MOUNT_ATTR_RDONLY)
             ? 0
             : -1,
         "make the system's files read-only");
    loopback_bring_up();
    fds[CELL_RULESET] = make_ruleset();
    for (size_t i = 0; i < COUNT(namespaces); i++)
        fds[i] = must(openat(init.proc, namespaces[i], O_RDONLY), "open a job's namespaces");
    if (!privileges_keep_only(0) ||
        !message_send(next_channel, MESSAGE_CELL, &holder, sizeof holder, fds, COUNT(fds)) ||
        syscall(SYS_close_range, 0, UINT_MAX, 0) < 0)
        _exit(1);
    reap_for_ever();
}

/* Holders share the maker's memory, since a fork for each would cost a tenth of a small job. Only
 * one builds at a time, and a stack is not used again until long after its holder was killed. */
static _Noreturn void make_holders(void) {
    static alignas(16) char stacks[4][64 << 10];
    struct message request = message_new(0);
    scheduler_set_slice(0); /* Building is in no hurry, and should not preempt a job. */
    for (size_t turn = 0; message_receive(maker[1], &request); turn++) {
        next_channel = request.fds[0];
        must(clone(become_holder, stacks[turn % COUNT(stacks)] + sizeof *stacks,
                   CLONE_VM | CLONE_NEWPID | CLONE_PARENT | CLONE_PARENT_SETTID | SIGCHLD, NULL,
                   &holder),
             "make a job's namespaces");
        close(take_fd(&request.fds[0]));
    }
    _exit(0);
}

/* The main thread waits meanwhile, and so holds no lock. */
static void start_maker(void) {
    must(mount_set_propagation(init.root, MS_SHARED) && message_channel(maker, 0) ? 0 : -1,
         "share the sandbox's mounts");
    if (!must(fork(), "start a process"))
        make_holders();
    drop_fd(&maker[1]);
}

/* The next cell is built while a job runs in this one. */
static void order_next(void) {
    int ends[2];
    must(message_channel(ends, 0) && message_send(maker[0], MESSAGE_CELL, NULL, 0, &ends[1], 1)
             ? 0
             : -1,
         "make a socket");
    next_channel = ends[0];
    drop_fd(&ends[1]);
}

/* Init joins two of the namespaces, to count shared memory and to answer for names. */
void cell_open(void) {
    cell_close(&(struct call_report){0});
    if (next_channel < 0) {
        run_unconfined(start_maker);
        order_next();
    }
    parts = message_new(sizeof holder);
    must(message_receive(next_channel, &parts) ? 0 : -1, "make a job's namespaces");
    drop_fd(&next_channel);
    struct reader from = message_reader(&parts);
    reader_take(&from, &holder, sizeof holder);
    must(setns(parts.fds[CELL_IPC], CLONE_NEWIPC) | setns(parts.fds[CELL_NETWORK], CLONE_NEWNET),
         "enter a job's namespaces");
    SCOPED(drop_fd) int work_dir =
        must(openat(parts.fds[CELL_TMPFS], &PRIVATE_WORK_DIR[1], O_PATH | O_CLOEXEC),
             "open a job's work dir");
    bool sent = message_send(PARENT_SOCKET, MESSAGE_READY, NULL, 0, &work_dir, 1);
    must_not_run_out(sent ? 0 : -1, "reach the supervisor");
    order_next();
}

void cell_hand_to(const struct runner *runner) {
    if (!holder || !runner->spec.resident.enters_cells)
        init_fail(HUTCH_SYSTEM, "a sandbox that was opened for jobs got another call");
    uint64_t id = (uint64_t)holder;
    census_count_with(holder, runner->pid);
    /* Without its cell, the job would run beside the fork server. */
    bool sent = message_send(runner->socket, MESSAGE_CELL, &id, sizeof id, parts.fds, CELL_FDS);
    must_not_run_out(sent ? 0 : -1, "hand a cell over");
}

int cell_files(void) {
    return holder ? parts.fds[CELL_TMPFS] : -1;
}

/* The holder goes last, so that nobody waits while the kernel takes the namespaces down. */
void cell_close(struct call_report *report) {
    if (!holder)
        return;
    struct process process = {.pid = holder};
    if (process_read_times(&process))
        report->cpu_time += process.reaped_time;
    /* A name server remembers what it was asked, and would keep the job's network alive. */
    report->is_spent |= report->residence == RESIDENT_GONE || network_events() >= 0;
    message_free(&parts);
    kill(holder, SIGKILL);
    census_count_with(0, 0);
    holder = 0;
}
