/* fd_readdir. A cookie counts entries, and a listing goes on where it stopped, so a directory is
 * read from the kernel once however small the guest's buffer is. */
#include <dirent.h>

#include "base/scope.h"
#include "wasm/wasi/host.h"

struct listing {
    uint64_t first, next; /* The cookies of the entries at 0 and at `at`. */
    size_t at, size;
    _Alignas(struct dirent64) char entries[8 << 10];
};

/* Sets `*entry` to NULL at the end. */
static int current_entry(int fd, struct listing *listing, const struct dirent64 **entry) {
    if (listing->at == listing->size) {
        ssize_t size = getdents64(fd, listing->entries, sizeof listing->entries);
        CHECK(errno_if(size < 0));
        listing->first = listing->next;
        listing->at = 0;
        listing->size = (size_t)size;
    }
    *entry = listing->size ? (const struct dirent64 *)(listing->entries + listing->at) : NULL;
    return 0;
}

/* Cookie zero asks for a fresh look at the directory. */
static int go_back_to(struct descriptor *dir, uint64_t cookie) {
    struct listing *listing = dir->listing;
    if (!listing) {
        listing = dir->listing = malloc(sizeof *listing);
        if (!listing)
            return ENOMEM;
    } else if (cookie && cookie >= listing->next) {
        return 0;
    } else if (cookie && cookie >= listing->first) {
        listing->next = listing->first;
        listing->at = 0;
        return 0;
    } else {
        CHECK(errno_if(lseek(dir->fd, 0, SEEK_SET) < 0));
    }
    listing->first = listing->next = listing->at = listing->size = 0;
    return 0;
}

/* Copies as much as fits, since a full buffer is how the guest learns that more follows. */
static bool append(uint8_t *into, uint32_t *used, uint32_t room, const void *data, size_t size) {
    size_t fits = size < room - *used ? size : room - *used;
    memcpy(into + *used, data, fits);
    *used += (uint32_t)fits;
    return fits == size;
}

HOST_FUNCTION(fd_readdir) {
    struct descriptor *dir;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_READDIR, &dir));
    uint32_t room = U32(2), used = 0;
    uint8_t *into = guest_bytes(wasi, U32(1), room);
    if (!into)
        return EFAULT;
    CHECK(go_back_to(dir, U64(3)));
    for (struct listing *listing = dir->listing; used < room; listing->next++) {
        const struct dirent64 *entry;
        CHECK(current_entry(dir->fd, listing, &entry));
        if (!entry)
            break;
        struct wasi_dirent header = {
            .next = listing->next + 1,
            .inode = entry->d_ino,
            .name_size = (uint32_t)strlen(entry->d_name),
            .filetype = filetype_of(DTTOIF(entry->d_type)),
        };
        if (listing->next >= U64(3) &&
            !(append(into, &used, room, &header, sizeof header) &&
              append(into, &used, room, entry->d_name, header.name_size)))
            break;
        listing->at += entry->d_reclen;
    }
    return guest_put32(wasi, U32(4), used);
}
