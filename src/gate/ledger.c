#include "gate/ledger.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/thread.h"

#define SETTLING_TIME (250 * MILLISECOND)

struct account {
    struct account *next;
    uint64_t call, judged, users;
    bool is_settled;
    struct buffer remarks;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t was_judged = PTHREAD_COND_INITIALIZER;
static struct account *accounts;

static struct account *use_account(uint64_t call) {
    struct account *account = accounts;
    while (account && account->call != call)
        account = account->next;
    if (!account) {
        account = malloc(sizeof *account);
        if (!account)
            _exit(1);
        *account =
            (struct account){.next = accounts, .call = call, .remarks.limit = MAX_REMARKS_SIZE};
        accounts = account;
    }
    account->users++;
    return account;
}

static void leave_account(struct account *account) {
    if (--account->users || !account->is_settled)
        return;
    struct account **link = &accounts;
    while (*link != account)
        link = &(*link)->next;
    *link = account->next;
    buffer_free(&account->remarks);
    free(account);
}

void ledger_begin(struct passage *passage, uint64_t call) {
    LOCKED(&lock);
    *passage = (struct passage){.call = call, .account = use_account(call)};
}

void ledger_mark_judged(struct passage *passage) {
    if (passage->is_judged)
        return;
    LOCKED(&lock);
    passage->is_judged = true;
    passage->account->judged++;
    pthread_cond_broadcast(&was_judged);
}

void ledger_end(struct passage *passage) {
    ledger_mark_judged(passage);
    LOCKED(&lock);
    leave_account(passage->account);
}

/* A client that tries again and again must not crowd out the call's other remarks. */
static void add_remark(struct account *account, enum gate_remark kind, const char *const *texts) {
    SCOPED(buffer_free) struct buffer remark = {.limit = MAX_REMARKS_SIZE};
    buffer_put_number(&remark, kind);
    for (; *texts; texts++)
        buffer_put_text(&remark, *texts);
    LOCKED(&lock);
    struct buffer *all = &account->remarks;
    if (!remark.failed && remark.length <= all->limit - all->length &&
        !(all->length && memmem(all->data, all->length, remark.data, remark.length)))
        buffer_put(all, remark.data, remark.length);
}

void ledger_deny(struct passage *passage, const char *operation, const char *target,
                 const char *reason, const char *remedy) {
    audit_verdict(&gate.audit, passage->call, operation, target, reason, remedy);
    add_remark(passage->account, REMARK_DENIAL,
               (const char *const[]){operation, target, reason, remedy, NULL});
    snprintf(passage->problem, sizeof passage->problem, "Hutch refused %.300s: %s%s%s", target,
             reason, *remedy ? "; add " : "", remedy);
}

int ledger_fail(struct passage *passage, int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(passage->problem, sizeof passage->problem, format, arguments);
    va_end(arguments);
    add_remark(passage->account, REMARK_NOTICE, (const char *const[]){passage->problem, NULL});
    return error;
}

struct buffer ledger_settle(uint64_t call, uint64_t passages) {
    struct timespec deadline = timespec_of(clock_now() + SETTLING_TIME);
    LOCKED(&lock);
    struct account *account = use_account(call);
    while (account->judged < passages &&
           pthread_cond_clockwait(&was_judged, &lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    struct buffer remarks = account->remarks;
    account->remarks = (struct buffer){0};
    account->is_settled = true;
    leave_account(account);
    return remarks;
}
