#include "sandbox/own_programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

#ifdef HUTCH_SHARED_LIBRARY
#include <dlfcn.h>
#include <link.h>

/* The loader keeps the library's folder as an absolute path, even if the embedder has moved on. */
hutch_status own_programs_find(char dir[PATH_MAX], hutch_error *err) {
    static const char anchor = 0;
    Dl_info symbol;
    void *library =
        dladdr(&anchor, &symbol) ? dlopen(symbol.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    char origin[PATH_MAX + sizeof "/../bin"];
    bool found = library && dlinfo(library, RTLD_DI_ORIGIN, origin) == 0;
    if (library)
        dlclose(library);
    if (found)
        memcpy(origin + strlen(origin), "/../bin", sizeof "/../bin");
    if (!found || !realpath(origin, dir))
        return error_set(err, HUTCH_SYSTEM, "cannot find Hutch's programs in ../bin from libhutch");
    return HUTCH_OK;
}

#else

hutch_status own_programs_find(char dir[PATH_MAX], hutch_error *err) {
    ssize_t size = readlink("/proc/self/exe", dir, PATH_MAX - 1);
    char *slash = size > 0 ? memrchr(dir, '/', (size_t)size) : NULL;
    if (!slash)
        return error_set(err, HUTCH_UNSUPPORTED, "cannot read /proc/self/exe: %m; mount /proc");
    slash[slash == dir] = '\0';
    return HUTCH_OK;
}

#endif
