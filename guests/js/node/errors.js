// Errors that carry Node's `code`.

// WASI's errno: the name, Linux's number and Node's wording.
const SYSTEM_ERRORS = {
    2: ['EACCES', 13, 'permission denied'],
    6: ['EAGAIN', 11, 'resource temporarily unavailable'],
    8: ['EBADF', 9, 'bad file descriptor'],
    10: ['EBUSY', 16, 'resource busy or locked'],
    19: ['EDQUOT', 122, 'disk quota exceeded'],
    20: ['EEXIST', 17, 'file already exists'],
    22: ['EFBIG', 27, 'file too large'],
    28: ['EINVAL', 22, 'invalid argument'],
    29: ['EIO', 5, 'i/o error'],
    31: ['EISDIR', 21, 'illegal operation on a directory'],
    32: ['ELOOP', 40, 'too many symbolic links encountered'],
    33: ['EMFILE', 24, 'too many open files'],
    37: ['ENAMETOOLONG', 36, 'name too long'],
    44: ['ENOENT', 2, 'no such file or directory'],
    48: ['ENOMEM', 12, 'not enough memory'],
    51: ['ENOSPC', 28, 'no space left on device'],
    54: ['ENOTDIR', 20, 'not a directory'],
    55: ['ENOTEMPTY', 39, 'directory not empty'],
    58: ['ENOTSUP', 95, 'operation not supported'],
    63: ['EPERM', 1, 'operation not permitted'],
    64: ['EPIPE', 32, 'broken pipe'],
    69: ['EROFS', 30, 'read-only file system'],
    70: ['ESPIPE', 29, 'invalid seek'],
    75: ['EXDEV', 18, 'cross-device link not permitted'],
    76: ['EACCES', 13, 'permission denied'],
};

export const codedError = (code, message, Kind = Error) => Object.assign(new Kind(message), {code});

// `which` is a WASI errno or a name.
export function systemError(which, syscall, path, dest) {
    const [code, number, wording] = SYSTEM_ERRORS[which] ??
                                    Object.values(SYSTEM_ERRORS).find(([name]) => name === which) ??
                                    ['UNKNOWN', 4094, `WASI error ${which}`];
    const names = [path, dest].filter(name => name !== undefined).map(name => ` '${name}'`);
    const error = new Error(`${code}: ${wording}, ${syscall}${names.join(' ->')}`);
    return Object.assign(error, {errno: -number, code, syscall}, path !== undefined && {path},
                         dest !== undefined && {dest});
}

export const wrongType = (name, wanted, value) =>
    codedError('ERR_INVALID_ARG_TYPE',
               `The "${name}" argument must be ${wanted}. Received ${typeof value}`, TypeError);
