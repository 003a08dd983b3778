/* The ways to confine a sandbox: what each can keep of a policy, and how it starts init. */
#pragma once

#include "jail/protocol.h"
#include "policy/policy.h"
#include "policy/view.h"

struct jail;

/* A setting that an enforcer refuses, and why. */
struct refusal {
    const char *key, *reason;
    bool is_partial; /* Only some values are refused, by a check of their own. */
};

struct enforcer {
    const char *name;
    enum jail_kind kind;
    const char *summary;
    const struct refusal *refusals; /* Ends with one that has no key. */
    /* The defaults that it cannot keep here. Static, and ends with NULL. */
    const char *const *(*gaps)(const struct jail *jail, const struct view *view);
    /* Starts init with `socket`. If it needs no view, that is NULL, and the survey runs meanwhile.
     */
    hutch_status (*launch)(const char *program_dir, const struct view *view, int socket,
                           struct jail *jail, hutch_error *err);
    bool needs_view;
};

/* The strongest first. Returns NULL past the last. */
const struct enforcer *enforcer_at(size_t index);
/* Whether `setting`, which may be NULL, asks for this one. */
bool enforcer_is_wanted(const struct enforcer *enforcer, const char *setting);
/* HUTCH_UNSUPPORTED names the first setting that it cannot keep. */
hutch_status enforcer_check(const struct enforcer *enforcer, const hutch_policy *policy,
                            hutch_error *err);
