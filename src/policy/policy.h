/* What a policy holds. Paths are kept as they were given; the survey resolves them. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "hutch.h"
#include "policy/network.h"

#define UNLIMITED UINT64_MAX
/* As `memory`: half of this machine's RAM. */
#define HALF_OF_RAM 0
/* For a tool or a snippet that asks for no time, if the policy sets none. */
#define USUAL_TIMEOUT (60 * SECOND)
/* As `home`. */
#define HOME_THROWN_AWAY "none"
#define HOME_PER_WORK_DIR "auto"
#define HOME_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* In each of these a smaller number is narrower. Times are in nanoseconds. */
struct limits {
    uint64_t timeout, cpu_time, memory, stack, fuel, processes, file_size, output, cache_size;
    uint64_t spawn; /* 0 or 1 */
};

struct limits limits_none(void);
void limits_lower(struct limits *limits, const struct limits *ceiling);

struct hutch_policy {
    struct arena arena;
    const char *work_dir, *home, *stage, *cache_dir, *enforcer, *shell;
    text_list map_dirs, allow_read, allow_read_write, allow_sockets, hide, tool_dirs, skill_dirs;
    struct network_settings network;
    text_list publish;
    const char *audit_log;
    text_list preload;
    text_list env;          /* NAME=VALUE; a later one wins. */
    text_list files;        /* The policy files that were loaded, which guests must not change. */
    const char *caller_dir; /* Where relative paths start; NULL for the current directory. */
    struct limits limits;
    uint64_t given; /* A bit for each row of the settings table that was set. */
};

struct dir_mapping {
    const char *host, *guest;
    bool writable;
};

/* Reads HOST::GUEST[::ro]. Returns what is wrong with it, or NULL. */
const char *policy_parse_mapping(struct arena *arena, const char *text, struct dir_mapping *out);
/* Returns what is wrong with the name of a home or a stage, or NULL. */
const char *policy_check_name(struct arena *arena, const char *text);
/* Returns NULL when out of memory. */
hutch_policy *policy_copy(const hutch_policy *policy);
/* Whether the key was set, even if to its default. */
bool policy_gives(const hutch_policy *policy, const char *key);
/* Sets a key in the overlay that a call carries. */
hutch_status policy_set_for_call(hutch_policy *overlay, const char *key, const char *value,
                                 hutch_error *err);
/* The same for each setting that was given in `from`. */
hutch_status policy_copy_for_call(hutch_policy *overlay, const hutch_policy *from,
                                  hutch_error *err);
/* Lowers `limits` to those that `overlay` gives. It is an error for one of them to be higher. */
hutch_status policy_narrow(struct limits *limits, const hutch_policy *overlay, hutch_error *err);
