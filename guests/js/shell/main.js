// The Wasm shell: `shell.wasm -c COMMAND` runs just-bash on the real files.
import './globals.js';

import {Bash, getCommandNames} from 'just-bash';

import {writeFileSync} from '../node/fs.js';
import {process, startProcess} from '../node/process.js';
import {runEventLoop} from '../node/timers.js';

import {curl} from './curl.js';
import {realFiles} from './files.js';
import {currentDirectory, print} from './interpreter.js';

// They need a native engine, a DOM and web streams.
const LEFT_OUT = ['sqlite3', 'html-to-markdown', 'tar'];
const commands = getCommandNames().filter(name => !LEFT_OUT.includes(name));

// Hutch's limits on time and memory apply instead.
const executionLimits = Object.fromEntries([
    'maxCommandCount', 'maxLoopIterations', 'maxAwkIterations', 'maxSedIterations',
    'maxJqIterations', 'maxGlobOperations', 'maxWorkUnits', 'maxTraversalEntries',
    'maxTraversalWork'
].map(name => [name, 2 ** 31 - 1]));

const fs = realFiles([...commands, curl.name]);

async function run(script) {
    const {HUTCH_CWD_FILE: cwdFile, ...env} = process.env;
    // Defence in depth patches Node's globals; here the sandbox is the defence.
    const bash = new Bash({
        fs,
        env,
        cwd: process.cwd(),
        commands,
        customCommands: [curl],
        executionLimits,
        defenseInDepth: false,
    });
    const result = await bash.exec(script, {rawScript: true});
    print(result);
    if (cwdFile)
        writeFileSync(cwdFile, currentDirectory());
    return result.exitCode;
}

function fail(message, code) {
    process.stderr.write(`bash: ${message}\n`);
    process.exit(code);
}

host.start = ([option, script]) => {
    startProcess();
    if (option !== '-c' || script === undefined)
        fail('usage: shell.wasm -c COMMAND', 2);
    run(script).then(process.exit, error => fail(error?.message ?? 'out of memory', 1));
    runEventLoop();
    fail('the command waits for something that cannot happen', 1);
};
