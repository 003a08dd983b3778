/* Looks at the host to turn a policy into a view: what is granted, and what is guarded in it. */
#pragma once

#include "policy/policy.h"
#include "policy/view.h"

/* Fills an empty `view`. The caller frees its arena, also after a failure. Files in
 * `program_dir`, where Hutch's own programs are, are guarded too. */
hutch_status survey(const hutch_policy *policy, const char *program_dir, struct view *view,
                    hutch_error *err);
/* The view's verdict on a host path without links, given what is at that path now. */
struct verdict survey_judge(const struct view *view, struct arena *arena, const char *host_path,
                            bool write);
/* Has native guests trust one more certificate, given as PEM, beside those that the caller does. */
void survey_trust(struct view *view, const char *certificate);
/* The folder that holds the caller's stages. It may be missing. */
hutch_status survey_find_stages(struct arena *arena, const char **out, hutch_error *err);
/* A folder's name that is readable, and differs for each `path` and `more`. */
const char *home_name_for(struct arena *arena, const char *path, const char *more);
