#include "sandbox/program.h"

#include <fcntl.h>
#include <stdio.h>
#include <strings.h>

#include "base/file.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/sandbox.h"
#include "survey/survey.h"
#include "survey/toolchain.h"

#define PEEK_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

bool program_has_wasm_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && (strcasecmp(dot, ".wasm") == 0 || strcasecmp(dot, ".wat") == 0);
}

/* Takes `*fd` if it is a Wasm module, by its name or its first bytes. */
static bool take_if_module(struct arena *arena, int *fd, const char *name,
                           struct program *program) {
    char start[16] = {0};
    if (*fd < 0 || fstat(*fd, &program->info) < 0)
        return look_failed(arena, name);
    if (!S_ISREG(program->info.st_mode) ||
        !(program->info.st_mode & 0444) /* A mask, which root can open. */)
        return false;
    if (pread(*fd, start, sizeof start - 1, 0) < 0)
        return look_failed(arena, name);
    const char *text = start + text_bom_size(start, sizeof start);
    if (program_has_wasm_name(name) || memcmp(start, "\0asm", 4) == 0 ||
        text_starts(text, "(module") || text_starts(text, "(component"))
        program->module = take_fd(fd);
    return program->module >= 0;
}

static bool is_command_inside(const hutch_sandbox *sandbox, struct arena *arena, const char *path) {
    struct stat info;
    SCOPED(drop_fd) int fd = sandbox_open_path(sandbox, path, O_PATH);
    if (fd < 0 || fstat(fd, &info) < 0)
        return look_failed(arena, path);
    return file_is_executable(&info);
}

/* The folders that guests do not see count too, so that the caller's program is never quietly
 * swapped for another of its name. */
static const char *search_path(const hutch_sandbox *sandbox, struct arena *arena, const char *name,
                               const char *guest_path) {
    struct stat info;
    FOR_EACH (dir, sandbox->view.path) {
        const char *path = path_join(arena, dir->path, name);
        if (dir->is_private ? is_command_inside(sandbox, arena, path)
                            : look_stat(arena, path, &info) && file_is_executable(&info))
            return path;
    }
    text_list dirs = path_split_list(arena, guest_path);
    FOR_EACH (dir, dirs) {
        const char *path =
            path_join(arena, sandbox_current_dir(sandbox), path_join(arena, *dir, name));
        if (is_command_inside(sandbox, arena, path))
            return path;
    }
    return program_has_wasm_name(name) ? name : NULL;
}

static const char *guest_name(const struct view *view, struct arena *arena, const char *host) {
    FOR_EACH (grant, view->grants)
        if (path_below(grant->host, host))
            return path_join(arena, grant->guest, path_below(grant->host, host));
    return host;
}

static const char *first_link_named(const text_list *links, const char *name) {
    FOR_EACH (link, *links)
        if (text_equal(path_name(*link), name))
            return *link;
    return NULL;
}

/* The caller may name a Wasm module anywhere, since Hutch reads it and the guest does not. That
 * does not go for what the policy hides, or for a path that a guest's link may have bent. */
static bool find_outside(const struct view *view, const char *caller_dir, const char *name,
                         struct program *program, struct result *result) {
    struct arena *arena = &result->arena;
    text_list links = {0};
    const char *host = file_resolve(arena, caller_dir, name, &links);
    if (!look_access(arena, host, F_OK)) {
        result_end(result, HUTCH_ERROR, EXIT_NOT_FOUND, "cannot run %s: %m; check the path", name);
        return false;
    }
    struct verdict verdict = survey_judge(view, arena, host, false);
    bool may_load = !view_reaches(view, host, false);
    FOR_EACH (link, links)
        may_load &= !view_reaches(view, *link, true);
    bool may_open = may_load || verdict.allowed;
    SCOPED(drop_fd) int fd = may_open ? file_open(AT_FDCWD, host, PEEK_FLAGS, RESOLVE_NO_SYMLINKS) : -1;
    program->path = guest_name(view, arena, host);
    if (may_open && take_if_module(arena, &fd, name, program))
        return true;
    /* Run by another name than its link's, a venv's Python would quietly be the system's. */
    const char *link = first_link_named(&links, path_name(name));
    if (verdict.allowed && link && !view_reaches(view, link, false)) {
        const char *folder = path_parent(arena, link), *above = path_parent(arena, folder);
        host = link;
        verdict = survey_judge(view, arena,
                               access(path_join(arena, above, "pyvenv.cfg"), F_OK) ? folder : above,
                               false);
    }
    if (verdict.allowed)
        return true;
    result_end(result, HUTCH_ERROR, EXIT_CANNOT_RUN, "cannot run %s: %s%s%s", host, verdict.reason,
               *verdict.remedy ? "; add " : "", verdict.remedy);
    result_deny(result, (hutch_denial){"execute", host, verdict.reason, verdict.remedy});
    return false;
}

bool program_find(const hutch_sandbox *sandbox, const hutch_call *call, const char *guest_path,
                  struct program *program, struct result *result) {
    struct arena *arena = &result->arena;
    *program = (struct program){.module = -1};
    const char *name = call->argv.at[0];
    const char *caller_dir = call->caller_dir ? call->caller_dir : sandbox->view.caller_dir;
    const char *path = strchr(name, '/') ? name : search_path(sandbox, arena, name, guest_path);
    const struct toolchain *known = view_toolchain(&sandbox->view, name);
    const char *problem = known ? known->problem : NULL;
    if (path && problem && path_below(sandbox->view.own.stand_ins, path)) {
        result_end(result, HUTCH_ERROR, EXIT_NOT_FOUND, "cannot run %s: %s", name, problem);
        return false;
    }
    if (!path) {
        result_end(
            result, HUTCH_ERROR, EXIT_NOT_FOUND,
            "cannot run %s: it is not on the PATH; install %s, or for a file in the work dir "
            "write ./%s",
            name, toolchain_to_install(name), name);
        return false;
    }
    const char *inside = path_join(arena, sandbox_current_dir(sandbox), path);
    SCOPED(drop_fd) int fd = sandbox_open_path(sandbox, inside, PEEK_FLAGS);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return find_outside(&sandbox->view, caller_dir, path, program, result);
    program->path = path;
    take_if_module(arena, &fd, path, program);
    return true;
}

bool program_open_module(const char *path, struct program *program, struct result *result) {
    *program = (struct program){.module = -1};
    errno = ENOEXEC;
    SCOPED(drop_fd) int fd = open(path, PEEK_FLAGS);
    if (take_if_module(&result->arena, &fd, path, program))
        return true;
    result_end(result, HUTCH_ERROR, EXIT_NOT_FOUND, "cannot open the module %s: %m", path);
    return false;
}
