// The synchronous calls of Node's fs.
import paths from 'path-browserify';

import {Buffer, bytesOf} from './buffer.js';
import {codedError, systemError, wrongType} from './errors.js';
import {process, writeAll} from './process.js';
import {Dirent, Stats} from './stats.js';

const MAX_LINKS = 40;
const WASI_ENOENT = 44;
const STREAMS = new Map([['/dev/stdin', 0], ['/dev/stdout', 1], ['/dev/stderr', 2]]);

export const constants = {
    F_OK: 0,
    X_OK: 1,
    W_OK: 2,
    R_OK: 4,
    COPYFILE_EXCL: 1
};

function textOf(path) {
    if (typeof path === 'string' || Buffer.isBuffer(path))
        return path.toString();
    if (path?.protocol === 'file:')
        return decodeURIComponent(path.pathname);
    throw wrongType('path', 'a string, Buffer or file URL', path);
}

// Not normalised: what ".." means after a link is for the kernel to say.
function absolute(path) {
    const text = textOf(path);
    if (!text)
        throw WASI_ENOENT;
    return (text[0] === '/' ? text : `${process.cwd()}/${text}`).replace(/^\/+/, '/');
}

function attempt(syscall, action, ...names) {
    try {
        return action();
    } catch (error) {
        throw typeof error === 'number' ? systemError(error, syscall, ...names.map(textOf)) : error;
    }
}

const onPath = (syscall, path, ...rest) =>
    attempt(syscall, () => host[syscall](absolute(path), ...rest), path);
const onPaths = (syscall, from, to) =>
    attempt(syscall, () => host[syscall](absolute(from), absolute(to)), from, to);
const onFile = (syscall, ...args) => attempt(syscall, () => host[syscall](...args));
const optionsOf = options => typeof options === 'string' ? {encoding: options} : options ?? {};

function bitsOf(mode) {
    const bits = typeof mode === 'string' && /^[0-7]+$/.test(mode) ? parseInt(mode, 8) : mode;
    if (!Number.isInteger(bits) || bits < 0)
        throw wrongType('mode', 'a whole number or an octal string', mode);
    return bits & 0o7777;
}

export function openSync(path, flags = 'r', mode) {
    if (!/^[rwa][xs+]*$/.test(flags))
        throw codedError('ERR_INVALID_ARG_VALUE', `flags must be a string such as 'r' or 'w'`,
                         TypeError);
    if (STREAMS.has(path))
        return STREAMS.get(path);
    if (flags[0] === 'r' || (mode ?? null) === null || existsSync(path))
        return onPath('open', path, flags);
    return attempt('open', () => host.create(absolute(path), bitsOf(mode), flags[0] === 'a'), path);
}

export function closeSync(fd) {
    if (fd > 2)
        onFile('close', fd);
}

function withFile(file, flags, action, mode) {
    if (typeof file === 'number')
        return action(file);
    const fd = openSync(file, flags, mode);
    try {
        return action(fd);
    } finally {
        closeSync(fd);
    }
}

function transfer(syscall, fd, buffer, offset, length, position) {
    if (typeof offset === 'object' && offset)
        ({offset, length, position} = offset);
    offset ??= 0;
    const part = bytesOf(buffer).subarray(offset, offset + (length ?? Infinity));
    return onFile(syscall, fd, part, Number(position ?? -1));
}

export const readSync = (...args) => transfer('read', ...args);

export function writeSync(fd, data, ...rest) {
    return typeof data === 'string'
               ? transfer('write', fd, bytesOf(data, rest[1]), 0, null, rest[0])
               : transfer('write', fd, data, ...rest);
}

export function readFileSync(file, options) {
    const {encoding, flag} = optionsOf(options);
    const bytes = withFile(file, flag, fd => {
        const stats = fstatSync(fd);
        if (stats.isDirectory())
            throw systemError('EISDIR', 'read');
        // One spare byte shows the end without growing the buffer.
        let buffer = Buffer.alloc(stats.size ? stats.size + 1 : 4096), size = 0;
        for (let count; (count = onFile('read', fd, buffer.subarray(size)));) {
            size += count;
            if (size === buffer.length)
                buffer = Buffer.concat([buffer], 2 * size);
        }
        return buffer.subarray(0, size);
    });
    return encoding ? bytes.toString(encoding) : bytes;
}

export function writeFileSync(file, data, options) {
    const {encoding, flag = 'w', mode} = optionsOf(options);
    if (typeof data !== 'string' && !ArrayBuffer.isView(data))
        throw wrongType('data', 'a string, Buffer or typed array', data);
    const bytes = bytesOf(data, encoding);
    withFile(file, flag, fd => attempt('write', () => writeAll(fd, bytes)), mode);
}

export function appendFileSync(file, data, options) {
    writeFileSync(file, data, {flag: 'a', ...optionsOf(options)});
}

export function ftruncateSync(fd, size = 0) {
    onFile('ftruncate', fd, size);
}

export const truncateSync = (path, size) => withFile(path, 'r+', fd => ftruncateSync(fd, size));

function statOf(syscall, path, {throwIfNoEntry = true} = {}) {
    try {
        return new Stats(
            attempt(syscall, () => host.stat(absolute(path), syscall === 'stat'), path));
    } catch (error) {
        if (throwIfNoEntry || (error.code !== 'ENOENT' && error.code !== 'ENOTDIR'))
            throw error;
    }
}

export const statSync = (path, options) => statOf('stat', path, options);
export const lstatSync = (path, options) => statOf('lstat', path, options);
export const fstatSync = fd => new Stats(onFile('fstat', fd));

