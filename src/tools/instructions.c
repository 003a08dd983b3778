/* Tells a model what the policy allows. */
#include <sys/stat.h>

#include "base/scope.h"
#include "base/text.h"
#include "policy/units.h"
#include "tools/toolbox.h"

enum { MAX_LISTED = 20 };

static bool is_skill_dir(const hutch_skills *skills, const char *path) {
    const hutch_skill *skill;
    for (size_t i = 0; (skill = hutch_skills_at(skills, i)); i++)
        if (text_equal(skill->dir, path))
            return true;
    return false;
}

static const char *other_grants(hutch_toolbox *toolbox) {
    struct arena *arena = &toolbox->arena;
    const hutch_sandbox *sandbox = toolbox->sandbox;
    const char *text = "";
    size_t listed = 0;
    FOR_EACH (grant, sandbox->view.grants) {
        if (grant->origin < GRANT_NAMED || text_equal(grant->guest, sandbox_current_dir(sandbox)) ||
            is_skill_dir(toolbox->skills, grant->host))
            continue;
        if (listed++ == MAX_LISTED)
            return arena_format(arena, "%s- More paths are granted besides.\n", text);
        const char *access = grant->writable ? "read and write" : "read";
        text = arena_format(arena, "%s- You can %s %s.\n", text,
                            S_ISSOCK(grant->type) ? "connect to" : access,
                            text_printable(arena, grant->guest));
    }
    return text;
}

static const char *fate_of_work_dir(const struct view *view) {
    if (view->stage)
        return " Your changes there are staged: the user reviews them with 'hutch stage diff', and "
               "sees them in their own files only after 'hutch stage apply'.";
    return view->work_dir ? "" : " It is private and is thrown away at the end.";
}

static const char *network_of(hutch_toolbox *toolbox) {
    struct arena *arena = &toolbox->arena;
    const struct network *network = &toolbox->sandbox->network;
    const text_list *hosts = &network->gateway.settings.allowed_hosts;
    const char *text = hosts->count ? "- The network reaches only" : "- There is no network";
    for (size_t i = 0; i < hosts->count && i < MAX_LISTED; i++)
        text = arena_format(arena, "%s%s %s", text, i ? "," : "", hosts->at[i]);
    text = arena_format(arena, "%s%s. Your own programs can talk to each other on localhost.\n",
                        text, hosts->count > MAX_LISTED ? " and more" : "");
    const text_list *secrets = &network->gateway.settings.secrets;
    for (size_t i = 0; i < secrets->count && i < MAX_LISTED; i++)
        text = arena_format(arena,
                            "%s- $%.*s is a placeholder. In a request's header it becomes the real "
                            "secret, toward %s alone.\n",
                            text, (int)strcspn(secrets->at[i], "@"), secrets->at[i],
                            strchr(secrets->at[i], '@') + 1);
    for (size_t i = 0; i < network->published.count && i < MAX_LISTED; i++)
        text =
            arena_format(arena, "%s- The user reaches a server on your port %u at localhost:%u.\n",
                         text, network->published.at[i].inside, network->published.at[i].outside);
    return text;
}

const char *toolbox_describe_policy(hutch_toolbox *toolbox) {
    struct arena *arena = &toolbox->arena;
    const hutch_sandbox *sandbox = toolbox->sandbox;
    const struct limits *limits = &sandbox->limits;
    SCOPED(drop_text) char *skills = NULL;
    arena->failed |= hutch_skills_summary(toolbox->skills, &skills, NULL) != HUTCH_OK;
    const char *text = arena_format(
        arena,
        "These tools run in a sandbox.\n"
        "- The work dir is %s. You can read and write it, and relative paths start there.%s\n"
        "%s"
        "- The system's programs and the user's toolchains are readable. $HOME and %s are "
        "private. %s\n"
        "- Packages from pip, uv, npm -g, cargo and go are installed in $HOME, unless the project "
        "has a venv in use.\n"
        "- The user's other files are out of reach. Some files in the work dir, such as git's "
        "config and hooks, are read-only or hidden.\n"
        "%s%s%s"
        "- A call ends after %s%s. The memory limit is %s.\n"
        "When something is refused, the reply says why, and which flag would allow it. Only the "
        "user can add that flag, so ask them instead of looking for a way round.\n"
        "\n%s",
        text_printable(arena, sandbox_current_dir(sandbox)), fate_of_work_dir(&sandbox->view),
        other_grants(toolbox),
        view_shares_root(&sandbox->view) ? "$TMPDIR (use it in place of /tmp)" : "/tmp",
        sandbox->view.kept_home
            ? "$HOME is kept for later runs; the other lasts until the server ends."
            : "They last until the server ends.",
        network_of(toolbox), limits->spawn ? "" : "- Programs cannot start other programs.\n",
        toolbox->wasm_shell.path ? "- The bash tool has only its built-in text commands, and runs "
                                   "none of the system's programs.\n"
                                 : "",
        units_format(&time_units, toolbox_timeout(toolbox, NULL)).text,
        limits->timeout == UNLIMITED ? " unless it asks for longer or runs in the background" : "",
        units_format(&size_units, limits->memory).text, skills ? skills : "");
    /* A path need not be UTF-8; the trip through JSON mends that. */
    const char *problem,
        *json = json_write_built(arena, yyjson_mut_str(json_new_document(arena), text));
    return yyjson_get_str(json_read(arena, json, strlen(json), &problem));
}
