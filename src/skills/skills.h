/* The set of loaded skills. */
#pragma once

#include "base/arena.h"
#include "hutch.h"

struct skill {
    hutch_skill about;
    const char *body;
};

struct hutch_skills {
    struct arena arena;
    LIST(struct skill) list; /* Ordered by name. */
    text_list warnings;
};

/* Records `problem`, which concerns `path`, once. */
void skills_warn(hutch_skills *skills, const char *path, const char *problem);
/* Takes the place of any skill with the same name. */
hutch_status skills_add(hutch_skills *skills, struct skill skill, hutch_error *err);
hutch_status skills_find(const hutch_skills *skills, const char *name, const struct skill **out,
                         hutch_error *err);
