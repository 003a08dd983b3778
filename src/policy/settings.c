#include "policy/settings.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"

#define FIELD(kind, member) .type = (kind), .offset = offsetof(struct hutch_policy, member)
#define QUANTITY(member, system, first, low, high)                                                 \
    FIELD(SETTING_QUANTITY, limits.member), .units = &(system), .initial = (first),                \
        .least = (low), .most = (high)

static const char *check_host(struct arena *arena, const char *text) {
    return host_rule_parse(arena, text, &(struct host_rule){0});
}

static const char *check_network(__attribute__((unused)) struct arena *arena, const char *text) {
    return network_block_parse(text, &(struct network_block){0});
}

static const char *check_url(struct arena *arena, const char *text) {
    return url_block_parse(arena, text, &(struct url_block){0});
}

static const char *check_secret(struct arena *arena, const char *text) {
    return secret_rule_parse(arena, text, &(struct secret_rule){0});
}

static const char *check_port(__attribute__((unused)) struct arena *arena, const char *text) {
    return published_port_parse(text, &(struct published_port){0});
}

static const struct setting settings[] = {
    {{"work_dir", "work-dir", "DIR", .initial = "private and empty",
      .help = "Writable, and the current directory"},
     FIELD(SETTING_PATH, work_dir)},
    {{"home", "home", "NAME", .initial = "none; for mcp, auto",
      .help = "A private home that is kept between runs; auto is one for each work dir"},
     FIELD(SETTING_HOME, home)},
    {{"stage", "stage", "NAME",
      .help = "Holds writes to the work dir back, until 'hutch stage apply'"},
     FIELD(SETTING_STAGE, stage)},
    {{"map_dirs", "map-dir", "HOST::GUEST[::ro]", .repeats = true,
      .help = "A directory under another name, writable unless marked ro"},
     FIELD(SETTING_MAPPINGS, map_dirs)},
    {{"allow_read", "allow-read", "PATH", .repeats = true,
      .help = "A file or directory to read, under its own name"},
     FIELD(SETTING_PATHS, allow_read)},
    {{"allow_read_write", "allow-read-write", "PATH", .repeats = true,
      .help = "A file or directory to read and write, under its own name"},
     FIELD(SETTING_PATHS, allow_read_write)},
    {{"allow_sockets", "allow-socket", "PATH", .repeats = true,
      .help = "One of the host's unix sockets; granting its folder is not enough"},
     FIELD(SETTING_PATHS, allow_sockets)},
    {{"hide", "hide", "PATH-OR-GLOB", .repeats = true,
      .help = "Unreadable, though inside a granted tree"},
     FIELD(SETTING_PATHS, hide)},
    {{"env", "env", "NAME[=VALUE]", .initial = "nothing inherited", .repeats = true,
      .per_call = true, .help = "A variable; a bare name passes the caller's value on"},
     FIELD(SETTING_ENV, env)},
    {{"allow_process_spawn", "no-spawn", .flag_value = "false", .initial = "allowed",
      .per_call = true, .help = "Child processes, which the flag refuses; threads always work"},
     FIELD(SETTING_SWITCH, limits.spawn),
     .initial = true},
    {{"allowed_outbound_hosts", "allow-host", "PATTERN", .initial = "no network", .repeats = true,
      .while_open = true,
      .help = "Where guests may connect: scheme://host[:port], or a name for HTTPS"},
     FIELD(SETTING_PATTERNS, network.allowed_hosts),
     .check = check_host},
    {{"block_networks", "block-network", "CIDR-OR-private", .repeats = true,
      .help = "Addresses that are never reached, whatever is allowed"},
     FIELD(SETTING_PATTERNS, network.blocked_networks),
     .check = check_network},
    {{"block_urls", "block-url", "PATTERN", .repeats = true,
      .help = "A host, or a path and all under it, that is never asked for"},
     FIELD(SETTING_PATTERNS, network.blocked_urls),
     .check = check_url},
    {{"publish", "publish", "[HOST_PORT:]PORT", .repeats = true, .while_open = true,
      .help = "A native server's port, on the host's loopback"},
     FIELD(SETTING_PORTS, publish),
     .check = check_port},
    {{"secrets", "secret", "NAME@PATTERN", .repeats = true,
      .help = "The caller's $NAME, usable toward that host alone and never visible inside"},
     FIELD(SETTING_SECRETS, network.secrets),
     .check = check_secret},
    {{"timeout", "timeout", "TIME", .initial = "none", .per_call = true,
      .help = "Wall-clock time for each call"},
     QUANTITY(timeout, time_units, UNLIMITED, MILLISECOND, UNLIMITED)},
    {{"max_cpu_time", "max-cpu-time", "TIME", .initial = "none", .per_call = true,
      .help = "CPU time for each call, over all its processes"},
     QUANTITY(cpu_time, time_units, UNLIMITED, MILLISECOND, UNLIMITED)},
    {{"max_memory", "max-memory", "SIZE", .initial = "half of RAM",
      .help = "Memory in use by the whole sandbox, its /tmp included"},
     QUANTITY(memory, size_units, HALF_OF_RAM, 4 * MEBIBYTE, UNLIMITED)},
    {{"max_stack", "max-stack", "SIZE", .initial = "1M", .per_call = true,
      .help = "The Wasm call stack"},
     QUANTITY(stack, size_units, MEBIBYTE, 4 * KIBIBYTE, GIBIBYTE)},
    {{"fuel", "fuel", "COUNT", .initial = "none", .per_call = true,
      .help = "About how many Wasm instructions each call may run"},
     QUANTITY(fuel, count_units, UNLIMITED, 1, UNLIMITED)},
    {{"max_processes", "max-processes", "COUNT", .initial = "4096",
      .help = "Processes and threads at once in the whole sandbox"},
     QUANTITY(processes, count_units, 4096, 1, UNLIMITED)},
    {{"max_file_size", "max-file-size", "SIZE", .initial = "4G", .per_call = true,
      .help = "The largest file that a guest can write"},
     QUANTITY(file_size, size_units, 4 * GIBIBYTE, 0, UNLIMITED)},
    {{"max_output", "max-output", "SIZE", .initial = "1M", .per_call = true,
      .help = "Captured output for each stream; its head and tail are kept"},
     QUANTITY(output, size_units, MEBIBYTE, 0, UNLIMITED)},
    {{"cache_dir", "cache-dir", "DIR", .initial = "~/.cache/hutch",
      .help = "Where compiled Wasm is kept"},
     FIELD(SETTING_PATH, cache_dir)},
    {{"max_cache_size", "max-cache-size", "SIZE", .initial = "1G",
      .help = "Past this, the compiled Wasm that was used longest ago is removed"},
     QUANTITY(cache_size, size_units, GIBIBYTE, 0, UNLIMITED)},
    {{"audit_log", "audit-log", "FILE",
      .help = "Where each call, verdict and connection is recorded, as JSON Lines"},
     FIELD(SETTING_PATH, audit_log)},
    {{"tool_dirs", "tool-dir", "DIR", .initial = "~/.config/hutch/tools", .repeats = true,
      .help = "A folder of more tools"},
     FIELD(SETTING_PATHS, tool_dirs)},
    {{"skill_dirs", "skill-dir", "DIR", .initial = "~/.config/hutch/skills", .repeats = true,
      .help = "A folder of more skills"},
     FIELD(SETTING_PATHS, skill_dirs)},
    {{"shell", "shell", "NAME", .initial = "host", .help = "What runs the bash tool: host or wasm"},
     FIELD(SETTING_CHOICE, shell),
     .choices = (const char *const[]){"host", "wasm", NULL}},
    {{"preload", "preload", "MODULE", .repeats = true,
      .help = "A Python module to import once, ahead of a live sandbox's snippets"},
     FIELD(SETTING_MODULES, preload)},
    {{"enforcer", "enforcer", "NAME", .initial = "auto",
      .help =
          "What confines guests: auto, namespaces, bubblewrap, landlock, subprocess or seatbelt"},
     FIELD(SETTING_CHOICE, enforcer),
     .choices = (const char *const[]){"auto", "namespaces", "bubblewrap", "landlock", "subprocess",
                                      "seatbelt", NULL}},
};

