// The real files, in the shape that just-bash asks for.
import path from 'path-browserify';

import {Buffer} from '../node/buffer.js';
import {randomBytes} from '../node/crypto.js';
import * as fs from '../node/fs.js';

import {decode, encodeIfText, encodingOf, isText} from './bytes.js';
import {rememberFailures} from './failures.js';
import {pipedInput} from './interpreter.js';

const SHELL_SCRIPT = /^#!\s*\S*\/(env\s+(-S\s+)?)?(ba|da)?sh\b/;

// Not a native program, nor a script for another interpreter.
function suitsShell(file) {
    try {
        const fd = fs.openSync(file), start = Buffer.alloc(64);
        try {
            const text = start.toString('latin1', 0, fs.readSync(fd, start));
            return text.startsWith('#!') ? SHELL_SCRIPT.test(text) : !text.includes('\0');
        } finally {
            fs.closeSync(fd);
        }
    } catch {
        return false;
    }
}

// just-bash reads every file whole, so an endless one has to end somewhere.
const ENDLESS_DEVICE = /^\/dev\/(zero|u?random)$/, ENDLESS_SIZE = 1 << 20;

function read(file) {
    if (file === '/dev/stdin')
        return Buffer.from(pipedInput(), 'latin1');
    if (!ENDLESS_DEVICE.test(file))
        return fs.readFileSync(file);
    return file === '/dev/zero' ? Buffer.alloc(ENDLESS_SIZE) : randomBytes(ENDLESS_SIZE);
}

const writer = write => async (file, data, options) =>
    write(file, encodeIfText(data, options), options);

function copyWithTimes(from, to) {
    const {atime, mtime} = fs.statSync(from);
    fs.copyFileSync(from, to);
    fs.utimesSync(to, atime, mtime);
}

const kindOf = entry => ({
    isFile: entry.isFile(),
    isDirectory: entry.isDirectory(),
    isSymbolicLink: entry.isSymbolicLink(),
});

// `commands` are shown in /bin and /usr/bin, where just-bash looks before it runs one.
export function realFiles(commands) {
    const programs = new Set(commands.flatMap(name => [`/bin/${name}`, `/usr/bin/${name}`]));

    const describe = (file, stats) => ({
        ...kindOf(stats),
        size: stats.size,
        mtime: stats.mtime,
        dev: stats.dev,
        ino: stats.ino,
        mode: stats.mode & 0o7777,
        // For finding commands, so that what this shell cannot run is not read as a script.
        get commandMode() {
            return stats.isFile() && suitsShell(file) ? stats.mode : 0;
        },
    });
    const program = {
        isFile: true,
        isDirectory: false,
        mode: 0o755,
        commandMode: 0o755,
        size: 0,
        mtime: new Date(0)
    };

    return rememberFailures({
        resolvePath: (base, name) => path.resolve(base, name),
        // Only a fallback for globs, which otherwise walk the folders.
        getAllPaths: () => [],
        readFile: async (file, options) =>
            isText(options) ? decode(read(file)) : read(file).toString(encodingOf(options)),
        readFileBytes: async file => read(file).toString('latin1'),
        readFileBuffer: async file => read(file),
        writeFile: writer(fs.writeFileSync),
        appendFile: writer(fs.appendFileSync),
        exists: async file => programs.has(file) || fs.existsSync(file),
        stat: async file => programs.has(file) ? program : describe(file, fs.statSync(file)),
        lstat: async file => describe(file, fs.lstatSync(file)),
        mkdir: async (folder, options) => void fs.mkdirSync(folder, options),
        readdir: async folder => fs.readdirSync(folder),
        readdirWithFileTypes: async folder =>
            fs.readdirSync(folder, {
                  withFileTypes: true
              }).map(entry => ({name: entry.name, ...kindOf(entry)})),
        async cp(from, to, {recursive, preserve} = {}) {
            const copyFile = preserve ? copyWithTimes : fs.copyContent;
            fs.cpSync(recursive ? from : fs.realpathSync(from), to, {recursive, copyFile});
        },
        chmod: async (file, mode) => fs.chmodSync(file, mode),
        symlink: async (target, file) => fs.symlinkSync(target, file),
        link: async (existing, file) => fs.linkSync(existing, file),
        readlink: async file => fs.readlinkSync(file),
        realpath: async file => fs.realpathSync(file),
        utimes: async (...args) => fs.utimesSync(...args),
        async createExclusive(file, {directory}) {
            if (directory)
                fs.mkdirSync(file, 0o700);
            else
                fs.writeFileSync(file, '', {flag: 'wx', mode: 0o600});
        },
        // rmdir comes here too, with no options.
        async rm(file, options = {}) {
            if (!options.recursive && fs.lstatSync(file, {throwIfNoEntry: false})?.isDirectory())
                fs.rmdirSync(file);
            else
                fs.rmSync(file, options);
        },
        async mv(from, to) {
            try {
                fs.renameSync(from, to);
            } catch (error) {
                if (error.code !== 'EXDEV')
                    throw error;
                fs.cpSync(from, to, {recursive: true, copyFile: copyWithTimes});
                fs.rmSync(from, {recursive: true});
            }
        },
    });
}
