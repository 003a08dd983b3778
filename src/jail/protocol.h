/* What the supervisor, init and the runners say to each other.
 *
 * A runner is a process in the jail that serves one call at a time: it starts a native program, or
 * it is a Wasm worker. Every message to or from a runner passes through init. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "policy/view.h"

enum jail_kind { JAIL_NAMESPACES, JAIL_BUBBLEWRAP, JAIL_LANDLOCK, JAIL_SUBPROCESS, JAIL_SEATBELT };

/* With it come its own processes and network. */
static inline bool jail_has_own_root(uint64_t kind) {
    return kind == JAIL_NAMESPACES || kind == JAIL_BUBBLEWRAP;
}

/* See init/deputy/deputy.h. */
static inline bool jail_has_deputy(uint64_t kind) {
    return kind == JAIL_BUBBLEWRAP || kind == JAIL_LANDLOCK;
}

enum message_type {
    MESSAGE_LIMITS,   /* supervisor to init: struct jail_limits; enum limits_fd */
    MESSAGE_PLAN,     /* supervisor to init: see plan.h; enum plan_fd */
    MESSAGE_READY,    /* init to supervisor: struct jail_means, with the jail's root */
    MESSAGE_FAILED,   /* init to supervisor: a hutch_error; the jail has ended */
    MESSAGE_CALL,     /* on to a runner: struct call_header and its texts; enum call_fd */
    MESSAGE_SIGNAL,   /* on to a runner: a signal's number */
    MESSAGE_CANCEL,   /* supervisor to init */
    MESSAGE_LISTENER, /* runner to init, with its seccomp listener */
    MESSAGE_NOTE,     /* runner to init: one note */
    MESSAGE_NETWORK,  /* supervisor to init: more allowed patterns; the gate's socket, if it is new
                       */
    MESSAGE_WEB,      /* worker to init: a URL, with a socket for the gate */
    MESSAGE_CELL,   /* supervisor to init, which answers MESSAGE_READY with the new cell's work dir;
                       init to a runner: the holder's id; enum cell_fd */
    MESSAGE_REPORT, /* back to the supervisor: struct call_report, to which init adds notes */
};

/* Init and each runner find their socket here. */
enum { PARENT_SOCKET = 0 };

enum limits_fd { LIMITS_SUPERVISOR, LIMITS_CGROUP /* optional */ };
enum plan_fd { PLAN_RULESET, PLAN_WORKER /* optional */, PLAN_COMPONENT_WORKER /* optional */ };
/* Init keeps the reply socket, which comes first, and passes the rest on. */
enum call_fd { CALL_STDIN, CALL_STDOUT, CALL_STDERR, CALL_MODULE /* Wasm only */ };

/* A cell's namespaces and its Landlock ruleset; see init/cell.h. */
enum cell_fd { CELL_PIDS, CELL_MOUNTS, CELL_NETWORK, CELL_IPC, CELL_RULESET, CELL_FDS };

enum runner_kind { RUNNER_NATIVE, RUNNER_WASM, RUNNER_COMPONENT, RUNNER_COMPILER };
enum { MODULE_KEY_SIZE = 32, MAX_CALLS_AT_ONCE = 1024 };

/* The bits that choose a native runner's seccomp filter. */
enum {
    FILTER_SPAWN = 1, /* Forks need no answer from init. */
    FILTER_ROOT = 2,
    FILTER_DATAGRAMS = 4,
    FILTER_STAGE = 8,
    FILTER_GIT = 16,    /* A guest may save a config on the host. */
    FILTER_DEPUTY = 32, /* It goes with the first bit and the next one only. */
    FILTER_HIDES = 2,
    FILTER_VARIANTS = 36,
};

/* A resident is a program that a native runner keeps between calls, such as a fork server. It finds
 * a socket as descriptor 3. For each call it gets one packet there, the errand: texts that each end
 * with a NUL. It answers with a struct errand_answer. */
struct resident_spec {
    uint64_t id;          /* Tells residents apart; zero for a runner that has none. */
    uint64_t keeps_state; /* It is not ended to make room, and a limit interrupts it first. */
    /* The errand comes with the call's three descriptors. Otherwise the runner relays them. */
    uint64_t takes_streams;
    /* A packet with a cell's descriptors comes before each errand. It may call setns for them. */
    uint64_t enters_cells;
};

