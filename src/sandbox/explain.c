#include "sandbox/explain.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/units.h"
#include "sandbox/preopens.h"
#include "sandbox/sandbox.h"
#include "survey/survey.h"

enum { MAX_WORDS = 256 };

static bool is_on_host(const char *path) {
    struct stat info;
    return lstat(path, &info) == 0;
}

static bool is_in_jail(const hutch_sandbox *sandbox, const char *path) {
    SCOPED(drop_fd) int fd = sandbox_open_path(sandbox, path, O_PATH);
    return fd >= 0;
}

/* The host path that a guest's path stands for, with links followed. */
static const char *host_path_of(const struct view *view, struct arena *arena, const char *guest) {
    return file_resolve(arena, "/", view_host_path(view, arena, guest), NULL);
}

/* Returns whether the policy refuses it. */
static bool deny_if_refused(const struct view *view, const char *host, bool write,
                            struct result *result) {
    struct verdict verdict = survey_judge(view, &result->arena, host, write);
    if (!verdict.allowed)
        result_deny(result,
                    (hutch_denial){write ? "write" : "read", host, verdict.reason, verdict.remedy});
    return !verdict.allowed;
}

static void deny_at_limit(struct result *result, const char *operation, const char *key,
                          const char *flag, const struct unit_system *units, uint64_t limit) {
    struct arena *arena = &result->arena;
    result_deny(
        result,
        (hutch_denial){
            operation,
            key,
            arena_format(arena, "the limit of %s was reached", units_format(units, limit).text),
            arena_format(
                arena, "--%s %s", flag,
                units_format(units, limit && limit < INT64_MAX / 2 ? limit * 2 : UNLIMITED).text),
        });
}

/* With no work dir, a relative path was surely meant for the caller's directory. */
static void deny_relative(const struct view *view, const char *word, struct result *result) {
    const char *host = file_resolve(&result->arena, view->caller_dir, word, NULL);
    if (!is_on_host(host))
        return;
    if (!view->work_dir && path_below(view->caller_dir, host))
        result_deny(result,
                    (hutch_denial){"read", host, "the sandbox has no work dir", "--work-dir ."});
    else
        deny_if_refused(view, host, false, result);
}

/* `dir` is where a tool's relative paths start, or NULL for a command line of the caller's. */
static void explain_word(const hutch_sandbox *sandbox, const char *dir, const char *word,
                         bool write_failed, struct result *result) {
    const struct view *view = &sandbox->view;
    struct arena *arena = &result->arena;
    const char *guest = path_join(arena, dir ? dir : sandbox_current_dir(sandbox), word);
    bool inside = is_in_jail(sandbox, guest);
    if (*word != '/' && !inside && !dir)
        deny_relative(view, word, result);

    const char *host = host_path_of(view, arena, guest), *folder = path_parent(arena, host);
    bool is_granted = view_grant_at(view, guest) && view_reaches(view, host, false);
    /* The sandbox has its own /tmp, /dev/null and the like. */
    if ((inside && !is_granted) || (*word != '/' && !view->work_dir))
        return;
    if (is_on_host(host)) {
        if (!deny_if_refused(view, host, false, result) && write_failed)
            deny_if_refused(view, host, true, result);
    } else if (path_has_name(folder) && is_on_host(folder) &&
               (write_failed || !is_in_jail(sandbox, folder) ||
                (view_leads_to_grant(view, folder) && !text_equal(folder, "/tmp")))) {
        deny_if_refused(view, host, true, result);
    }
}

static bool has_said(const struct result *result, const char *words) {
    return strcasestr(result->exchange.last_words, words);
}

static bool has_failed_to_write(const struct result *result) {
    /* The host of components turns EROFS into EIO. */
    return has_said(result, "read-only file system") || has_said(result, "resource busy") ||
           (result->shown.isolation.wasm && has_said(result, "I/O error"));
}

