#include "jail/enforcer.h"

#include <linux/magic.h>
#include <sys/statfs.h>

#include "base/error.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/bubblewrap.h"
#include "jail/jail.h"
#include "jail/landlock.h"
#include "jail/launch.h"
#include "policy/settings.h"

#define UNCONFINED "it confines neither files nor the network"
#define NO_UDP "its guests have no UDP"
#define NO_FILTER "it filters no system calls"
#define NO_GATE "macOS has no network gate"
#define NO_MOUNTS "it makes no mounts of its own"

static const char *const *gaps_of_namespaces(const struct jail *jail,
                                             __attribute__((unused)) const struct view *view) {
    static const char *const gaps[] = {"new_sockets_in_granted_dirs", NULL};
    return jail->landlock_abi < LANDLOCK_SOCKETS_ABI ? gaps : gaps + 1;
}

static const char *const *gaps_of_bubblewrap(__attribute__((unused)) const struct jail *jail,
                                             __attribute__((unused)) const struct view *view) {
    static const char *const none[] = {NULL};
    return none;
}

static const char *const *gaps_of_landlock(__attribute__((unused)) const struct jail *jail,
                                           const struct view *view) {
    static const char *const gaps[] = {
        "memory_of_private_folders", "private_loopback",   "private_tmp",
        "hidden_file_metadata",      "hidden_process_ids", NULL};
    SCRATCH_ARENA(arena);
    struct statfs system = {0};
    statfs(path_parent(&arena, view->own.root), &system);
    return system.f_type == TMPFS_MAGIC ? gaps : gaps + 1;
}

static const char *const *gaps_of_subprocess(__attribute__((unused)) const struct jail *jail,
                                             __attribute__((unused)) const struct view *view) {
    static const char *const gaps[] = {
        "files", "guarded_files", "network", "processes_of_the_host", "process_limit", NULL};
    return gaps;
}

static const char *const *gaps_of_seatbelt(__attribute__((unused)) const struct jail *jail,
                                           __attribute__((unused)) const struct view *view) {
    static const char *const gaps[] = {"private_tmp",      "hidden_file_metadata", "process_limit",
                                       "new_repositories", "end_with_init",        NULL};
    return gaps;
}

static const char *const meanings[][2] = {
    {"new_sockets_in_granted_dirs",
     "A unix socket that the host makes in a granted folder after "
     "the sandbox opens, or in another network namespace, can be reached."},
    {"private_loopback", "Guests' servers take ports of the host's loopback, where the host's "
                         "programs can reach them."},
    {"private_tmp", "Guests cannot use /tmp or /var/tmp; TMPDIR names a private folder."},
    {"hidden_file_metadata",
     "Guests can tell whether any path exists, and its size, times and link target."},
    {"hidden_process_ids", "Guests can list the ids of the host's processes."},
    {"memory_of_private_folders",
     "The private folders are in memory here, and do not count toward max_memory."},
    {"new_repositories",
     "Repositories that appear after the sandbox opens are neither guarded nor disarmed."},
    {"end_with_init",
     "If hutch-init is killed from outside, its guests run on, confined but with no limits."},
    {"files", "Guests can read and change all that the caller can."},
    {"guarded_files", "Credentials are not hidden, and hooks and configs are not guarded."},
    {"process_limit", "A guest that forks fast can outrun max_processes."},
    {"network", "Guests can reach all that the caller can."},
    {"processes_of_the_host",
     "Guests can signal and trace the caller's other processes, and so escape their limits."},
};

static const struct refusal none_refused[] = {{0}};

static const struct refusal with_own_root[] = {
    {"stage", NO_MOUNTS}, {"allowed_outbound_hosts", "udp:// rules: " NO_UDP, true}, {0}};

static const struct refusal without_mounts[] = {
    {"map_dirs", "except for users' Wasm: " NO_MOUNTS, true},
    {"stage", NO_MOUNTS},
    {"allowed_outbound_hosts", "udp:// rules: " NO_UDP, true},
    {0},
};

static const struct refusal without_walls[] = {
    {"map_dirs", NO_MOUNTS},
    {"stage", NO_MOUNTS},
    {"allow_read", UNCONFINED},
    {"hide", UNCONFINED},
    {"allowed_outbound_hosts", UNCONFINED},
    {"block_networks", UNCONFINED},
    {"block_urls", UNCONFINED},
    {"publish", UNCONFINED},
    {"secrets", UNCONFINED},
    {"audit_log", "guests could change the log, and their traffic would be missing from it"},
    {"allow_process_spawn", NO_FILTER},
    {"max_processes", NO_FILTER},
    {0},
};

