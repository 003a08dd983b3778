// Tells whether the tests that a batch appended have run to their end. Node exits with 0 also when
// they wait for a promise that nothing will settle.
'use strict';

const pending = new Set();
let file, stop;

function callers() {
    const usual = Error.prepareStackTrace;
    Error.prepareStackTrace = (_, sites) => sites;
    const sites = new Error().stack;
    Error.prepareStackTrace = usual;
    return sites.filter(site => site.getFileName() !== __filename);
}

// Such as that of `main()` or `f().then(check)`. One from deeper down may be meant to stay pending.
function isOfTopLevel() {
    const sites = callers();
    const maker = sites[0]?.getFunctionName() === 'then' ? sites[1] : sites[0];
    return maker?.getFileName() === file &&
           sites.filter(site => site.getFileName() === file).length <= 2;
}

globalThis.hutchTests = {
    begin() {
        const hooks = require('v8').promiseHooks;
        file = callers()[0].getFileName();
        stop = hooks.onInit(promise => isOfTopLevel() && pending.add(promise));
        hooks.onSettled(promise => pending.delete(promise));
    },
    // Node comes to that event only if nothing has called process.exit.
    end(mark) {
        stop();
        process.once('beforeExit',
                     () => setImmediate(() => pending.size || process.stderr.write(`\x1e${mark}`)));
    },
};