/* The next word of a script or a message that could be a path, or NULL. */
static const char *next_word(struct arena *arena, const char **text) {
    static const char separators[] = " \t\r\n'\"=,;:()<>|&`";
    while (*(*text += strspn(*text, separators))) {
        size_t length = strcspn(*text, separators);
        const char *start = *text;
        *text += length;
        if (length < PATH_MAX && strcspn(start, "/.") < length)
            return arena_slice(arena, start, length);
    }
    return NULL;
}

static void explain_argument(const hutch_sandbox *sandbox, const char *dir, const char *argument,
                             struct result *result) {
    size_t denials = result->denials.count, words = 0;
    if (*argument && strlen(argument) < PATH_MAX)
        explain_word(sandbox, dir, argument, has_failed_to_write(result), result);
    if (result->denials.count > denials && access(argument, F_OK) == 0)
        return;
    /* A script may mention a path without using it, so the guest must have complained of it. */
    for (const char *word; words++ < MAX_WORDS && (word = next_word(&result->arena, &argument));)
        if (has_said(result, path_name(word)))
            explain_word(sandbox, dir, word, has_failed_to_write(result), result);
}

/* Only for what the guest can see anyway: it must not learn here what the host has. */
static void explain_complaints(const hutch_sandbox *sandbox, const char *dir,
                               struct result *result) {
    struct arena *arena = &result->arena;
    bool write = has_failed_to_write(result);
    const char *text =
        write || has_said(result, "permission denied") ? result->exchange.last_words : "";
    for (const char *word; (word = next_word(arena, &text));) {
        const char *guest = path_join(arena, dir ? dir : sandbox_current_dir(sandbox), word);
        if (view_grant_at(&sandbox->view, path_tidy(arena, guest)) && is_in_jail(sandbox, guest))
            explain_word(sandbox, dir, guest, write, result);
    }
}

static void explain_missing_repository(const struct view *view, struct result *result) {
    struct arena *arena = &result->arena;
    for (const char *dir = view->work_dir; dir && path_has_name(dir);
         dir = path_parent(arena, dir)) {
        if (is_on_host(path_join(arena, dir, ".git"))) {
            deny_if_refused(view, dir, true, result);
            return;
        }
    }
}

static void explain_own_loopback(struct result *result) {
    struct target target = {
        PROTOCOL_OTHER, {"localhost"}, (uint16_t)result->exchange.report.loopback_port};
    if (target.port && (has_said(result, "refused") || has_said(result, "failed to connect")))
        result_deny(result, (hutch_denial){"connect", target_format(&result->arena, &target),
                                           "the sandbox has a loopback of its own, and the host's "
                                           "server on that port needs a rule",
                                           network_remedy(&result->arena, &target)});
}

/* A mount stays with its file, and the host's tree is out of init's reach by now. */
static bool is_stale(const hutch_sandbox *sandbox, const struct grant *grant) {
    const struct view *view = &sandbox->view;
    SCOPED(drop_fd) int file = sandbox_open_unjudged(sandbox, grant->guest, O_PATH);
    struct stat shown, hosts;
    if (file < 0 || fstat(file, &shown) < 0)
        return false;
    if (stat(grant->host, &hosts) < 0)
        return errno == ENOENT;
    bool is_staged = view->stage && path_below(view->work_dir, grant->host);
    return !is_staged && !file_is_same(&shown, &hosts);
}

static void explain_stale_grants(const hutch_sandbox *sandbox, struct result *result) {
    FOR_EACH (grant, sandbox->view.grants)
        if (grant->origin == GRANT_NAMED && !grant->redundant && is_stale(sandbox, grant))
            result_notice(result,
                          arena_format(&result->arena,
                                       "the host has removed or replaced %s, and guests still have "
                                       "the old one; restart the sandbox",
                                       text_printable(&result->arena, grant->host)));
}

