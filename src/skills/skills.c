#include "skills/skills.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

enum { MAX_SKILLS = 500 };

void skills_warn(hutch_skills *skills, const char *path, const char *problem) {
    SCRATCH_ARENA(scratch);
    const char *warning = text_printable(&scratch, arena_format(&scratch, "%s: %s", path, problem));
    if (!list_has(&skills->warnings, warning))
        LIST_ADD(&skills->arena, &skills->warnings, arena_text(&skills->arena, warning));
    skills->arena.failed |= scratch.failed;
}

hutch_status skills_add(hutch_skills *skills, struct skill skill, hutch_error *err) {
    size_t count = skills->list.count, place = 0;
    while (place < count && strcmp(skills->list.at[place].about.name, skill.about.name) < 0)
        place++;
    if (place == count || !text_equal(skills->list.at[place].about.name, skill.about.name)) {
        if (count == MAX_SKILLS)
            return error_set(err, HUTCH_LIMIT, "at most %d skills are loaded; name fewer folders",
                             MAX_SKILLS);
        LIST_ADD(&skills->arena, &skills->list, skill);
        if (skills->arena.failed)
            return error_no_memory(err);
        memmove(skills->list.at + place + 1, skills->list.at + place,
                (count - place) * sizeof skill);
    }
    skills->list.at[place] = skill;
    return HUTCH_OK;
}

hutch_status skills_find(const hutch_skills *skills, const char *name, const struct skill **out,
                         hutch_error *err) {
    FOR_EACH (skill, skills->list) {
        if (text_equal(skill->about.name, name)) {
            *out = skill;
            return HUTCH_OK;
        }
    }
    SCRATCH_ARENA(scratch);
    const char *names = "";
    FOR_EACH (skill, skills->list)
        if (strlen(names) < sizeof err->message)
            names = arena_format(&scratch, "%s%s%s", names, *names ? ", " : "", skill->about.name);
    return error_set(err, HUTCH_INVALID, "there is no skill '%s'; %s%s", name,
                     *names ? "choose from: " : "add some with --skill-dir", names);
}

void hutch_skills_free(hutch_skills *skills) {
    if (skills)
        arena_free(&skills->arena);
    free(skills);
}

const hutch_skill *hutch_skills_at(const hutch_skills *skills, size_t index) {
    return index < skills->list.count ? &skills->list.at[index].about : NULL;
}

const char *hutch_skills_warning_at(const hutch_skills *skills, size_t index) {
    return index < skills->warnings.count ? skills->warnings.at[index] : NULL;
}
