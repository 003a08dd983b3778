#include "mcp/serving.h"

#include <stdio.h>
#include <sys/resource.h>

#include "base/error.h"
#include "mcp/ending.h"
#include "sandbox/sandbox.h"

/* Each call holds several descriptors. The jail has started, so guests keep the old limit. */
static void allow_more_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static void stop(void *toolbox) {
    hutch_error cause;
    if (sandbox_check_alive(hutch_toolbox_sandbox(toolbox), &cause) == HUTCH_OK)
        ending_request();
    else
        ending_fail(&cause);
}

static hutch_status start(hutch_live *live, const hutch_policy *policy, hutch_toolbox **toolbox,
                          hutch_error *err) {
    TRY(hutch_toolbox_open(policy, toolbox, err));
    allow_more_descriptors();
    const hutch_skills *skills = hutch_toolbox_skills(*toolbox);
    const char *warning;
    for (size_t i = 0; (warning = hutch_skills_warning_at(skills, i)); i++)
        fprintf(stderr, "hutch: %s\n", warning);
    return live ? hutch_live_serve(live, *toolbox, stop, *toolbox, err) : HUTCH_OK;
}

hutch_status serving_start(hutch_live *live, const hutch_policy *policy, hutch_toolbox **toolbox,
                           hutch_error *err) {
    hutch_status status = start(live, policy, toolbox, err);
    if (status != HUTCH_OK)
        hutch_live_close(live);
    return status;
}