void explain_failure(const hutch_sandbox *sandbox, const hutch_call *call,
                     const struct limits *limits, struct result *result) {
    if (call->script)
        explain_argument(sandbox, call->script_dir, call->script, result);
    for (size_t i = 1; !call->script && i < call->argv.count && i < MAX_WORDS; i++)
        explain_argument(sandbox, NULL, call->argv.at[i], result);
    explain_complaints(sandbox, call->script_dir, result);
    explain_own_loopback(result);
    if (has_said(result, "ENETUNREACH") || has_said(result, "network is unreachable"))
        result_notice(result, "UDP leaves the sandbox only under a rule such as --allow-host "
                              "udp://HOST:PORT, and other protocols but TCP never do");
    if (has_said(result, "not a git repository"))
        explain_missing_repository(&sandbox->view, result);
    if (limits->file_size != UNLIMITED &&
        (result->shown.exit_code == 128 + SIGXFSZ || has_said(result, "file too large")))
        deny_at_limit(result, "write", "max_file_size", "max-file-size", &size_units,
                      limits->file_size);
}

void explain_path(const hutch_sandbox *sandbox, const char *path, hutch_result *result) {
    explain_word(sandbox, sandbox_current_dir(sandbox), path, false, (struct result *)result);
}

bool explain_is_misplaced(const hutch_sandbox *sandbox, struct arena *arena, const char *path,
                          hutch_denial *denial) {
    const struct view *view = &sandbox->view;
    path = path_tidy(arena, path_join(arena, sandbox_current_dir(sandbox), path));
    if (!path_below("/tmp", path) || view_grant_at(view, path) || is_in_jail(sandbox, path))
        return false;
    const char *folder = path_parent(arena, path);
    while (*folder && !is_on_host(folder) && !is_in_jail(sandbox, folder))
        folder = path_parent(arena, folder);
    if (text_equal(folder, "/tmp") ||
        (is_in_jail(sandbox, folder) && !view_leads_to_grant(view, folder)))
        return false;
    struct verdict verdict =
        survey_judge(view, arena, file_resolve(arena, "/", folder, NULL), true);
    *denial = (hutch_denial){"write", text_printable(arena, path), verdict.reason, verdict.remedy};
    return !verdict.allowed;
}

static void explain_wasm_refusal(const struct view *view, const text_list *preopens,
                                 const char *path, bool write, bool escaped,
                                 struct result *result) {
    struct arena *arena = &result->arena;
    const char *host = host_path_of(view, arena, preopens_translate(preopens, arena, path));
    if (!deny_if_refused(view, host, write, result) && escaped)
        result_deny(result, (hutch_denial){write ? "write" : "read", path,
                                           "WASI follows no absolute link, and no path that leaves "
                                           "the directory where it starts",
                                           ""});
}

/* For Wasm, "/" is the work dir, so a path of the host merely seems to be missing. */
static void explain_wasm_miss(const struct view *view, const char *path, bool write,
                              struct result *result) {
    struct arena *arena = &result->arena;
    const char *host = file_resolve(arena, "/", path, NULL), *folder = path_parent(arena, host);
    if (!view->work_dir)
        deny_relative(view, path + (*path == '/'), result);
    if (!path_has_name(folder) || !is_on_host(write ? folder : host) ||
        deny_if_refused(view, host, write, result) || text_starts(host, "/dev/") ||
        text_starts(host, "/proc/"))
        return;
    result_deny(
        result,
        (hutch_denial){write ? "write" : "read", host,
                       "Wasm gets only the paths that the policy names",
                       arena_format(arena, "%s %s", write ? "--allow-read-write" : "--allow-read",
                                    text_shell_word(arena, write ? folder : host))});
}

static void deny_git_setting(const char *note, bool is_disarmed, struct result *result) {
    struct arena *arena = &result->arena;
    int length = (int)strcspn(note, "\n");
    const char *path = note + length + (note[length] != '\0'), *file = path;
    const char *reason =
        length
            ? arena_format(arena, "%.*s is not known to be safe for the host's git", length, note)
            : "it is not a well-formed git config of at most 1 MiB";
    if (is_disarmed) {
        file = arena_slice(arena, path, (size_t)(strrchr(path, '.') - path));
        reason = arena_format(arena, "%s, so only safe settings were kept; the whole file is at %s",
                              reason, path);
    }
    const char *remedy = arena_format(arena, "--allow-read-write %s", text_shell_word(arena, file));
    result_deny(result, (hutch_denial){"write", file, reason, remedy});
}

