/* The programs, libraries and few files of /etc that every sandbox gets. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

static const char *const program_dirs[] = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"};

/* What programs fail without. None of it holds credentials, unlike gitconfig, pip.conf, npmrc or
 * profile.d. Each entry adds about 10 µs to every start. A final "*" stands for a version. */
static const char *const etc_names[] = {
    "ImageMagick-*",   "R",           "alternatives", "chromium.d",
    "crypto-policies", "fonts",       "groff",        "java*",
    "ld-musl-*",       "ld.so.cache", "localtime",    "manpath.config",
    "matplotlibrc",    "mime.types",  "os-release",   "php",
    "protocols",       "services",    "terminfo",     "texmf",
};

/* Their folders hold keys or passwords too. */
static const char *const etc_paths[] = {
    "/etc/ca-certificates/extracted",
    "/etc/maven/logging",
    "/etc/maven/m2.conf",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/ssh/ssh_config",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
};

static void make_link(struct view *view, const char *path, const char *target) {
    LIST_ADD(&view->arena, &view->made, (struct made_file){path, target, true});
}

static void grant(struct view *view, const char *path, mode_t type, enum grant_origin origin) {
    /* A link is copied as it is, since programs read the text of some, such as /etc/localtime. */
    const char *target = S_ISLNK(type) ? file_read_link(&view->arena, path) : NULL;
    if (target)
        make_link(view, path, target);
    else if (S_ISDIR(type) || S_ISREG(type))
        LIST_ADD(&view->arena, &view->grants,
                 (struct grant){path, path, "the default policy", origin, type});
}

static void grant_existing(struct view *view, const char *const *paths, size_t count,
                           enum grant_origin origin) {
    struct stat info;
    for (size_t i = 0; i < count; i++)
        if (look_lstat(&view->arena, paths[i], &info))
            grant(view, paths[i], info.st_mode & S_IFMT, origin);
}

static bool is_needed(const char *name) {
    for (size_t i = 0; i < COUNT(etc_names); i++) {
        const char *wanted = etc_names[i], *at = name;
        for (; *at && *at == *wanted; at++)
            wanted++;
        if (*wanted == '*' || *wanted == *at)
            return true;
    }
    return false;
}

bool system_holds(const char *path) {
    for (size_t i = 0; i < COUNT(program_dirs); i++)
        if (path_below(program_dirs[i], path))
            return true;
    return false;
}

void grant_system(struct view *view) {
    grant_existing(view, program_dirs, COUNT(program_dirs), GRANT_SYSTEM);
    grant_existing(view, etc_paths, COUNT(etc_paths), GRANT_ETC);
    LOOK_IN(&view->arena, etc, "/etc");
    for (struct dirent *entry; (entry = folder_next(&etc));)
        if (is_needed(entry->d_name))
            grant(view, path_join(&view->arena, "/etc", entry->d_name), DTTOIF(entry->d_type),
                  GRANT_ETC);
    make_link(view, "/etc/mtab", "/proc/self/mounts");
    make_link(view, "/var/tmp", "/tmp");
}