static const struct refusal without_gate[] = {
    {"map_dirs", "except for users' Wasm: " NO_MOUNTS, true},
    {"stage", NO_MOUNTS},
    {"allowed_outbound_hosts", NO_GATE},
    {"publish", NO_GATE},
    {"secrets", NO_GATE},
    {"preload", "it keeps no interpreter between calls"},
    {0},
};

static const struct enforcer enforcers[] = {
    {"namespaces", JAIL_NAMESPACES, "Namespaces, Landlock and seccomp", none_refused,
     gaps_of_namespaces, launch_init},
    {"bubblewrap", JAIL_BUBBLEWRAP, "Namespaces from bwrap, with Landlock and seccomp",
     with_own_root, gaps_of_bubblewrap, bubblewrap_launch, true},
    {"landlock", JAIL_LANDLOCK, "Landlock and seccomp, with no namespaces", without_mounts,
     gaps_of_landlock, launch_init},
    {"subprocess", JAIL_SUBPROCESS,
     "A cleared environment, limits and clean-up, with no confinement", without_walls,
     gaps_of_subprocess, launch_init},
    {"seatbelt", JAIL_SEATBELT, "A Seatbelt profile. Its authors have never run it on a Mac",
     without_gate, gaps_of_seatbelt},
};

const struct enforcer *enforcer_at(size_t index) {
    return index < COUNT(enforcers) ? &enforcers[index] : NULL;
}

const char *hutch_enforcer_at(size_t index) {
    return index < COUNT(enforcers) ? enforcers[index].name : NULL;
}

const char *hutch_enforcer_refusal(const char *name, const char *key) {
    const struct enforcer *enforcer;
    for (size_t i = 0; (enforcer = enforcer_at(i)); i++)
        for (const struct refusal *refusal = enforcer->refusals; refusal->key; refusal++)
            if (text_equal(enforcer->name, name) && text_equal(refusal->key, key))
                return refusal->reason;
    return NULL;
}

const char *hutch_unenforced_meaning(const char *name) {
    for (size_t i = 0; i < COUNT(meanings); i++)
        if (text_equal(meanings[i][0], name))
            return meanings[i][1];
    return "";
}

static bool is_of_this_system(const struct enforcer *enforcer) {
    return (enforcer->kind == JAIL_SEATBELT) == IS_FOR_MACOS;
}

bool enforcer_is_wanted(const struct enforcer *enforcer, const char *setting) {
    if (!setting || text_equal(setting, "auto"))
        return enforcer->kind != JAIL_SUBPROCESS && is_of_this_system(enforcer);
    return text_equal(setting, enforcer->name);
}

static bool asks_for(const hutch_policy *policy, const struct setting *setting) {
    const void *field = (const char *)policy + setting->offset;
    if (!(policy->given & setting_bit(setting)))
        return false;
    if (setting->shown.repeats)
        return ((const text_list *)field)->count;
    return !setting_is_limit(setting) || *(const uint64_t *)field != setting->initial;
}

static hutch_status refuse(const struct enforcer *enforcer, const char *what, const char *reason,
                           hutch_error *err) {
    return error_set(
        err, HUTCH_UNSUPPORTED,
        "the %s enforcer cannot keep %s, since %s; leave that out, or see 'hutch doctor' "
        "for how to get a stronger enforcer",
        enforcer->name, what, reason);
}

hutch_status enforcer_check(const struct enforcer *enforcer, const hutch_policy *policy,
                            hutch_error *err) {
    SCRATCH_ARENA(arena);
    const struct setting *setting;
    if (!is_of_this_system(enforcer))
        return error_set(err, HUTCH_UNSUPPORTED, "the %s enforcer needs %s; use --enforcer auto",
                         enforcer->name,
                         IS_FOR_MACOS ? "Linux" : "macOS, where it has never been run");
    for (const struct refusal *refusal = enforcer->refusals; refusal->key; refusal++)
        if (!refusal->is_partial && setting_find(refusal->key, &setting, NULL) == HUTCH_OK &&
            asks_for(policy, setting))
            return refuse(enforcer,
                          arena_format(&arena, "%s (--%s)", refusal->key, setting->shown.flag),
                          refusal->reason, err);
    if (!jail_has_deputy(enforcer->kind))
        return HUTCH_OK;
    host_rule_list rules = host_rules_parse(&arena, &policy->network.allowed_hosts);
    FOR_EACH (rule, rules)
        if (rule->protocols == PROTOCOL_UDP)
            return refuse(enforcer, rule->text, NO_UDP, err);
    return HUTCH_OK;
}