void explain_component_failure(const hutch_sandbox *sandbox, const struct request *request,
                               struct result *result) {
    struct arena *arena = &result->arena;
    const text_list *preopens = &request->preopens;
    for (size_t i = 1; i < request->argv.count && i < MAX_WORDS; i++) {
        const char *path = request->argv.at[i];
        if (*path == '/' && strlen(path) < PATH_MAX &&
            !is_in_jail(sandbox, preopens_translate(preopens, arena, path)))
            explain_wasm_miss(&sandbox->view, path, false, result);
    }
    const char *text = has_failed_to_write(result) ? result->exchange.last_words : "";
    for (const char *word; (word = next_word(arena, &text));)
        if (*word == '/' && is_in_jail(sandbox, preopens_translate(preopens, arena, word)))
            explain_wasm_refusal(&sandbox->view, preopens, word, true, false, result);
}

void explain_notes(const hutch_sandbox *sandbox, const struct request *request,
                   const struct limits *limits, struct result *result) {
    if (!view_shares_root(&sandbox->view))
        explain_stale_grants(sandbox, result);
    struct arena *arena = &result->arena;
    for (struct reader notes = result->exchange.notes; notes.left && !notes.failed;) {
        uint64_t kind = reader_number(&notes);
        const char *text = reader_text(&notes);
        bool is_path = *text == '/' && strlen(text) < PATH_MAX;
        if ((kind == NOTE_READ_REFUSED || kind == NOTE_WRITE_REFUSED) && is_path)
            explain_wasm_refusal(&sandbox->view, &request->preopens, text,
                                 kind == NOTE_WRITE_REFUSED, false, result);
        else if ((kind == NOTE_READ_ESCAPED || kind == NOTE_WRITE_ESCAPED) && is_path)
            explain_wasm_refusal(&sandbox->view, &request->preopens, text,
                                 kind == NOTE_WRITE_ESCAPED, true, result);
        else if ((kind == NOTE_READ_MISSED || kind == NOTE_WRITE_MISSED) && is_path)
            explain_wasm_miss(&sandbox->view, text, kind == NOTE_WRITE_MISSED, result);
        else if (kind == NOTE_FILE_SIZE)
            deny_at_limit(result, "write", "max_file_size", "max-file-size", &size_units,
                          limits->file_size);
        else if (kind == NOTE_PROCESS_LIMIT)
            deny_at_limit(result, "spawn", "max_processes", "max-processes", &count_units,
                          limits->processes);
        else if (kind == NOTE_MEMORY_LIMIT)
            deny_at_limit(result, "allocate", "max_memory", "max-memory", &size_units,
                          limits->memory);
        else if (kind == NOTE_SPAWN_REFUSED)
            result_deny(result,
                        (hutch_denial){"spawn", "a child process",
                                       "allow_process_spawn is false; leave out --no-spawn", ""});
        else if (kind == NOTE_LISTEN_REFUSED)
            result_deny(result, (hutch_denial){"listen", text,
                                               "Wasm guests cannot listen; run the server as a "
                                               "native program, with --publish",
                                               ""});
        else if (kind == NOTE_MOVED_ASIDE)
            result_deny(
                result,
                (hutch_denial){
                    "create", arena_slice(arena, text, (size_t)(strrchr(text, '.') - text)),
                    arena_format(arena, "the host would act on it, so it was moved aside to %s",
                                 text),
                    ""});
        else if (kind == NOTE_CONFIG_REFUSED || kind == NOTE_CONFIG_DISARMED)
            deny_git_setting(text, kind == NOTE_CONFIG_DISARMED, result);
        else if (kind == NOTE_SHARED_TMP)
            result_notice(
                result,
                "under the landlock enforcer, /tmp is the host's and is closed; write to $TMPDIR");
        else if (kind == NOTE_APPEARED)
            result_notice(
                result,
                arena_format(
                    arena, "%s appeared during the call; the host acts on that file, so review it",
                    text));
    }
}
