// Timers, and the event loop. Files are read and written at once, so it waits only for timers and
// for the bodies of responses.
import {wrongType} from './errors.js';

const queue = []; // The next to fire comes last.
const ticks = [];
let lastId = 0;
// By descriptor: {callback, isAwaited}. Only one that is awaited keeps the loop running.
export const readers = new Map();
const awaitsReader = () => [...readers.values()].some(reader => reader.isAwaited);
// How far the loop's clock is behind, because it stood still for blockAside.
let lag = 0;
const now = () => host.now() - lag;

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
        // By the real clock: nothing is gained by sleeping through the lag again.
        this.earliest = this.due + lag;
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

    timeLeft() {
        return this.due - now();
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
const loopTime = () => turnStart ??= now();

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

// Runs a call that blocks, and settles among the timers as if it had run beside them. So requests
// that start together do not use up each other's time limits.
export function blockAside(call) {
    const start = host.now(), result = call(), duration = host.now() - start;
    lag += duration;
    turnStart = null;
    return new Promise(resolve => new Timeout(resolve, duration, [result]).earliest = 0);
}

// Returns whether a descriptor was read before the timer, if there is one, was due.
function readUntil(timer) {
    // A body that is awaited gets all the time that its signal has left by the loop's clock.
    const wait =
        timer?.earliest && awaitsReader() ? timer.timeLeft() : timer?.earliest - host.now();
    const fd = host.firstReadable(Int32Array.from(readers.keys()),
                                  timer ? Math.max(0, Math.ceil(wait)) : -1);
    turnStart = null;
    readers.get(fd)?.callback();
    return !timer || (fd >= 0 && timer.timeLeft() > 0);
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
        const wait = timer.earliest - host.now();
        if (wait > 0)
            host.sleep(wait);
        lag = Math.max(0, Math.min(lag, host.now() - timer.due));
        turnStart = null;
        if (timer.repeats)
            timer.schedule();
        timer.callback(...timer.args);
    }
}
