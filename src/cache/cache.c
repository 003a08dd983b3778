#include "cache/cache.h"

#include <fcntl.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_onetimeauth_poly1305.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/scope.h"
#include "base/text.h"

/* Only libsodium's portable hashes are built in. They keep no state and need no sodium_init. */

#define SUFFIX ".cwasm"
#define ALL_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

/* An entry is the code, then its checksum. Its time of change says when it was last used. */
enum { CHECKSUM_SIZE = crypto_onetimeauth_poly1305_BYTES, HEX_SIZE = 2 * sizeof(struct cache_key) };
enum { SECONDS_BETWEEN_TOUCHES = 60 };

struct entry_name {
    char text[HEX_SIZE + sizeof SUFFIX];
};

struct entry {
    struct entry_name name;
    uint64_t size, used_at;
};

static struct entry_name name_of(const struct cache_key *key) {
    struct entry_name name;
    sodium_bin2hex(name.text, sizeof name.text, key->bytes, sizeof key->bytes);
    memcpy(name.text + HEX_SIZE, SUFFIX, sizeof SUFFIX);
    return name;
}

struct cache_key cache_key_of(const void *module, size_t size, bool metered) {
    const char *engine = metered ? HUTCH_ENGINE_ID " metered" : HUTCH_ENGINE_ID;
    struct cache_key key;
    crypto_generichash_blake2b(key.bytes, sizeof key.bytes, module, size, (const uint8_t *)engine,
                               strlen(engine));
    return key;
}

/* A worker gets a sealed copy, never the entry's own descriptor, through which it could reach the
 * host's file. The copy also cannot change between its check and its use. */
static int new_memory_file(size_t size) {
    if (!file_size_is_allowed(size + CHECKSUM_SIZE))
        return -1;
    return memfd_create("hutch-module", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

int cache_seal(const void *code, size_t size) {
    SCOPED(drop_fd) int copy = new_memory_file(size);
    if (copy < 0 || !file_write_all(copy, code, size) || fcntl(copy, F_ADD_SEALS, ALL_SEALS) < 0)
        return -1;
    return take_fd(&copy);
}

/* In a shared folder, another user could plant a file, or a link to one that a guest wrote. */
static bool is_our_entry(const struct stat *info) {
    return S_ISREG(info->st_mode) && info->st_uid == geteuid() && info->st_nlink == 1 &&
           !(info->st_mode & (S_IWGRP | S_IWOTH));
}

static bool matches_checksum(int copy, size_t size, const uint8_t *checksum,
                             const struct cache_key *key) {
    void *code = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, copy, 0);
    if (code == MAP_FAILED)
        return false;
    bool matches = crypto_onetimeauth_poly1305_verify(checksum, code, size, key->bytes) == 0;
    munmap(code, size);
    return matches;
}

static int open_dir(const struct cache *cache) {
    return cache->dir ? open(cache->dir, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

int cache_load(const struct cache *cache, const struct cache_key *key) {
    SCOPED(drop_fd) int folder = open_dir(cache);
    if (folder < 0)
        return -1;
    SCOPED(drop_fd) int entry =
        openat(folder, name_of(key).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat info;
    if (entry < 0 || fstat(entry, &info) < 0 || info.st_size <= CHECKSUM_SIZE ||
        !(cache->installed || is_our_entry(&info)))
        return -1;
    size_t size = (size_t)info.st_size - CHECKSUM_SIZE;
    uint8_t checksum[CHECKSUM_SIZE];
    SCOPED(drop_fd) int copy = new_memory_file(size);
    if (copy < 0 || sendfile(copy, entry, NULL, size) != (ssize_t)size ||
        read(entry, checksum, sizeof checksum) != sizeof checksum ||
        fcntl(copy, F_ADD_SEALS, ALL_SEALS) < 0 || !matches_checksum(copy, size, checksum, key))
        return -1;
    if (!cache->installed && time(NULL) - info.st_mtim.tv_sec > SECONDS_BETWEEN_TOUCHES)
        futimens(entry, NULL);
    return take_fd(&copy);
}

static int newest_first(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return (a->used_at < b->used_at) - (a->used_at > b->used_at);
}

/* The folder may hold the user's own files too, so only names of our pattern are touched. */
static void evict(const char *dir, uint64_t max_size) {
    SCRATCH_ARENA(arena);
    FOLDER(folder, dir);
    LIST(struct entry) entries = {0};
    for (struct dirent *found; (found = folder_next(&folder));) {
        struct stat info;
        if (strspn(found->d_name, "0123456789abcdef") != HEX_SIZE ||
            !text_equal(found->d_name + HEX_SIZE, SUFFIX) ||
            fstatat(folder.fd, found->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        struct entry entry = {.size = (uint64_t)info.st_size,
                              .used_at = nanoseconds_of(info.st_mtim)};
        memcpy(entry.name.text, found->d_name, sizeof entry.name.text);
        LIST_ADD(&arena, &entries, entry);
    }
    if (entries.count)
        qsort(entries.at, entries.count, sizeof *entries.at, newest_first);
    uint64_t total = 0;
    FOR_EACH (entry, entries) {
        total += entry->size;
        if (total > max_size)
            unlinkat(folder.fd, entry->name.text, 0);
    }
}

/* The file has no name until it is whole, so a kill leaves nothing behind. */
bool cache_store(const struct cache *cache, const struct cache_key *key, const void *code,
                 size_t size) {
    if (!cache->dir || size + CHECKSUM_SIZE > cache->max_size ||
        !file_make_dirs(AT_FDCWD, cache->dir, cache->installed ? 0755 : 0700))
        return false;
    SCOPED(drop_fd) int folder = open_dir(cache);
    if (folder < 0)
        return false;
    SCOPED(drop_fd) int entry =
        openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, cache->installed ? 0644 : 0600);
    uint8_t checksum[CHECKSUM_SIZE];
    crypto_onetimeauth_poly1305(checksum, code, size, key->bytes);
    if (entry < 0 || !file_write_all(entry, code, size) ||
        !file_write_all(entry, checksum, sizeof checksum))
        return false;
    char nameless[32];
    snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", entry);
    unlinkat(folder, name_of(key).text, 0);
    if (linkat(AT_FDCWD, nameless, folder, name_of(key).text, AT_SYMLINK_FOLLOW) < 0)
        return false;
    evict(cache->dir, cache->max_size);
    return true;
}
