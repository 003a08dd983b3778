// Timers, and the event loop. Files are read and written at once, so it waits only for timers and
// for responses.
import {wrongType} from './errors.js';

const queue = []; // The next to fire comes last.
const ticks = [];
let lastId = 0;
// By descriptor: {callback, isAwaited}. Only one that is awaited keeps the loop running.
export const readers = new Map();
const awaitsReader = () => [...readers.values()].some(reader => reader.isAwaited);

class Timeout {
    #id = ++lastId;
    #isReferenced = true;

    constructor(callback, delay, args, repeats) {
        if (typeof callback !== 'function')
            throw wrongType('callback', 'of type function', callback);
        Object.assign(this, {callback, delay, args, repeats});
        this.schedule();
    }

    schedule() {
        this.due = loopTime() + this.delay;
        let low = 0;
        for (let high = queue.length; low < high;) {
            const middle = (low + high) >> 1;
            if (queue[middle].due > this.due)
                low = middle + 1;
            else
                high = middle;
        }
        queue.splice(low, 0, this);
    }

    refresh() {
        clearTimeout(this);
        this.schedule();
        return this;
    }

    ref() {
        this.#isReferenced = true;
        return this;
    }

    unref() {
        this.#isReferenced = false;
        return this;
    }

    hasRef() {
        return this.#isReferenced;
    }

    [Symbol.toPrimitive]() {
        return this.#id;
    }
}

// Timers set in one turn share a start, so they fire in the order of their delays however slowly
// that turn runs.
let turnStart = null;
const loopTime = () => turnStart ??= host.now();

const delayOf = delay => delay >= 1 && delay < 2 ** 31 ? Number(delay) : 1;

export const setTimeout = (callback, delay, ...args) => new Timeout(callback, delayOf(delay), args);
export const setInterval = (callback, delay, ...args) =>
    new Timeout(callback, delayOf(delay), args, true);
export const setImmediate = (callback, ...args) => new Timeout(callback, 0, args);

export function clearTimeout(timer) {
    const index = typeof timer === 'object' ? queue.indexOf(timer)
                                            : queue.findIndex(each => +each === +timer);
    if (index >= 0)
        queue.splice(index, 1);
}

export {clearTimeout as clearImmediate, clearTimeout as clearInterval};

export function queueMicrotask(callback) {
    Promise.resolve().then(() => callback());
}

export function nextTick(callback, ...args) {
    ticks.push(() => callback(...args));
}

// Returns whether a descriptor was read before the timer, if there is one, was due.
function readUntil(timer) {
    const wait = timer ? Math.max(0, Math.ceil(timer.due - host.now())) : -1;
    const fd = host.firstReadable(Int32Array.from(readers.keys()), wait);
    turnStart = null;
    readers.get(fd)?.callback();
    return !timer || (fd >= 0 && timer.due > host.now());
}

// Returns when nothing is left to wait for. If a callback throws, it may be called again.
export function runEventLoop(afterTurn) {
    for (;;) {
        do {
            while (ticks.length)
                ticks.shift()();
            host.runJobs();
            afterTurn?.();
        } while (ticks.length);
        if (!queue.some(timer => timer.hasRef()) && !awaitsReader())
            return;
        if (readers.size && readUntil(queue.at(-1)))
            continue;
        const timer = queue.pop();
        const wait = timer.due - host.now();
        if (wait > 0)
            host.sleep(wait);
        turnStart = null;
        if (timer.repeats)
            timer.schedule();
        timer.callback(...timer.args);
    }
}
