// The jsexec tool: reads its parameters, runs the code to its end, and replies.
import '../node/globals.js';
import './locale.js';
import './web.js';

import path from 'path-browserify';

import {existsSync, readFileSync, realpathSync} from '../node/fs.js';
import {process, startProcess} from '../node/process.js';
import {nextTick, runEventLoop} from '../node/timers.js';

import {describeFailure} from './failure.js';
import {readSource, sources} from './modules.js';
import {reply} from './output.js';
import {runProgram} from './program.js';

const CODE_NAME = '[eval]';
const UNSETTLED_AWAIT = 13; // Node's exit code for it.

const rejections = new Map();
let isExiting = false;

host.trackRejection = (promise, reason, isHandled) =>
    isHandled ? rejections.delete(promise) : rejections.set(promise, reason);

function exit(code) {
    process.exitCode = code ?? process.exitCode;
    if (!isExiting) {
        isExiting = true;
        guarded(() => process.emit('exit', process.exitCode ?? 0));
    }
    reply(Number(process.exitCode) || 0);
}
process.exit = exit;

function fail(message, code = 1) {
    process.stderr.write(`${message}\n`);
    exit(code);
}

// Returns whether the action ran to its end.
function guarded(action) {
    try {
        action();
        return true;
    } catch (error) {
        try {
            if (!process.emit('uncaughtException', error))
                fail(describeFailure(error));
        } catch (another) {
            fail(describeFailure(another));
        }
        return false;
    }
}

function raiseRejections() {
    for (const [promise, reason] of rejections) {
        rejections.delete(promise);
        // Another turn, for whatever a listener starts.
        nextTick(() => {});
        if (!process.emit('unhandledRejection', reason, promise))
            throw reason;
    }
}

function readProgram() {
    const {code, file_path: file, args} = JSON.parse(readFileSync(0, 'utf8'));
    if (!code === !file || typeof (code || file) !== 'string')
        throw new Error('give either `code` or `file_path`, as a string');
    if (!Array.isArray(args ?? []))
        throw new Error('`args` must be an array');
    if (code) {
        sources.set(CODE_NAME, code);
        return [code, CODE_NAME, args ?? []];
    }
    // Models often write a path in the work dir as if that were the root.
    const inWorkDir = path.join(process.cwd(), file);
    const name = realpathSync(!existsSync(file) && existsSync(inWorkDir) ? inWorkDir : file);
    return [readSource(name), name, args ?? []];
}

host.start = () => {
    startProcess();
    let source, name, args;
    try {
        [source, name, args] = readProgram();
    } catch (error) {
        fail(`Cannot run: ${error.message}`);
    }
    const words = args.map(arg => typeof arg === 'string' ? arg : JSON.stringify(arg));
    process.argv = ['jsexec', path.resolve(name), ...words];
    const waiting = [];
    const program = runProgram(source, name, args, () => new Promise(wake => waiting.push(wake)));
    do {
        waiting.pop()?.();
        while (!guarded(() => runEventLoop(raiseRejections)))
            continue;
    } while (waiting.length);
    const [state, printLastValue] = host.promiseState(program);
    if (state === 0)
        fail('The code awaits a promise that nothing is left to settle', UNSETTLED_AWAIT);
    if (state === 1 && name === CODE_NAME && !process.exitCode)
        guarded(() => printLastValue?.());
    exit();
};
