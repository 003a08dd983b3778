/* The numbers and layouts of WASI preview 1. Both guest and host are little-endian. */
#pragma once

#include <stdint.h>

/* Host functions return Linux's errno, or this, which Linux lacks. */
enum { ENOTCAPABLE = 1000 };

enum wasi_right {
    RIGHT_FD_DATASYNC = 1 << 0,
    RIGHT_FD_READ = 1 << 1,
    RIGHT_FD_SEEK = 1 << 2,
    RIGHT_FD_SET_FLAGS = 1 << 3,
    RIGHT_FD_SYNC = 1 << 4,
    RIGHT_FD_TELL = 1 << 5,
    RIGHT_FD_WRITE = 1 << 6,
    RIGHT_FD_ADVISE = 1 << 7,
    RIGHT_FD_ALLOCATE = 1 << 8,
    RIGHT_PATH_CREATE_DIRECTORY = 1 << 9,
    RIGHT_PATH_CREATE_FILE = 1 << 10,
    RIGHT_PATH_LINK_SOURCE = 1 << 11,
    RIGHT_PATH_LINK_TARGET = 1 << 12,
    RIGHT_PATH_OPEN = 1 << 13,
    RIGHT_FD_READDIR = 1 << 14,
    RIGHT_PATH_READLINK = 1 << 15,
    RIGHT_PATH_RENAME_SOURCE = 1 << 16,
    RIGHT_PATH_RENAME_TARGET = 1 << 17,
    RIGHT_PATH_STAT = 1 << 18,
    RIGHT_PATH_SET_SIZE = 1 << 19,
    RIGHT_PATH_SET_TIMES = 1 << 20,
    RIGHT_FD_STAT = 1 << 21,
    RIGHT_FD_SET_SIZE = 1 << 22,
    RIGHT_FD_SET_TIMES = 1 << 23,
    RIGHT_PATH_SYMLINK = 1 << 24,
    RIGHT_PATH_REMOVE_DIRECTORY = 1 << 25,
    RIGHT_PATH_UNLINK_FILE = 1 << 26,
    RIGHT_POLL = 1 << 27,

    RIGHTS_ALL = (1 << 28) - 1,
    RIGHTS_OF_FILES_ONLY = RIGHT_FD_READ | RIGHT_FD_SEEK | RIGHT_FD_TELL | RIGHT_FD_WRITE |
        RIGHT_FD_ALLOCATE | RIGHT_FD_SET_SIZE,
    RIGHTS_OF_FILES = RIGHTS_OF_FILES_ONLY | RIGHT_FD_DATASYNC | RIGHT_FD_SET_FLAGS |
        RIGHT_FD_SYNC | RIGHT_FD_ADVISE | RIGHT_FD_STAT | RIGHT_FD_SET_TIMES | RIGHT_POLL,
};

enum wasi_filetype {
    FILETYPE_UNKNOWN,
    FILETYPE_BLOCK_DEVICE,
    FILETYPE_CHARACTER_DEVICE,
    FILETYPE_DIRECTORY,
    FILETYPE_REGULAR_FILE,
    FILETYPE_SOCKET_DGRAM,
    FILETYPE_SOCKET_STREAM,
    FILETYPE_SYMBOLIC_LINK,
};

enum {
    FDFLAG_APPEND = 1,
    FDFLAG_DSYNC = 2,
    FDFLAG_NONBLOCK = 4,
    FDFLAG_RSYNC = 8,
    FDFLAG_SYNC = 16
};
enum { OFLAG_CREATE = 1, OFLAG_DIRECTORY = 2, OFLAG_EXCLUSIVE = 4, OFLAG_TRUNCATE = 8 };
enum { LOOKUP_FOLLOW = 1 };
enum { SET_TIME = 1, SET_TIME_NOW = 2 }; /* For the access time; shifted by two for the other. */
enum { EVENT_CLOCK, EVENT_READ, EVENT_WRITE };
enum { EVENT_HANGUP = 1, CLOCK_IS_ABSOLUTE = 1 };

/* Padding is spelt out, so that none of the host's stack is ever copied to a guest. */

struct wasi_iovec {
    uint32_t address, size;
};

struct wasi_fdstat {
    uint16_t filetype, flags;
    uint32_t padding;
    uint64_t rights, inheriting;
};

struct wasi_filestat {
    uint64_t device, inode, filetype, links, size, accessed, modified, changed;
};

struct wasi_dirent {
    uint64_t next, inode;
    uint32_t name_size, filetype;
};

struct wasi_prestat {
    uint32_t kind, name_size;
};

struct wasi_subscription {
    uint64_t userdata;
    uint8_t kind, padding[7];
    uint32_t subject; /* A clock or a descriptor. */
    uint64_t timeout, precision;
    uint16_t clock_flags;
};

struct wasi_event {
    uint64_t userdata;
    uint16_t error, kind;
    uint32_t padding;
    uint64_t bytes, flags;
};

_Static_assert(sizeof(struct wasi_fdstat) == 24 && sizeof(struct wasi_filestat) == 64 &&
                   sizeof(struct wasi_dirent) == 24 && sizeof(struct wasi_subscription) == 48 &&
                   sizeof(struct wasi_event) == 32,
               "these must match the guest's layouts");

uint16_t wasi_errno_of(int error);