const struct setting *setting_at(size_t index) {
    return index < COUNT(settings) ? &settings[index] : NULL;
}

const hutch_setting *hutch_setting_at(size_t index) {
    return index < COUNT(settings) ? &settings[index].shown : NULL;
}

uint64_t setting_bit(const struct setting *setting) {
    _Static_assert(COUNT(settings) <= 64, "hutch_policy.given needs more bits");
    return UINT64_C(1) << (setting - settings);
}

/* The share of neighbouring letter pairs that two names have in common, in percent. */
static size_t likeness(const char *typed, const char *key) {
    size_t shared = 0, length = strlen(typed);
    for (size_t i = 0; i + 1 < length; i++) {
        char pair[] = {(char)tolower((unsigned char)typed[i]),
                       (char)tolower((unsigned char)typed[i + 1]), '\0'};
        shared += strstr(key, pair) != NULL;
    }
    return 200 * shared / (length + strlen(key) - 2);
}

hutch_status setting_find(const char *key, const struct setting **out, hutch_error *err) {
    for (*out = settings; *out < settings + COUNT(settings); ++*out)
        if (strcasecmp(key, (*out)->shown.key) == 0)
            return HUTCH_OK;

    const char *nearest = NULL;
    size_t best = 49;
    for (size_t i = 0; i < COUNT(settings); i++) {
        size_t score = likeness(key, settings[i].shown.key);
        if (score > best) {
            best = score;
            nearest = settings[i].shown.key;
        }
    }
    if (nearest)
        return error_set(err, HUTCH_INVALID, "unknown key '%.80s'; did you mean '%s'?", key,
                         nearest);
    return error_set(err, HUTCH_INVALID, "unknown key '%.80s'; 'hutch help policy' lists the keys",
                     key);
}
