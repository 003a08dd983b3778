// One HTTP exchange through the gate, for both fetch and curl.
import reasons from 'statuses/codes.json';

import {Buffer} from '../node/buffer.js';
import {codedError} from '../node/errors.js';
import {readers} from '../node/timers.js';

import {Headers} from './headers.js';

// Of hutch_guest.h.
const FOLLOW = 1, DECODE = 2;
const CODES = {
    2: 'EACCES',
    14: 'ECONNREFUSED',
    15: 'ECONNRESET',
    23: 'EHOSTUNREACH',
    28: 'EINVAL',
    32: 'ELOOP',
    35: 'EMSGSIZE',
    65: 'EPROTO',
    73: 'ETIMEDOUT',
};
// A short body is read even if nobody asks for it, so that its connection does not linger.
const READ_AHEAD = 256 << 10, CHUNK = 64 << 10;
const MAX_TIMEOUT = 2 ** 31 - 1;
// The most of a body that is gathered in memory.
export const MAX_HELD = 64 << 20;
let scratch;

class Download {
    #fd;
    #deadline;
    #chunks = [];
    #heldSize = 0;
    #failure = null;
    #wake = null;

    constructor(fd, deadline) {
        this.#fd = fd;
        this.#deadline = deadline;
        this.#listen();
    }

    #listen() {
        readers.delete(this.#fd);
        if (this.#fd >= 0 && this.#heldSize < READ_AHEAD)
            readers.set(this.#fd, {isAwaited: !!this.#wake, callback: () => this.#take()});
    }

    #take() {
        scratch ??= new Uint8Array(CHUNK);
        let size;
        try {
            size = host.read(this.#fd, scratch, -1);
        } catch {
            // The gate's timer may round down.
            return this.close(host.now() > this.#deadline - 50
                                  ? codedError('ETIMEDOUT', 'the response took too long')
                                  : codedError('ECONNRESET', 'the response was cut short'));
        }
        if (!size)
            return this.close();
        this.#chunks.push(scratch.slice(0, size));
        this.#heldSize += size;
        this.#notify();
    }

    #notify() {
        this.#wake?.();
        this.#wake = null;
        this.#listen();
    }

    close(failure = null) {
        if (this.#fd < 0)
            return;
        readers.delete(this.#fd);
        host.close(this.#fd);
        this.#fd = -1;
        this.#failure = failure;
        this.#notify();
    }

    // Gives null at the end.
    async next() {
        if (!this.#chunks.length && this.#fd >= 0) {
            await new Promise(wake => {
                this.#wake = wake;
                this.#listen();
            });
        }
        const chunk = this.#chunks.shift() ?? null;
        if (!chunk && this.#failure)
            throw this.#failure;
        this.#heldSize -= chunk?.length ?? 0;
        this.#listen();
        return chunk;
    }
}

// Reads whatever has the `next` of a Download.
export async function readAll(source) {
    const chunks = [];
    let size = 0;
    for (let chunk; (chunk = await source.next()); size += chunk.length) {
        if (size + chunk.length > MAX_HELD) {
            source.close?.();
            throw new RangeError(
                `The body is over ${MAX_HELD >> 20} MiB; read a response's body as a stream`);
        }
        chunks.push(chunk);
    }
    const all = new Uint8Array(size);
    for (const chunk of chunks.reverse())
        all.set(chunk, size -= chunk.length);
    return all;
}

const HEADER_LINE = /^([!#$%&'*+.^_`|~\w-]+):(.*)$/;

function headersIn(lines) {
    return new Headers(lines.map(line => HEADER_LINE.exec(line)?.slice(1)).filter(Boolean));
}

// WASI has no errno for an unknown name.
const codeOf = (errno, reason) =>
    reason.startsWith('cannot look up') ? 'ENOTFOUND' : CODES[errno] ?? 'EIO';

// Of sendRequest or takeHead.
function checked([error, bytes, status, fd]) {
    const text = Buffer.from(bytes);
    if (error)
        throw codedError(codeOf(error, text.toString()), text.toString());
    return {text, status, fd};
}

// So many requests wait for their heads at once, where each MiB of a body counts as one. That keeps
// them within the gate's limits.
const MAX_LOAD = 128;
const queued = [];
let load = 0;

async function inTurn(size, send) {
    const weight = Math.min(1 + (size >> 20), MAX_LOAD);
    const admit = () => {
        while (queued.length && load + queued[0].weight <= MAX_LOAD) {
            load += queued[0].weight;
            queued.shift().resolve();
        }
    };
    await new Promise(resolve => {
        queued.push({weight, resolve});
        admit();
    });
    try {
        return await send();
    } finally {
        load -= weight;
        admit();
    }
}

async function headOn(fd, signal) {
    let wake;
    try {
        await new Promise(resolve => {
            wake = () => {
                readers.delete(fd);
                resolve();
            };
            readers.set(fd, {isAwaited: true, callback: wake});
            signal?.addEventListener('abort', wake);
        });
        signal?.removeEventListener('abort', wake);
        signal?.throwIfAborted();
        return checked(host.takeHead(fd));
    } catch (error) {
        host.close(fd);
        throw error;
    }
}

// `timeout` is in milliseconds. `signal` ends only the wait for the head.
export async function exchange(
    {method, url, headers, body, follows, decodes, timeout = Infinity, signal}) {
    const lines = [...headers].map(([name, value]) => `${name}: ${value}\n`).join('');
    const flags = (follows ? FOLLOW : 0) | (decodes ? DECODE : 0);
    const limit = timeout < MAX_TIMEOUT ? Math.max(1, Math.ceil(timeout)) : 0;
    let deadline;
    body ??= new Uint8Array();
    const {text, status, fd} = await inTurn(body.length, () => {
        signal?.throwIfAborted();
        deadline = host.now() + timeout;
        const sent =
            host.sendRequest(method, url, Buffer.from(`${lines}\0`, 'latin1'), body, flags, limit);
        return headOn(checked(sent).fd, signal);
    });
    const [finalUrl, ...received] = text.toString('latin1').split('\n').slice(0, -1);
    return {
        url: finalUrl,
        status,
        statusText: reasons[status] ?? '',
        lines: received,
        headers: headersIn(received),
        download: new Download(fd, deadline),
    };
}
