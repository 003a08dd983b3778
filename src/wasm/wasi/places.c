#include "wasm/wasi/places.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

int guest_text(const struct wasi *wasi, const wasmtime_val_raw_t *range, char text[PATH_MAX]) {
    uint32_t size = (uint32_t)range[1].i32;
    const char *bytes = guest_bytes(wasi, (uint32_t)range[0].i32, size);
    if (!bytes)
        return EFAULT;
    if (size >= PATH_MAX)
        return ENAMETOOLONG;
    memcpy(text, bytes, size);
    text[size] = '\0';
    return strlen(text) == size ? 0 : EINVAL;
}

int place_find(struct wasi *wasi, uint32_t dir, uint64_t rights, const wasmtime_val_raw_t *range,
               struct place *place) {
    struct descriptor *found;
    CHECK(descriptor_get(wasi, dir, rights, &found));
    place->dir = found;
    return guest_text(wasi, range, place->path);
}

int place_open(const struct place *place, int flags, int *fd) {
    unsigned scope = place->dir->is_jail_root ? RESOLVE_IN_ROOT : RESOLVE_BENEATH;
    *fd = file_open(place->dir->fd, place->path, flags, scope | RESOLVE_NO_MAGICLINKS);
    return *fd < 0 && errno == EXDEV ? ENOTCAPABLE : errno_if(*fd < 0);
}

int place_open_parent(struct wasi *wasi, struct place *place) {
    size_t start = strlen(place->path);
    while (start && place->path[start - 1] == '/')
        start--;
    while (start && place->path[start - 1] != '/')
        start--;
    place->name = place->path + start;
    place->folder = place->dir->fd;
    if (*place->path == '/')
        return place_noted(wasi, place, true, ENOTCAPABLE);
    if (!start)
        return 0;
    place_drop(place);
    place->path[start - 1] = '\0';
    int error = place_open(place, O_PATH | O_DIRECTORY, &place->owned_folder);
    place->path[start - 1] = '/';
    place->folder = place->owned_folder;
    return place_noted(wasi, place, true, error);
}

char *place_full_name(const struct place *place) {
    const char *dir = *place->path == '/' ? "" : place->dir->name;
    size_t size = dir ? strlen(dir) + strlen(place->path) + 2 : SIZE_MAX;
    char *name = size <= PATH_MAX ? malloc(size) : NULL;
    if (name)
        stpcpy(stpcpy(stpcpy(name, dir), *dir && dir[1] ? "/" : ""), place->path);
    return name;
}

/* Where "/" is the work dir, a path whose first folder is missing may be meant for the host. */
static bool may_be_the_hosts(const struct place *place) {
    const struct descriptor *dir = place->dir;
    if (!dir->is_preopen || dir->is_jail_root || !text_equal(dir->name, "/"))
        return false;
    char first[NAME_MAX + 1];
    struct stat info;
    snprintf(first, sizeof first, "%.*s", (int)strcspn(place->path, "/"), place->path);
    return fstatat(dir->fd, first, &info, AT_SYMLINK_NOFOLLOW) < 0;
}

int place_noted(struct wasi *wasi, const struct place *place, bool write, int error) {
    enum note_kind kind;
    if (error == ENOTCAPABLE)
        kind = write ? NOTE_WRITE_ESCAPED : NOTE_READ_ESCAPED;
    else if (error == EROFS || error == EACCES || error == EBUSY)
        kind = write ? NOTE_WRITE_REFUSED : NOTE_READ_REFUSED;
    else if (error == ENOENT && wasi->note_count < MAX_RUNNER_NOTES / 2 && may_be_the_hosts(place))
        kind = write ? NOTE_WRITE_MISSED : NOTE_READ_MISSED;
    else
        return error;
    SCOPED(drop_text) char *name = place_full_name(place);
    if (name)
        wasi_note(wasi, kind, name);
    return error;
}
