#include "audit/audit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <yyjson.h>

#include "base/file.h"
#include "base/scope.h"

enum { FORMAT_VERSION = 1 };

static char *render(const struct audit_log *log, uint64_t call, const char *event,
                    const struct audit_field *fields, size_t *size) {
    struct timespec now;
    struct tm parts;
    char time[40];
    clock_gettime(CLOCK_REALTIME, &now);
    size_t used = strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(time + used, sizeof time - used, ".%06dZ", (int)(now.tv_nsec / 1000));

    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *root = yyjson_mut_obj(doc);
    bool built = yyjson_mut_obj_add_uint(doc, root, "version", FORMAT_VERSION) &&
                 yyjson_mut_obj_add_str(doc, root, "time", time) &&
                 yyjson_mut_obj_add_str(doc, root, "sandbox", log->sandbox) &&
                 (!call || yyjson_mut_obj_add_uint(doc, root, "call", call)) &&
                 yyjson_mut_obj_add_str(doc, root, "event", event);
    for (; built && fields->name; fields++) {
        if (fields->is_number)
            built = yyjson_mut_obj_add_uint(doc, root, fields->name, fields->number);
        else if (fields->text)
            built = yyjson_mut_obj_add_str(doc, root, fields->name, fields->text);
    }
    yyjson_write_flag flags = YYJSON_WRITE_ESCAPE_UNICODE | YYJSON_WRITE_ALLOW_INVALID_UNICODE;
    char *json = built ? yyjson_mut_val_write(root, flags, size) : NULL;
    yyjson_mut_doc_free(doc);
    return json;
}

bool audit_write(const struct audit_log *log, uint64_t call, const char *event,
                 const struct audit_field *fields) {
    size_t size = 0;
    struct stat info;
    errno = ENOMEM;
    SCOPED(drop_text) char *json = render(log, call, event, fields, &size);
    if (!json || fstat(log->fd, &info) < 0 ||
        !file_size_is_allowed((uint64_t)info.st_size + size + 2))
        return false;
    /* A full disk may have cut the last line short, and that must not spoil this one. */
    char last = '\n';
    bool is_cut = info.st_size && pread(log->fd, &last, 1, info.st_size - 1) == 1 && last != '\n';
    struct iovec parts[] = {{"\n", is_cut}, {json, size}, {"\n", 1}};
    errno = ENOSPC;
    return writev(log->fd, parts, COUNT(parts)) == (ssize_t)(is_cut + size + 1);
}

bool audit_verdict(const struct audit_log *log, uint64_t call, const char *operation,
                   const char *target, const char *reason, const char *remedy) {
    return AUDIT(log, call, remedy ? "refused" : "allowed", {"operation", operation},
                 {"target", target}, {"reason", reason},
                 {"remedy", remedy && *remedy ? remedy : NULL});
}

void audit_connection(const struct audit_log *log, uint64_t call, const char *target,
                      const char *address, uint64_t sent, uint64_t received) {
    (void)AUDIT(log, call, "connection", {"target", target}, {"address", address},
                AUDIT_NUMBER("bytes_sent", sent), AUDIT_NUMBER("bytes_received", received));
}

void audit_exchange(const struct audit_log *log, uint64_t call, const char *method, const char *url,
                    unsigned status, uint64_t sent, uint64_t received) {
    (void)AUDIT(log, call, "http", {"method", method}, {"url", url},
                {"status", .is_number = status != 0, .number = status},
                AUDIT_NUMBER("bytes_sent", sent), AUDIT_NUMBER("bytes_received", received));
}
