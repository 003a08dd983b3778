// Runs snippets one after another in one scope, as a browser's console does. Only the inspector
// lets a later snippet declare a name again, and lets one await at the top level.
'use strict';

const fs = require('fs');
const {Session} = require('inspector');
const {inspect} = require('util');
const vm = require('vm');
const {answer, nextErrand} = require('./errand.js');
const {COMMONJS_AS_GLOBALS, runScript} = require('./script.js');

const INTERRUPTED = 130;
const {setImmediate, Promise} = globalThis;
const session = new Session();
let cells = 0, stdin, interrupt = () => {};

function furnishGlobals() {
    runScript(`${COMMONJS_AS_GLOBALS}
        Object.defineProperty(globalThis, '__import', {value: (name, how) => import(name, how)})`);
    Object.defineProperty(process, 'stdin', {
        get: () => stdin ??=
            fs.createReadStream(null, {fd: 0, fs: {read: fs.read, close: (_, done) => done()}}),
    });
}

function post(method, parameters) {
    return new Promise((resolve, reject) =>
                           session.post(method, parameters,
                                        (error, reply) => error ? reject(error) : resolve(reply)));
}

// The inspector describes a value; this fetches the value itself. The array keeps a promise whole.
function fetchValue({objectId, unserializableValue, value}) {
    session.post('Runtime.callFunctionOn', {
        objectId: inboxId,
        functionDeclaration: 'function(value) { this.push(value) }',
        arguments: [{objectId, unserializableValue, value}],
    });
    return inbox.splice(0);
}

// A cell in braces is an object if it can be one, and otherwise a block.
function preferObject(source) {
    try {
        return /^\s*\{.*\}\s*$/s.test(source) && new vm.Script(`(${source})`) ? `(${source})`
                                                                              : source;
    } catch {
        return source;
    }
}

async function evaluate(cell) {
    const source = preferObject(cell);
    const code = /\b(?:import|export)\b/.test(source) ? require('./imports.js')(source) : source;
    const parameters = {
        expression: `${code}\n//# sourceURL=cell-${++cells}`,
        replMode: true,
        objectGroup: 'cell',
    };
    // Only so can a signal stop code that never yields.
    const start = () => post('Runtime.evaluate', parameters);
    const reply = await vm.runInNewContext('start()', {start}, {breakOnSigint: true});
    const [value] = fetchValue(reply.exceptionDetails?.exception ?? reply.result);
    session.post('Runtime.releaseObjectGroup', {objectGroup: 'cell'});
    if (reply.exceptionDetails)
        throw value;
    const settled = await value;
    if (settled !== undefined)
        console.log(inspect(settled));
}

function complain(error) {
    const interrupted = error?.code === 'ERR_SCRIPT_EXECUTION_INTERRUPTED';
    const lines = inspect(error).split('\n');
    const own = line => /^ +at /.test(line) &&
                        (line.includes(__dirname) ||
                         /node:(vm|inspector)|evalmachine|start\(\)| new Promise /.test(line));
    console.error(interrupted ? 'Interrupted'
                              : `Uncaught ${lines.filter(line => !own(line)).join('\n')}`);
    process.exitCode = interrupted ? INTERRUPTED : 1;
}

const turnOfLoop = () => new Promise(resolve => setImmediate(resolve));

async function serveOne() {
    const errand = nextErrand();
    const outerEnv = Object.keys(errand.env).map(name => [name, process.env[name]]);
    Object.assign(process.env, errand.env);
    process.argv.splice(1, Infinity, errand.source, ...errand.args);
    process.exitCode = 0;
    if (errand.merged)
        process.stderr.write = (...all) => process.stdout.write(...all);
    const interruption = new Promise((_, reject) => interrupt = reject);
    await Promise.race([evaluate(fs.readFileSync(errand.source, 'utf8')), interruption])
        .catch(complain);
    await turnOfLoop();
    delete process.stderr.write;
    stdin?.destroy();
    stdin = undefined;
    for (const [name, value] of outerEnv) {
        if (value === undefined)
            delete process.env[name];
        else
            process.env[name] = value;
    }
    answer(Number(process.exitCode));
}

const inbox = globalThis.__inbox = [];
let inboxId;
session.connect();
session.post('Runtime.evaluate', {expression: '__inbox'},
             (_, reply) => inboxId = reply.result.objectId);
delete globalThis.__inbox;
furnishGlobals();
// All that a call printed must be in the pipes when it answers.
for (const stream of [process.stdout, process.stderr])
    stream._handle.setBlocking(true);
process.on('uncaughtException', complain);
process.on('SIGINT', () => interrupt({code: 'ERR_SCRIPT_EXECUTION_INTERRUPTED'}));
// A snippet that awaits what never comes is interrupted like any other, and does not end Node.
setInterval(() => {}, 2 ** 30);
(async () => {
    for (;;)
        await serveOne();
})();
