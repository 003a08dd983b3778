/* The programs, libraries and few files of /etc that every sandbox gets. */
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

static const char *const program_dirs[] = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"};

/* None of these holds credentials, unlike gitconfig, pip.conf, npmrc or profile.d.
 * A final "*" stands for a version. */
static const char *const etc_names[] = {
    "ImageMagick-*",
    "R",
    "alternatives",
    "bash.bashrc",
    "ca-certificates",
    "fonts",
    "inputrc",
    "crypto-policies",
    "debian_version",
    "groff",
    "java*",
    "ld-musl-*",
    "ld.so.cache",
    "ld.so.conf*",
    "locale.alias",
    "localtime",
    "mime.types",
    "manpath.config",
    "os-release",
    "perl",
    "php",
    "protocols",
    "python3*",
    "services",
    "shells",
    "terminfo",
    "texmf",
    "timezone",
    "vim",
};

/* Their folders hold keys or passwords too. */
static const char *const etc_paths[] = {
    "/etc/maven/logging", "/etc/maven/m2.conf",  "/etc/pki/ca-trust",
    "/etc/pki/tls/certs", "/etc/ssh/ssh_config", "/etc/pki/tls/openssl.cnf",
    "/etc/ssl/cert.pem",  "/etc/ssl/certs",      "/etc/ssl/openssl.cnf",
};

static void make_link(struct view *view, const char *path, const char *target) {
    LIST_ADD(&view->arena, &view->made, (struct made_file){path, target, true});
}

/* Returns true if `path` exists and is no link. A link is copied as it is, since programs read
 * the text of some, such as /etc/localtime. */
static bool exists_or_copy_link(struct view *view, const char *path) {
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size >= 0)
        make_link(view, path, arena_slice(&view->arena, target, (size_t)size));
    return size < 0 && errno == EINVAL;
}

static void show_etc_entry(struct view *view, const char *path) {
    LIST_ADD(&view->arena, &view->etc_entries, path);
    make_link(view, path, path_join(&view->arena, HOST_ETC, path_below("/etc", path)));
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

static void grant_dir(struct view *view, const char *host, const char *guest,
                      enum grant_origin origin) {
    LIST_ADD(&view->arena, &view->grants,
             (struct grant){.host = host,
                            .guest = guest,
                            .rule = "the default policy",
                            .origin = origin,
                            .type = S_IFDIR});
}

void grant_system(struct view *view) {
    for (size_t i = 0; i < COUNT(program_dirs); i++)
        if (exists_or_copy_link(view, program_dirs[i]))
            grant_dir(view, program_dirs[i], program_dirs[i], GRANT_SYSTEM);

    grant_dir(view, "/etc", HOST_ETC, GRANT_ETC);
    SCOPED(drop_dir) DIR *etc = opendir("/etc");
    for (struct dirent *entry; (entry = file_next_entry(etc));) {
        if (!is_needed(entry->d_name))
            continue;
        const char *path = path_join(&view->arena, "/etc", entry->d_name);
        if (entry->d_type != DT_LNK || exists_or_copy_link(view, path))
            show_etc_entry(view, path);
    }
    for (size_t i = 0; i < COUNT(etc_paths); i++)
        if (exists_or_copy_link(view, etc_paths[i]))
            show_etc_entry(view, etc_paths[i]);
    make_link(view, "/etc/mtab", "/proc/self/mounts");
}
