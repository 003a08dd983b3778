/* Answers for a policy without opening a sandbox. */
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/url.h"
#include "sandbox/own_programs.h"
#include "survey/addresses.h"
#include "survey/survey.h"

static hutch_status show(const struct arena *arena, const char *subject, struct verdict verdict,
                         hutch_verdict *out, hutch_error *err) {
    if (arena->failed)
        return error_no_memory(err);
    out->allowed = verdict.allowed;
    text_escape(out->subject, sizeof out->subject, subject);
    text_escape(out->reason, sizeof out->reason, verdict.reason);
    text_escape(out->remedy, sizeof out->remedy, verdict.remedy);
    return HUTCH_OK;
}

static hutch_status check_path(const hutch_policy *policy, struct view *view, const char *path,
                               bool write, hutch_verdict *out, hutch_error *err) {
    char program_dir[PATH_MAX];
    TRY(own_programs_find(program_dir, err));
    TRY(survey(policy, program_dir, view, err));
    struct arena *arena = &view->arena;
    const char *host =
        file_resolve(arena, view->caller_dir, view_host_path(view, arena, path), NULL);
    return show(arena, host, survey_judge(view, arena, host, write), out, err);
}

hutch_status hutch_check_path(const hutch_policy *policy, const char *path, bool write,
                              hutch_verdict *verdict, hutch_error *err) {
    if (!*path || strlen(path) >= PATH_MAX)
        return error_set(err, HUTCH_INVALID, "the path to check is empty or too long");
    struct view view = {.only_judges = true};
    hutch_status status = check_path(policy, &view, path, write, verdict, err);
    arena_free(&view.arena);
    return status;
}

static const char *with_caveats(struct arena *arena, struct network_query query,
                                struct network_verdict verdict) {
    const char *reason = verdict.reason;
    if (verdict.needs_address && *query.target.host.name)
        reason = arena_format(arena, "%s; its address is still to be checked", reason);
    if (query.target.protocols == PROTOCOL_TCP && verdict.protocols != PROTOCOL_TCP)
        reason = arena_format(arena, "%s; it must speak %s", reason,
                              verdict.protocols == PROTOCOL_HTTP  ? "HTTP"
                              : verdict.protocols == PROTOCOL_TLS ? "TLS"
                                                                  : "HTTP or TLS");
    return reason;
}

hutch_status hutch_check_url(const hutch_policy *policy, const char *text, hutch_verdict *out,
                             hutch_error *err) {
    SCRATCH_ARENA(arena);
    struct url url;
    const char *problem = url_parse(&arena, text, &url);
    if (problem) /* It is not quoted, since it may hold a password. */
        return error_set(err, HUTCH_INVALID, "the URL is not valid: %s", problem);
    address_list own = {0};
    if (!addresses_add_own(&arena, &own))
        return error_set(err, HUTCH_SYSTEM, "cannot list this machine's addresses: %m");
    bool is_web = url.target.protocols == PROTOCOL_HTTP || url.target.protocols == PROTOCOL_TLS;
    struct network_query query = {url.target, .own = &own, .path = is_web ? url.path : NULL};
    struct network_rules rules = network_rules_parse(&arena, &policy->network);
    struct network_verdict verdict = network_judge(&rules, &arena, &query);
    const char *reason = verdict.protocols ? with_caveats(&arena, query, verdict) : verdict.reason;
    return show(&arena, is_web ? url_format(&arena, &url) : target_pattern(&arena, &url.target),
                (struct verdict){verdict.protocols, reason, verdict.remedy}, out, err);
}
