// Defines the globals that both programs need and QuickJS lacks.
import clone from '@ungap/structured-clone';

import {AbortController, AbortSignal} from './abort.js';
import {Buffer} from './buffer.js';
import {getRandomValues, randomUUID, subtle} from './crypto.js';
import {atob, btoa, TextDecoder, TextEncoder} from './encoding.js';
import {performance, process} from './process.js';
import * as timers from './timers.js';

export function defineHidden(object, values) {
    for (const [name, value] of Object.entries(values))
        Object.defineProperty(object, name, {value, writable: true, configurable: true});
}

const {nextTick, readers, runEventLoop, ...timerFunctions} = timers;
export {timerFunctions};

defineHidden(globalThis, {
    ...timerFunctions,
    AbortController,
    AbortSignal,
    Buffer,
    TextDecoder,
    TextEncoder,
    atob,
    btoa,
    crypto: {getRandomValues, randomUUID, subtle},
    global: globalThis,
    performance,
    process,
    structuredClone: value => clone(value),
});
Math.random = host.random;
