#include "sandbox/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/error.h"
#include "sandbox/result_json.h"
#include "sandbox/sandbox.h"

hutch_status record_failure(const hutch_sandbox *sandbox, hutch_error *err) {
    return error_set(err, HUTCH_SYSTEM,
                     "cannot write the audit log %s: %m; nothing runs until it can be written, or "
                     "--audit-log names another file",
                     sandbox->view.audit_log);
}

hutch_status record_open(hutch_sandbox *sandbox, hutch_error *err) {
    const char *path = sandbox->view.audit_log;
    struct audit_log *log = &sandbox->audit;
    if (!path)
        return HUTCH_OK;
    struct stat info;
    uint64_t id;
    log->fd = open(
        path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC, 0600);
    if (log->fd < 0 || fstat(log->fd, &info) < 0 || getrandom(&id, sizeof id, 0) < 0)
        return record_failure(sandbox, err);
    if (!S_ISREG(info.st_mode))
        return error_set(err, HUTCH_INVALID, "the audit log %s must be a regular file", path);
    snprintf(log->sandbox, sizeof log->sandbox, "%016" PRIx64, id);
    return HUTCH_OK;
}

hutch_status record_opened(hutch_sandbox *sandbox, hutch_error *err) {
    return AUDIT(&sandbox->audit, 0, "opened", {"work_dir", sandbox->view.work_dir},
                 {"stage", sandbox->view.stage}, {"enforcer", sandbox->jail.enforcer->name})
               ? HUTCH_OK
               : record_failure(sandbox, err);
}

hutch_status record_call(hutch_sandbox *sandbox, uint64_t id, const hutch_call *call,
                         hutch_error *err) {
    return AUDIT(&sandbox->audit, id, "call", {"program", call->argv.at[0]})
               ? HUTCH_OK
               : record_failure(sandbox, err);
}

void record_result(const hutch_sandbox *sandbox, uint64_t id, struct result *result) {
    const hutch_result *shown = &result->shown;
    bool written = true;
    for (size_t i = result->audited_denials; i < result->denials.count; i++) {
        const hutch_denial *denial = &result->denials.at[i];
        written &= audit_verdict(&sandbox->audit, id, denial->operation, denial->target,
                                 denial->reason, denial->remedy);
    }
    written &= AUDIT(&sandbox->audit, id, "result", {"status", result_status_name(shown->status)},
                     AUDIT_NUMBER("exit_code", (uint64_t)shown->exit_code),
                     AUDIT_NUMBER("duration_us", (uint64_t)(shown->duration_ms * 1000)));
    if (!written)
        result_notice(result, arena_format(&result->arena,
                                           "this call's end is missing from the audit log: %m"));
}