enum { RESIDENT_CHANNEL = 3, MAX_ERRAND_SIZE = 64 << 10 };

/* A guest may have written it. */
struct errand_answer {
    uint64_t wait_status, peak_memory;
    uint64_t reaped_time; /* CPU time of all the children that it has ever waited for. */
};

enum residence { RESIDENT_UNTOUCHED, RESIDENT_STARTED, RESIDENT_REUSED, RESIDENT_GONE };

/* A runner is reused only for calls that agree with it in every byte of this. */
struct runner_spec {
    uint64_t kind, spawn, file_size, stack, metered;
    uint64_t read_only; /* A worker that may change no file. */
    uint64_t datagrams; /* Init sets it if it must see each sendmsg, which is slow, for UDP. */
    struct resident_spec resident;
    /* A worker takes the rest from its first call. */
    uint8_t module[MODULE_KEY_SIZE];
    uint64_t built_in; /* It is one of Hutch's own modules, which see the jail's root. */
    uint64_t pooled;   /* Its memory is reused, which makes the first call slower. */
};

struct jail_limits {
    uint64_t kind; /* enum jail_kind */
    uint64_t user, group, memory, processes;
    uint64_t small_pages; /* Huge pages fill memory faster than a sampled limit can follow. */
    struct runner_spec first_runner;
    char own_root[OWN_ROOT_SIZE]; /* See struct own_paths. Init makes it while the survey runs. */
};

/* What keeps the limits on memory and processes, besides sampling. */
struct jail_means {
    uint64_t cgroup, pid_limit;
};

/* Then come the program's path and four lists of texts, each after its length: the arguments, the
 * environment, a name and a path for each directory that a Wasm guest is handed, and the errand. */
struct call_header {
    struct runner_spec runner;
    uint64_t id, timeout, cpu_time, fuel, memory, terminal;
};

/* Why a report says HUTCH_ERROR. */
enum call_failure {
    FAILED_INTERNAL,
    FAILED_EXEC,     /* `code` is the errno. */
    FAILED_MODULE,   /* The module is malformed, or cannot be linked or started. */
    FAILED_ARTIFACT, /* The engine refused the compiled code. */
};

struct call_report {
    uint64_t outcome; /* hutch_outcome */
    uint64_t failure;
    uint64_t code; /* An exit code or a signal. */
    uint64_t leftovers, peak_memory, fuel;
    uint64_t residence;     /* enum residence */
    uint64_t gate_requests; /* From init: how many the gate has to account for. */
    uint64_t loopback_port; /* From init: the last that a guest connected to in the jail. */
    uint64_t cpu_time;      /* A runner gives its total so far; init leaves this call's share. */
    uint64_t is_spent;      /* The worker, or a jail with cells, must serve no other call. */
};

/* A note is its kind, as a number, and a text. */
enum note_kind {
    NOTE_DETAIL, /* What went wrong, for the result's message. */
    NOTE_READ_REFUSED,
    NOTE_WRITE_REFUSED,
    NOTE_READ_ESCAPED, /* A path that leaves the directory where it starts. */
    NOTE_WRITE_ESCAPED,
    NOTE_READ_MISSED, /* A path that is not in the work dir, and may be meant for the host. */
    NOTE_WRITE_MISSED,
    NOTE_FILE_SIZE,
    NOTE_LISTEN_REFUSED,
    NOTE_SPAWN_REFUSED, /* From here on, only init may make them. */
    NOTE_PROCESS_LIMIT,
    NOTE_MEMORY_LIMIT,
    NOTE_MOVED_ASIDE,
    NOTE_APPEARED,
    NOTE_SHARED_TMP,
    NOTE_CONNECT_REFUSED, /* A URL, where there is no gate to judge it. */
    /* These have a key of git's, which is empty for a malformed file, a newline and a path. */
    NOTE_CONFIG_REFUSED,
    NOTE_CONFIG_DISARMED, /* The path is where the file was moved aside to. */
};

enum { MAX_RUNNER_NOTES = 32, MAX_NOTE_SIZE = 8 << 10 };
