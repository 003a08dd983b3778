#include "live/address.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct prefix {
    char text[sizeof "hutch/4294967295/0123456789abcdef/"];
};

/* Of the environment only HOME counts, since MCP clients pass on little else. */
static struct prefix own_prefix(void) {
    SCRATCH_ARENA(arena);
    const char *home = getenv("HOME");
    char storage[PATH_MAX];
    struct passwd account, *found = NULL;
    if (!home || *home != '/') {
        getpwuid_r(geteuid(), &account, storage, sizeof storage, &found);
        home = found && *account.pw_dir == '/' ? account.pw_dir : "/";
    }
    home = path_tidy(&arena, home);
    uint8_t digest[crypto_generichash_blake2b_BYTES_MIN];
    crypto_generichash_blake2b(digest, sizeof digest, (const uint8_t *)home, strlen(home), NULL, 0);
    char hex[2 * sizeof digest + 1];
    struct prefix prefix;
    snprintf(prefix.text, sizeof prefix.text, "hutch/%u/%.16s/", (unsigned)geteuid(),
             sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
    return prefix;
}

static bool is_name(const char *name) {
    size_t length = strspn(name, NAME_CHARACTERS);
    return isalnum((unsigned char)*name) && !name[length] && length <= MAX_LIVE_NAME;
}

hutch_status address_of(const char *name, struct live_address *out, hutch_error *err) {
    if (!is_name(name))
        return error_set(err, HUTCH_INVALID,
                         "'%.80s' cannot name a sandbox; use up to %d letters, digits, '.', '_' "
                         "and '-', and begin with a letter or a digit",
                         name, MAX_LIVE_NAME);
    *out = (struct live_address){.place.sun_family = AF_UNIX};
    int length = snprintf(out->place.sun_path + 1, sizeof out->place.sun_path - 1, "%s%s",
                          own_prefix().text, name);
    out->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return HUTCH_OK;
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

hutch_status address_list_names(struct arena *arena, text_list *names, hutch_error *err) {
    SCOPED(drop_fd) int table = open("/proc/net/unix", O_RDONLY | O_CLOEXEC);
    SCOPED(buffer_free) struct buffer text = {.limit = 256 << 20};
    if (table < 0 || !file_read_all(table, &text))
        return error_set(err, HUTCH_SYSTEM, "cannot read /proc/net/unix: %m; mount /proc");
    const char *mark = arena_format(arena, " @%s", own_prefix().text);
    for (const char *at = text.data; !arena->failed && (at = strstr(at, mark));) {
        at += strlen(mark);
        /* An address stands once more for each of its connections. */
        const char *name = arena_slice(arena, at, strcspn(at, "\n"));
        if (is_name(name) && !list_has(names, name))
            LIST_ADD(arena, names, name);
    }
    if (names->count)
        qsort((void *)names->at, names->count, sizeof *names->at, by_text);
    return arena->failed ? error_no_memory(err) : HUTCH_OK;
}
