// Node's `process`.
import EventEmitter from 'events';

import {bytesOf} from './buffer.js';
import {systemError} from './errors.js';
import {nextTick} from './timers.js';

let cwd = '/', startTime = 0;

export function writeAll(fd, bytes) {
    for (let done = 0; done < bytes.length;)
        done += host.write(fd, done ? bytes.subarray(done) : bytes);
}

const outputStream = fd => Object.assign(new EventEmitter(), {
    fd,
    isTTY: false,
    write(data, ...rest) {
        writeAll(fd, bytesOf(data, rest[0]));
        if (typeof rest.at(-1) === 'function')
            nextTick(rest.at(-1));
        return true;
    },
});

const elapsed = () => host.now() - startTime;

function hrtime([seconds, nanoseconds] = [0, 0]) {
    const total = Math.round(elapsed() * 1e6) - seconds * 1e9 - nanoseconds;
    return [Math.floor(total / 1e9), total % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(elapsed() * 1e6));

export const performance = {
    now: elapsed,
    timeOrigin: 0
};

export const process = Object.assign(new EventEmitter(), {
    argv: [],
    env: {},
    exitCode: undefined,
    pid: 1,
    platform: 'linux',
    arch: 'wasm32',
    versions: {},
    stdout: outputStream(1),
    stderr: outputStream(2),
    nextTick,
    hrtime,
    uptime: () => elapsed() / 1000,
    cwd: () => cwd,
    chdir(folder) {
        // Required late, as fs needs this module.
        const fs = require('./fs.js');
        if (!fs.statSync(folder).isDirectory())
            throw systemError('ENOTDIR', 'chdir', folder);
        cwd = fs.realpathSync(folder);
    },
    memoryUsage() {
        const size = host.memorySize();
        return {rss: size, heapTotal: size, heapUsed: size};
    },
    emitWarning: warning => process.stderr.write(`Warning: ${warning}\n`),
    exit: code => host.exit(code ?? process.exitCode ?? 0),
});

// Fills in what differs from run to run, and so cannot be in the image.
export function startProcess() {
    startTime = host.now();
    performance.timeOrigin = Date.now();
    for (const entry of host.environment()) {
        const split = entry.indexOf('=');
        process.env[entry.slice(0, split)] = entry.slice(split + 1);
    }
    if (process.env.PWD?.startsWith('/'))
        cwd = process.env.PWD;
}
