/* A rule for one operation beats a rule for its family, such as file-read*, whatever their order.
 * So no guard is a later "deny": it is an exception within the rule that grants its tree. Seatbelt
 * compares paths with their links followed, and without regard to letter case. */
#include "macos/profile.h"

#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"

enum { MAX_RULES_SIZE = 4 << 20 };

/* "deny default" leaves some operations allowed, hence the second line. The sysctls are named,
 * since one that cannot be gives away the environment of other processes. The two fcntls change a
 * file through a descriptor for reading. */
static const char base[] =
    "(version 1)\n"
    "(deny default)\n"
    "(deny process-info* nvram* iokit-get-properties file-link file-clone file-write-setugid)\n"
    "(deny system-fcntl (fcntl-command 80 110))\n"
    "(allow process-info* signal (target self) (target same-sandbox))\n"
    "(allow sysctl-read (sysctl-name-prefix \"hw.\") (sysctl-name-prefix \"machdep.cpu.\")\n"
    "  (sysctl-name-prefix \"kern.os\") (sysctl-name-prefix \"kern.max\")\n"
    "  (sysctl-name \"kern.argmax\" \"kern.boottime\" \"kern.hostname\" \"kern.ngroups\"\n"
    "    \"kern.secure_kernel\" \"kern.usrstack64\" \"kern.version\" \"sysctl.proc_cputype\"\n"
    "    \"sysctl.proc_translated\" \"vm.loadavg\"))\n"
    "(allow mach-lookup (global-name \"com.apple.bsd.dirhelper\"\n"
    "  \"com.apple.system.opendirectoryd.libinfo\" "
    "\"com.apple.system.opendirectoryd.membership\"))\n"
    "(allow ipc-posix-sem (ipc-posix-name-prefix \"/mp-\"))\n"
    "(allow system-socket (socket-domain AF_UNIX))\n"
    "(allow file-read-metadata file-map-executable)\n"
    "(allow file-read* (literal \"/\"))\n"
    "(allow file-read* file-write-data (subpath \"/dev/fd\"))\n"
    "(allow pseudo-tty)\n"
    "(allow file-read* file-write* file-ioctl (literal \"/dev/ptmx\")\n"
    "  (require-all (regex #\"^/dev/ttys[0-9]+$\") (extension \"com.apple.sandbox.pty\")))\n";

#define USE_DEVICE "allow file-read* file-write-data file-ioctl"

static void put(struct buffer *into, const char *text) {
    buffer_put(into, text, strlen(text));
}

/* Within a string, only these two mean anything. */
static void put_filter(struct buffer *into, const char *kind, const char *text) {
    put(into, " (");
    put(into, kind);
    put(into, " \"");
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            put(into, "\\");
        buffer_put(into, text, 1);
    }
    put(into, "\")");
}

static void put_rule(struct buffer *into, const char *start, const char *kind, const char *text) {
    put(into, "(");
    put(into, start);
    put_filter(into, kind, text);
    put(into, ")\n");
}

static void put_within(struct buffer *into, const char *start, const char *kind, const char *text,
                       const char *end) {
    put(into, start);
    put_filter(into, kind, text);
    put(into, end);
}

static const char *kind_for(const struct grant *grant) {
    return S_ISDIR(grant->type) ? "subpath" : "literal";
}

/* Leaves out what the guards from `weakest` on cover. */
static void allow_tree(struct buffer *into, const char *start, const struct view *view,
                       const struct grant *grant, enum guard_kind weakest) {
    put_within(into, start, kind_for(grant), grant->host, "");
    if (path_below(grant->host, DATA_VOLUME))
        put_within(into, "\n  (require-not", "subpath", DATA_VOLUME, ")");
    FOR_EACH (guard, view->guards)
        if (guard->kind >= weakest && view_guard_binds(guard, grant))
            put_within(into, "\n  (require-not", "subpath", guard->host, ")");
    put(into, "))\n");
}

