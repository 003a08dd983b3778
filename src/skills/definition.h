/* Makes a skill of a SKILL.md. */
#pragma once

#include "skills/skills.h"

/* What may stand in an argument's name. */
#define ARGUMENT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* `path` is the file, in a link-free folder that was found under the name `found_as`. The skill
 * lives in the arena of `skills`, which also gets the warnings about faults that are tolerated. */
hutch_status definition_read(hutch_skills *skills, const char *path, const char *found_as,
                             struct skill *out, hutch_error *err);