export function existsSync(path) {
    try {
        return !!host.stat(absolute(path), true);
    } catch {
        return false;
    }
}

// WASI has no such call, so this opens the file.
export function accessSync(path, mode = constants.F_OK) {
    const stats = new Stats(attempt('access', () => host.stat(absolute(path), true), path));
    if (stats.isFile() && mode & (constants.R_OK | constants.W_OK))
        withFile(path, mode & constants.W_OK ? 'r+' : 'r', () => {});
}

export function readdirSync(path, options) {
    const {withFileTypes, recursive} = optionsOf(options);
    const found = [], folders = [''];
    for (const folder of folders) {
        const parent = folder ? paths.join(textOf(path), folder) : textOf(path);
        for (const [name, type] of onPath('scandir', parent).sort(([a], [b]) => a < b ? -1 : 1)) {
            const entry = new Dirent(name, type, parent);
            found.push(withFileTypes ? entry : folder + name);
            if (recursive && entry.isDirectory())
                folders.push(`${folder}${name}/`);
        }
    }
    return found;
}

// If recursive, returns the first folder that it made.
export function mkdirSync(path, options) {
    const mode = bitsOf((typeof options === 'object' ? options?.mode : options) ?? 0o777);
    if (!options?.recursive)
        return void onPath('mkdir', path, mode);
    if (statSync(path, {throwIfNoEntry: false})?.isDirectory())
        return undefined;
    const parent = paths.dirname(textOf(path));
    const first = existsSync(parent) || parent === path ? undefined : mkdirSync(parent, options);
    if (!first || !existsSync(path))
        onPath('mkdir', path, mode);
    return first ?? paths.resolve(textOf(path));
}

export function mkdtempSync(prefix) {
    const path = prefix + host.random().toString(36).padEnd(8, '0').slice(2, 8);
    mkdirSync(path, 0o700);
    return path;
}

export const unlinkSync = path => void onPath('unlink', path);
export const renameSync = (from, to) => void onPaths('rename', from, to);
export const linkSync = (from, to) => void onPaths('link', from, to);
export const readlinkSync = path => onPath('readlink', path);

export function symlinkSync(target, path) {
    attempt('symlink', () => host.symlink(textOf(target), absolute(path)), target, path);
}

export function rmdirSync(path, options) {
    if (options?.recursive)
        rmSync(path, options);
    else
        onPath('rmdir', path);
}

export function rmSync(path, {recursive, force} = {}) {
    const stats = lstatSync(path, {throwIfNoEntry: !force});
    if (!stats?.isDirectory())
        return stats && unlinkSync(path);
    if (!recursive)
        throw Object.assign(systemError('EISDIR', 'rm', textOf(path)), {code: 'ERR_FS_EISDIR'});
    for (const name of readdirSync(path))
        rmSync(`${textOf(path)}/${name}`, {recursive, force});
    rmdirSync(path);
}

// As under cp, a new file gets the source's mode less the umask, and an old one keeps its own.
export function copyContent(from, to, flag = 'w') {
    const mode = statSync(from).mode & 0o777;
    writeFileSync(to, readFileSync(from), {flag, mode});
    return mode;
}

export function copyFileSync(from, to, options) {
    const mode = copyContent(from, to, options & constants.COPYFILE_EXCL ? 'wx' : 'w');
    const copy = statSync(to);
    if (copy.isFile() && (copy.mode & 0o777) !== mode)
        chmodSync(to, mode);
}

export function cpSync(from, to, options = {}) {
    [from, to] = [from, to].map(textOf);
    const {recursive, force = true, filter, copyFile = copyFileSync} = options;
    if (filter && !filter(from, to))
        return;
    const stats = lstatSync(from);
    if (stats.isDirectory() && !recursive)
        throw codedError('ERR_FS_EISDIR', `${from} is a directory; pass {recursive: true}`);
    if (`${paths.resolve(to)}/`.startsWith(`${paths.resolve(from)}/`))
        throw codedError('ERR_FS_CP_EINVAL', `cannot copy ${from} into itself, ${to}`);
    mkdirSync(paths.dirname(to), {recursive: true});
    if (stats.isDirectory()) {
        mkdirSync(to, {recursive: true, mode: stats.mode | 0o700});
        for (const name of readdirSync(from))
            cpSync(paths.join(from, name), paths.join(to, name), options);
    } else if (!force && existsSync(to)) {
        return;
    } else if (stats.isSymbolicLink()) {
        rmSync(to, {force: true});
        symlinkSync(readlinkSync(from), to);
    } else {
        copyFile(from, to);
    }
}

export function realpathSync(path) {
    const left = attempt('realpath', () => absolute(path), path).split('/');
    let real = '/', links = 0;
    while (left.length) {
        const next = paths.join(real, left.shift());
        const stats = new Stats(attempt('realpath', () => host.stat(next, false), path));
        if (!stats.isSymbolicLink()) {
            real = next;
            continue;
        }
        if (++links > MAX_LINKS)
            throw systemError('ELOOP', 'realpath', textOf(path));
        const target = readlinkSync(next);
        left.unshift(...target.split('/'));
        if (target[0] === '/')
            real = '/';
    }
    return real;
}

export function utimesSync(path, ...times) {
    onPath('utime', path, ...times.map(time => time instanceof Date ? +time : time * 1000));
}

export const chmodSync = (path, mode) => void onPath('chmod', path, bitsOf(mode));
export const fchmodSync = (fd, mode) => void onFile('fchmod', fd, bitsOf(mode));

export {Dirent, Stats};
