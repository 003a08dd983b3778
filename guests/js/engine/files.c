/* The host functions for files. Paths are absolute; a failure throws its WASI errno as a number. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <hutch_guest.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

#define PATH(name, index)                                                                          \
    TEXT(name, index);                                                                             \
    if (strlen((name).data) != (name).size)                                                        \
    return fail(context, EINVAL)

static JSValue fail(JSContext *context, int error) {
    return JS_Throw(context, JS_NewInt32(context, error));
}

static JSValue outcome(JSContext *context, int64_t result) {
    return result < 0 ? fail(context, errno) : JS_NewInt64(context, result);
}

/* For Hutch's imports, which return an errno. */
static JSValue outcome_of_import(JSContext *context, int error, int result) {
    return error ? fail(context, error) : JS_NewInt32(context, result);
}

#define PLACE(name, index)                                                                         \
    PATH(name##_path, index);                                                                      \
    hutch_place name;                                                                              \
    hutch_find(name##_path.data, &(name));                                                         \
    if ((name).dir < 0)                                                                            \
    return fail(context, errno)

/* The mode is spelled as for fopen. */
HOST_FUNCTION(open_file) {
    PATH(path, 0);
    TEXT(mode, 1);
    int flags = *mode.data == 'r' ? O_RDONLY : O_WRONLY;
    if (strchr(mode.data, '+'))
        flags = O_RDWR;
    if (*mode.data != 'r')
        flags |= O_CREAT | (*mode.data == 'a' ? O_APPEND : O_TRUNC);
    return outcome(context, open(path.data, flags | (strchr(mode.data, 'x') ? O_EXCL : 0), 0666));
}

/* Opens a new file that has the given permissions, for appending if the last argument is true. */
HOST_FUNCTION(create_file) {
    PLACE(place, 0);
    NUMBER(mode, 1);
    int fd = -1;
    int error = hutch_import_create_file(place.dir, place.path, place.size, (uint32_t)mode, &fd);
    if (!error && JS_ToBool(context, argv[2]))
        fcntl(fd, F_SETFL, O_APPEND);
    return outcome_of_import(context, error, fd);
}

HOST_FUNCTION(make_folder) {
    PLACE(place, 0);
    NUMBER(mode, 1);
    return outcome_of_import(
        context, hutch_import_create_folder(place.dir, place.path, place.size, (uint32_t)mode), 0);
}

HOST_FUNCTION(change_mode) {
    PLACE(place, 0);
    NUMBER(mode, 1);
    return outcome_of_import(
        context, hutch_import_set_mode(place.dir, place.path, place.size, (uint32_t)mode), 0);
}

HOST_FUNCTION(change_file_mode) {
    NUMBER(fd, 0);
    NUMBER(mode, 1);
    return outcome_of_import(context, hutch_import_set_mode((int)fd, "", 0, (uint32_t)mode), 0);
}

HOST_FUNCTION(close_file) {
    NUMBER(fd, 0);
    return outcome(context, close((int)fd));
}

/* Without a position, these two use the file's own. */
HOST_FUNCTION(read_bytes) {
    NUMBER(fd, 0);
    NUMBER(position, 2);
    BYTES(into, 1);
    return outcome(context, position >= 0 ? pread((int)fd, into.data, into.size, (off_t)position)
                                          : read((int)fd, into.data, into.size));
}

HOST_FUNCTION(write_bytes) {
    NUMBER(fd, 0);
    NUMBER(position, 2);
    BYTES(from, 1);
    return outcome(context, position >= 0 ? pwrite((int)fd, from.data, from.size, (off_t)position)
                                          : write((int)fd, from.data, from.size));
}

HOST_FUNCTION(truncate_file) {
    NUMBER(fd, 0);
    NUMBER(size, 1);
    return outcome(context, ftruncate((int)fd, (off_t)size));
}

static double milliseconds_of(struct timespec time) {
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static JSValue describe(JSContext *context, int error, const struct stat *info,
                        uint32_t permissions) {
    if (error)
        return fail(context, error);
    double fields[] = {(double)info->st_dev,
                       (double)info->st_ino,
                       (info->st_mode & S_IFMT) | permissions,
                       (double)info->st_nlink,
                       (double)info->st_size,
                       milliseconds_of(info->st_atim),
                       milliseconds_of(info->st_mtim),
                       milliseconds_of(info->st_ctim)};
    JSValue array = JS_NewArray(context);
    for (uint32_t i = 0; i < sizeof fields / sizeof *fields; i++)
        JS_SetPropertyUint32(context, array, i, JS_NewFloat64(context, fields[i]));
    return array;
}

HOST_FUNCTION(stat_path) {
    PLACE(place, 0);
    struct stat info;
    uint32_t mode = 0;
    int follows = JS_ToBool(context, argv[1]);
    int error = fstatat(place.dir, place.path, &info, follows ? 0 : AT_SYMLINK_NOFOLLOW) < 0
                    ? errno
                    : hutch_import_get_mode(place.dir, follows, place.path, place.size, &mode);
    return describe(context, error, &info, mode);
}

HOST_FUNCTION(stat_file) {
    NUMBER(fd, 0);
    struct stat info;
    uint32_t mode = 0;
    int error = fstat((int)fd, &info) < 0 ? errno : hutch_import_get_mode((int)fd, 0, "", 0, &mode);
    return describe(context, error, &info, mode);
}

/* Returns [name, file type] pairs. */
HOST_FUNCTION(list_folder) {
    PATH(path, 0);
    DIR *folder = opendir(path.data);
    if (!folder)
        return fail(context, errno);
    JSValue list = JS_NewArray(context);
    uint32_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        JSValue pair = JS_NewArray(context);
        JS_SetPropertyUint32(context, pair, 0, JS_NewString(context, entry->d_name));
        JS_SetPropertyUint32(context, pair, 1, JS_NewInt32(context, DTTOIF(entry->d_type)));
        JS_SetPropertyUint32(context, list, count++, pair);
    }
    closedir(folder);
    return list;
}

HOST_FUNCTION(read_link) {
    PATH(path, 0);
    char target[4096];
    ssize_t size = readlink(path.data, target, sizeof target);
    return size < 0 ? fail(context, errno) : JS_NewStringLen(context, target, (size_t)size);
}

static struct timespec time_of(double milliseconds) {
    time_t seconds = (time_t)(milliseconds / 1e3);
    return (struct timespec){seconds, (long)((milliseconds - (double)seconds * 1e3) * 1e6)};
}

HOST_FUNCTION(set_times) {
    PATH(path, 0);
    NUMBER(accessed, 1);
    NUMBER(modified, 2);
    struct timespec times[] = {time_of(accessed), time_of(modified)};
    return outcome(context, utimensat(AT_FDCWD, path.data, times, 0));
}

#define ON_ONE_PATH(name, call)                                                                    \
    HOST_FUNCTION(name) {                                                                          \
        PATH(path, 0);                                                                             \
        return outcome(context, call);                                                             \
    }
ON_ONE_PATH(remove_folder, rmdir(path.data))
ON_ONE_PATH(remove_file, unlink(path.data))

#define ON_TWO_PATHS(name, function)                                                               \
    HOST_FUNCTION(name) {                                                                          \
        PATH(from, 0);                                                                             \
        PATH(to, 1);                                                                               \
        return outcome(context, (function)(from.data, to.data));                                   \
    }
ON_TWO_PATHS(rename_path, rename)
ON_TWO_PATHS(make_link, link)
ON_TWO_PATHS(make_symlink, symlink)

void files_add(JSContext *context, JSValueConst host) {
    static const JSCFunctionListEntry functions[] = {
        JS_CFUNC_DEF("open", 2, open_file),          JS_CFUNC_DEF("close", 1, close_file),
        JS_CFUNC_DEF("read", 3, read_bytes),         JS_CFUNC_DEF("write", 3, write_bytes),
        JS_CFUNC_DEF("ftruncate", 2, truncate_file), JS_CFUNC_DEF("stat", 2, stat_path),
        JS_CFUNC_DEF("fstat", 1, stat_file),         JS_CFUNC_DEF("scandir", 1, list_folder),
        JS_CFUNC_DEF("readlink", 1, read_link),      JS_CFUNC_DEF("utime", 3, set_times),
        JS_CFUNC_DEF("create", 3, create_file),      JS_CFUNC_DEF("chmod", 2, change_mode),
        JS_CFUNC_DEF("fchmod", 2, change_file_mode), JS_CFUNC_DEF("mkdir", 2, make_folder),
        JS_CFUNC_DEF("rmdir", 1, remove_folder),     JS_CFUNC_DEF("unlink", 1, remove_file),
        JS_CFUNC_DEF("rename", 2, rename_path),      JS_CFUNC_DEF("link", 2, make_link),
        JS_CFUNC_DEF("symlink", 2, make_symlink),
    };
    HOST_ADD(functions);
}
