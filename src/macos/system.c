/* The programs, libraries and few settings of macOS that every sandbox gets. */
#include "base/path.h"
#include "base/scope.h"
#include "survey/parts.h"

#define HOMEBREW "/opt/homebrew"

/* Not all of /System, which holds the user's files too; nor Homebrew's etc and var. */
static const char *const program_dirs[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/System/Library",
    "/System/Cryptexes",
    "/System/iOSSupport",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    "/Library/Developer/CommandLineTools",
    "/Library/Frameworks",
    "/Library/Java/JavaVirtualMachines",
    "/Library/Perl",
    "/Applications/Xcode.app",
    HOMEBREW "/bin",
    HOMEBREW "/sbin",
    HOMEBREW "/lib",
    HOMEBREW "/libexec",
    HOMEBREW "/include",
    HOMEBREW "/share",
    HOMEBREW "/opt",
    HOMEBREW "/Cellar",
    HOMEBREW "/Frameworks",
};

static const char *const settings[] = {
    "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/private/etc/protocols",
    "/private/etc/services",
    "/private/etc/ssl/cert.pem",
    "/private/etc/ssl/openssl.cnf",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/select",
    HOMEBREW "/etc/ca-certificates",
    HOMEBREW "/etc/openssl@3/openssl.cnf",
};

static void grant_existing(struct view *view, const char *const *paths, size_t count) {
    struct stat info;
    for (const char *const *path = paths; path < paths + count; path++)
        if (lstat(*path, &info) == 0 && !S_ISLNK(info.st_mode))
            LIST_ADD(&view->arena, &view->grants,
                     (struct grant){*path, *path, "the default policy", GRANT_SYSTEM,
                                    info.st_mode & S_IFMT});
}

bool system_holds(const char *path) {
    const char *const *dir = program_dirs;
    while (dir < program_dirs + COUNT(program_dirs) && !path_below(*dir, path))
        dir++;
    return dir < program_dirs + COUNT(program_dirs);
}

void grant_system(struct view *view) {
    grant_existing(view, program_dirs, COUNT(program_dirs));
    grant_existing(view, settings, COUNT(settings));
    static const char *const links[] = {"/etc", "/tmp", "/var"};
    for (size_t i = 0; i < COUNT(links); i++)
        LIST_ADD(
            &view->arena, &view->made,
            (struct made_file){links[i], path_join(&view->arena, "/private", links[i] + 1), true});
}
