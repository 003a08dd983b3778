// Node's own inspection, taught to see what only V8 would show it.
import {defineHidden} from '../node/globals.js';

// The package lists the members of Atomics as it loads. Without threads there is no such object.
globalThis.Atomics = {};
const {format, formatWithOptions, inspect, stripVTControlCharacters} =
    require('node-inspect-extracted');
delete globalThis.Atomics;

// `describe` gets the object, and a function that inspects a part of it.
export function inspectAs(prototype, describe) {
    Object.defineProperty(prototype, inspect.custom, {
        configurable: true,
        writable: true,
        value(depth, options) {
            const show = part =>
                inspect(part, {...options, depth: depth === null ? null : depth - 1});
            return depth < 0 || this === prototype ? `[${this[Symbol.toStringTag]}]`
                                                   : describe(this, show);
        },
    });
}

inspectAs(Promise.prototype, (promise, show) => {
    const [state, result] = host.promiseState(promise);
    return `Promise { ${state === 2 ? '<rejected> ' : ''}${
        state > 0 ? show(result) : '<pending>'} }`;
});

for (const sample of [new Map().keys(), new Set().keys()]) {
    inspectAs(Object.getPrototypeOf(sample), (iterator, show) => {
        // Looking uses the iterator up, so from now on it replays what was seen.
        const items = [...iterator], replay = items.values();
        defineHidden(iterator, {next: () => replay.next()});
        return `[${iterator[Symbol.toStringTag]}] { ${items.map(show).join(', ')} }`;
    });
}

export {format, formatWithOptions, inspect, stripVTControlCharacters};