static void allow_grant(struct buffer *reading, struct buffer *writing, const struct view *view,
                        const struct grant *grant) {
    if (S_ISSOCK(grant->type)) {
        put_within(reading, "(allow network-outbound (remote unix-socket", "literal", grant->host,
                   "))\n");
        return;
    }
    allow_tree(reading, "(allow file-read* process-exec (require-all", view, grant, GUARD_HIDE);
    /* The clone of a folder would hold its hidden files. */
    allow_tree(reading, "(allow file-clone (require-all (vnode-type REGULAR-FILE)", view, grant,
               GUARD_HIDE);
    if (grant->writable && S_ISCHR(grant->type))
        put_rule(writing, USE_DEVICE, "literal", grant->host);
    else if (grant->writable)
        allow_tree(writing, "(allow file-write* file-link (require-all", view, grant,
                   GUARD_READ_ONLY);
}

/* Rules name paths. So a folder on the way to a guard must be neither moved away with the guarded
 * file in it, nor replaced by one that holds a guest's own. */
static void pin_way_to(struct buffer *into, struct arena *arena, const struct view *view,
                       text_list *pinned, const char *path) {
    for (; path[0] && path[1] && !list_has(pinned, path); path = path_parent(arena, path)) {
        LIST_ADD(arena, pinned, path);
        if (view_reaches(view, path, true) || path_below(view->own.root, path))
            put_rule(into, "deny file-write-unlink file-write-create", "literal", path);
    }
}

static const char *text_of(struct buffer *text, struct arena *arena) {
    const char *kept = text->length ? arena_slice(arena, text->data, text->length) : "";
    arena->failed |= text->failed;
    buffer_free(text);
    return kept;
}

struct profile_rules profile_rules_of(const struct view *view, struct arena *arena) {
    struct buffer reading = {.limit = MAX_RULES_SIZE}, writing = reading;
    text_list pinned = {0};
    for (const char *const *device = view_devices; *device; device++)
        put_rule(&reading, USE_DEVICE, "literal", *device);
    FOR_EACH (grant, view->grants)
        if (!grant->redundant || S_ISSOCK(grant->type))
            allow_grant(&reading, &writing, view, grant);

    static const char *const own[] = {CODE_DIR, PRIVATE_TMP, PRIVATE_SHM, PRIVATE_HOME,
                                      PRIVATE_WORK_DIR};
    struct grant folders[COUNT(own)];
    for (size_t i = 0; i < COUNT(own); i++) {
        folders[i] = (struct grant){path_join(arena, view->own.root, own[i] + 1), .type = S_IFDIR,
                                    .writable = !text_equal(own[i], CODE_DIR)};
        allow_grant(&reading, &writing, view, &folders[i]);
    }
    put_within(&writing, "(allow network-bind network-inbound (local unix-socket", "subpath",
               view->own.root, "))\n");
    put_within(&writing, "(allow network-outbound (remote unix-socket", "subpath", view->own.root,
               "))\n");

    for (size_t i = 0; i < COUNT(own); i++)
        pin_way_to(&writing, arena, view, &pinned, folders[i].host);
    FOR_EACH (grant, view->grants)
        if (!grant->redundant)
            pin_way_to(&writing, arena, view, &pinned, grant->host);
    FOR_EACH (guard, view->guards)
        if (guard->kind == GUARD_PIN || guard->kind >= GUARD_READ_ONLY)
            pin_way_to(&writing, arena, view, &pinned, guard->host);
    return (struct profile_rules){text_of(&reading, arena), text_of(&writing, arena)};
}

const char *profile_for_call(struct profile_rules rules, struct profile_call call,
                             struct arena *arena) {
    struct buffer text = {.limit = 3 * MAX_RULES_SIZE};
    put(&text, base);
    put_rule(&text, "allow mach-lookup", "global-name", call.marker);
    if (call.may_spawn)
        put(&text, "(allow process-fork)\n");
    if (call.terminal)
        put_rule(&text, USE_DEVICE, "literal", call.terminal);
    if (call.worker)
        put_rule(&text, "allow file-read* process-exec", "literal", call.worker);
    put(&text, rules.reading);
    if (!call.read_only)
        put(&text, rules.writing);
    return text_of(&text, arena);
}
