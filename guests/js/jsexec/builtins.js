// The modules and globals that scripts expect of Node.
import assert from 'assert';
import EventEmitter from 'events';
import path from 'path-browserify';
import util from 'util';
import {URL, URLSearchParams} from 'whatwg-url';

import {Buffer} from '../node/buffer.js';
import * as crypto from '../node/crypto.js';
import {atob, btoa, TextDecoder, TextEncoder} from '../node/encoding.js';
import {fs} from '../node/fs_async.js';
import {defineHidden, timerFunctions} from '../node/globals.js';
import {performance, process} from '../node/process.js';
import * as zlib from '../node/zlib.js';

import {console} from './console.js';
import * as inspection from './inspect.js';

export const fileUrlOf = file => `file://${encodeURI(file).replace(/[?#]/g, encodeURIComponent)}`;
export const fileURLToPath = url => decodeURIComponent(new URL(url).pathname);

function isDeepStrictEqual(a, b) {
    try {
        assert.deepStrictEqual(a, b);
        return true;
    } catch {
        return false;
    }
}

const {setTimeout, setImmediate} = timerFunctions;
const {inspectAs, ...formatters} = inspection;

export const builtins = {
    __proto__: null,
    'assert': assert,
    'assert/strict': assert.strict,
    'buffer': {Buffer, atob, btoa},
    'console': console,
    'crypto': {...crypto, webcrypto: globalThis.crypto},
    'events': EventEmitter,
    'fs': fs,
    'fs/promises': fs.promises,
    'os': {
        EOL: '\n',
        platform: () => process.platform,
        arch: () => process.arch,
        homedir: () => process.env.HOME ?? '/',
        tmpdir: () => process.env.TMPDIR ?? '/tmp',
    },
    'path': path,
    'path/posix': path,
    'perf_hooks': {performance},
    'process': process,
    'timers': timerFunctions,
    'timers/promises': {
        setTimeout: (delay, value) => new Promise(resolve => setTimeout(resolve, delay, value)),
        setImmediate: value => new Promise(resolve => setImmediate(resolve, value)),
    },
    'url': {
        URL,
        URLSearchParams,
        fileURLToPath,
        pathToFileURL: file => new URL(fileUrlOf(path.resolve(file))),
    },
    'util': Object.assign(util, formatters, {TextDecoder, TextEncoder, isDeepStrictEqual}),
    'zlib': {...zlib},
};

inspectAs(URLSearchParams.prototype, (parameters, show) => {
    const pairs = [...parameters].map(pair => pair.map(show).join(' => '));
    return `URLSearchParams { ${pairs.join(', ')} }`;
});

defineHidden(globalThis, {console, URL, URLSearchParams});
defineHidden(Error, {
    captureStackTrace(error) {
        const frames = new Error().stack.slice('Error'.length);
        defineHidden(error, {stack: Error.prototype.toString.call(error) + frames});
    },
});
