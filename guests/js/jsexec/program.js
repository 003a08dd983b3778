// Starts the user's code, in whichever form it is written.
import path from 'path-browserify';

import {defineHidden} from '../node/globals.js';

import {mayCallMain} from './calls_main.js';
import {console} from './console.js';
import {bridge, BRIDGE, compileModule, mayBeModule, newScope} from './modules.js';
import {hasOutput} from './output.js';

// A declaration, so that it leaves the script's own last value alone.
const HAND_OVER_MAIN = `\n;var {} = [${BRIDGE}.main = typeof main === 'function' && main];`;

// Returns the code, and whether it ends with an explicit result.
function compile(source, name) {
    if (name.endsWith('.mjs'))
        return [compileModule(source, name), false];
    try {
        return [host.compile(source, name), false];
    } catch (error) {
        if (mayBeModule(name, source))
            return [compileModule(source, name), false];
        if (!error.message.startsWith('return not in a function'))
            throw error;
        return [host.compile(`await (async () => {${source}\n})()`, name), true];
    }
}

function compileWithMain(source, name) {
    try {
        if (/\bmain\b/.test(source))
            return compile(source + HAND_OVER_MAIN, name);
    } catch (error) {
        // A mistake in the syntax is reported below, in terms of the user's own text.
        if (!(error instanceof SyntaxError))
            throw error;
    }
    return compile(source, name);
}

// Resolves to a function that prints the last value, to be called when all else is over.
// `idle` gives a promise for the time when the event loop has nothing left.
export async function runProgram(source, name, args, idle) {
    defineHidden(globalThis, newScope(path.resolve(name)));
    const [code, returns] = compileWithMain(source, name);
    let result = (await host.run(code))?.value;
    const {main} = bridge;
    // A timer or a promise may yet call it.
    const mayCall = main && mayCallMain(source, main);
    if (mayCall && host.isUncalled(main))
        await idle();
    const startsMain = main && (!mayCall || host.isUncalled(main));
    if (startsMain)
        result = await main(...args);
    if (returns || startsMain) {
        if (result !== undefined)
            console.log(result);
        return null;
    }
    return () => {
        const value = result instanceof Promise ? host.promiseState(result)[1] : result;
        if (value !== undefined && !hasOutput())
            console.log(value);
    };
}
