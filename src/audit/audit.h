/* Writes the audit log: one JSON object a line, each in one write, so that writers never mix. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct audit_log {
    int fd; /* -1 if there is none. */
    char sandbox[17];
};

/* A field with neither a text nor `is_number` is left out. */
struct audit_field {
    const char *name, *text;
    bool is_number;
    uint64_t number;
};

#define AUDIT_NUMBER(key, value) {.name = (key), .is_number = true, .number = (value)}

/* `fields` end with one that has no name. `call` is zero for what belongs to no call. Succeeds if
 * there is no log; failure sets errno. */
bool audit_write(const struct audit_log *log, uint64_t call, const char *event,
                 const struct audit_field *fields);

#define AUDIT(log, call, event, ...)                                                               \
    ((log)->fd < 0 || audit_write(log, call, event, (const struct audit_field[]){__VA_ARGS__, {0}}))

/* `remedy` is NULL if it is allowed. */
bool audit_verdict(const struct audit_log *log, uint64_t call, const char *operation,
                   const char *target, const char *reason, const char *remedy);
/* These two record what has happened already. `address` may be NULL, and `status` zero. */
void audit_connection(const struct audit_log *log, uint64_t call, const char *target,
                      const char *address, uint64_t sent, uint64_t received);
void audit_exchange(const struct audit_log *log, uint64_t call, const char *method, const char *url,
                    unsigned status, uint64_t sent, uint64_t received);
