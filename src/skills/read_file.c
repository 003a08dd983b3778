/* Hands out a skill's other files, and nothing beyond its folder. */
#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "skills/skills.h"
#include "skills/text_file.h"

hutch_status hutch_skills_read_file(const hutch_skills *skills, const char *name, const char *file,
                                    char **text, hutch_error *err) {
    const struct skill *skill;
    TRY(skills_find(skills, name, &skill, err));
    const char *dir = skill->about.dir;
    /* It had no links when it was loaded, so one that is there now leads somewhere else. */
    SCOPED(
        drop_fd) int folder = file_open(AT_FDCWD, dir, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (folder < 0)
        return error_set(err, HUTCH_INVALID, "cannot open %s: %m; load the skills again", dir);

    SCRATCH_ARENA(scratch);
    const char *below = path_below(dir, file);
    char *content;
    hutch_error problem;
    hutch_status status =
        text_file_read(&scratch, folder, below ? below : file, RESOLVE_BENEATH, &content, &problem);
    if (status != HUTCH_OK)
        return error_set(err, status,
                         "cannot give '%s' of the skill '%s': %s; its files are in %s, where the "
                         "other tools can list and read them",
                         file, name, problem.message, dir);
    *text = strdup(content);
    return *text ? HUTCH_OK : error_no_memory(err);
}
