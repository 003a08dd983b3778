/* Turns trials into findings, each with its remedy. */
#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/platform.h"
#include "base/scope.h"
#include "base/text.h"
#include "doctor/trial.h"
#include "jail/enforcer.h"

#define DELEGATE                                                                                   \
    "have systemd delegate a cgroup v2, as it does to a desktop session; or start Hutch with "     \
    "'systemd-run --user --scope hutch ...'"

static const char *const no_gaps[] = {NULL};

static bool kernel_says(const char *path, const char *text) {
    char content[4096];
    return file_read_small(AT_FDCWD, path, content, sizeof content) && strstr(content, text);
}

/* Otherwise the cause names the remedy. */
static const char *remedy_for(const struct enforcer *enforcer) {
    if (IS_FOR_MACOS || !jail_has_own_root(enforcer->kind))
        return "";
    if (kernel_says("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"))
        return "AppArmor withholds namespaces: copy Hutch's packaging/apparmor/hutch to "
               "/etc/apparmor.d, and run "
               "'sudo apparmor_parser -r /etc/apparmor.d/hutch'";
    if (kernel_says("/proc/self/status", "\nSeccomp:\t2"))
        return "a seccomp filter, such as Docker's, may withhold namespaces: run the container "
               "with "
               "'--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
               "--security-opt "
               "systempaths=unconfined', if its weaker walls are worth that";
    return "";
}

/* Returns whether `auto` has an enforcer, and then its trial. */
static bool find_enforcers(struct ground *ground, hutch_finding_fn *each, void *context,
                           struct trial *chosen) {
    bool has_chosen = false;
    const struct enforcer *enforcer;
    for (size_t i = 0; (enforcer = enforcer_at(i)); i++) {
        hutch_error error;
        struct trial trial;
        hutch_finding finding = {enforcer->name, .is_enforcer = true};
        finding.works = trial_of_enforcer(ground, enforcer->name, &trial, &error) == HUTCH_OK;
        finding.is_chosen = finding.works && !has_chosen && enforcer_is_wanted(enforcer, "auto");
        finding.detail = finding.works ? enforcer->summary : error.message;
        finding.remedy = finding.works ? "" : remedy_for(enforcer);
        finding.unenforced = finding.works ? trial.unenforced : no_gaps;
        each(context, &finding);
        if (finding.is_chosen)
            *chosen = trial;
        has_chosen |= finding.is_chosen;
    }
    return has_chosen;
}

static void find_limits(struct jail_means means, hutch_finding_fn *each, void *context) {
    each(context,
         &(hutch_finding){
             "memory limit", .works = true, .unenforced = no_gaps,
             .detail = means.cgroup
                           ? "By a cgroup"
                           : "By sampling, which stops runaway programs, not every hostile one",
             .remedy = means.cgroup ? "" : DELEGATE});
    each(context,
         &(hutch_finding){"process limit", .works = true, .unenforced = no_gaps,
                          .detail = means.cgroup ? "By a cgroup"
                                    : means.pid_limit
                                        ? "By the PID namespace"
                                        : "By RLIMIT_NPROC, or else by answering each fork",
                          .remedy = means.cgroup || means.pid_limit ? "" : DELEGATE});
}

static void find_features(struct ground *ground, hutch_finding_fn *each, void *context) {
    static const struct {
        const char *name, *detail;
        hutch_status (*trial)(struct ground *, hutch_error *);
    } features[] = {
        {"wasm", "A module was compiled and run", trial_of_wasm},
        {"network", "An allowed port was reached through the gate", trial_of_network},
        {"stage", "A write was held back", trial_of_stage},
    };
    for (size_t i = 0; i < COUNT(features); i++) {
        hutch_error error;
        bool works = features[i].trial(ground, &error) == HUTCH_OK;
        each(context,
             &(hutch_finding){features[i].name, .works = works, .remedy = "", .unenforced = no_gaps,
                              .detail = works ? features[i].detail : error.message});
    }
}

hutch_status hutch_diagnose(hutch_finding_fn *each, void *context, hutch_error *err) {
    SCOPED(ground_clear) struct ground ground;
    struct trial chosen;
    TRY(ground_prepare(&ground, err));
    if (find_enforcers(&ground, each, context, &chosen)) {
        if (!IS_FOR_MACOS)
            find_limits(chosen.means, each, context);
        find_features(&ground, each, context);
    }
    return HUTCH_OK;
}
