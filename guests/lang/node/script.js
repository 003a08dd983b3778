// Runs a snippet as `node script.js` would if the script were in the current directory.
'use strict';

const fs = require('fs');
const Module = require('module');

const PLACE = `${process.cwd()}/[snippet]`;
const COMMONJS_AS_GLOBALS =
    'Object.assign(globalThis, {module, exports, require, __filename, __dirname});';
const MODULE_SYNTAX = /import statement|'export'|import\.meta|await|already been declared/;

// Only Node's own modules are found the same way from any folder.
function looksBeyondNode(source) {
    const specifiers = source.matchAll(/\b(?:from|import)\s*(?:["']([^"']*)|[(./])/g);
    return [...specifiers].some(([, name]) => !name || !Module.isBuiltin(name));
}

function hookImports(data) {
    const {pathToFileURL} = require('url');
    Module.register(pathToFileURL(`${__dirname}/hooks.js`), {data});
}

// The hooks cost a thread's start, so they are left out where they would change nothing.
function runModule(source, transpiler) {
    const needsHooks = looksBeyondNode(source);
    // A module tells that it is the main one by comparing this with its URL.
    if (needsHooks)
        process.argv[1] = `${PLACE}.mjs`;
    const url = require('url').pathToFileURL(process.argv[1]).href;
    if (needsHooks)
        hookImports({url, source, transpiler});
    // Node exits with this code too if a top-level await never settles.
    const unsettled = () => process.exitCode ??= 13;
    const drained = () => process.on('exit', unsettled);
    process.once('beforeExit', drained);
    import(url).finally(() => process.off('beforeExit', drained).off('exit', unsettled));
}

function runScript(source) {
    const main = new Module('.');
    main.filename = `${PLACE}.js`;
    main.path = process.cwd();
    main.paths = Module._nodeModulePaths(process.cwd());
    process.mainModule = main;
    main._compile(source, main.filename);
    main.loaded = true;
}

function parsesAsScript(source) {
    if (!/\b(?:import|export|await)\b/.test(source))
        return true;
    try {
        require('vm').compileFunction(source.replace(/^#!/, '//'));
        return true;
    } catch (error) {
        // A top-level await can give almost any message.
        return !MODULE_SYNTAX.test(error.message) && !/\bawait\b/.test(source);
    }
}

// `transpiler` names the module that loads TypeScript files, if the snippet may import them.
function run(transpiler) {
    process.argv.splice(1, 1);
    const source = fs.readFileSync(process.argv[1], 'utf8').replace(/^\ufeff/, '');
    if (source.includes('hutchTests.begin()'))
        require('./tests.js');
    if (!parsesAsScript(source)) {
        // Much TypeScript is written with imports, and yet to be compiled to CommonJS.
        if (transpiler && /\b(?:require|__dirname|__filename)\b/.test(source))
            runScript(COMMONJS_AS_GLOBALS);
        return runModule(source, transpiler);
    }
    if (transpiler && /\bimport\s*\(/.test(source))
        hookImports({transpiler});
    runScript(source);
}

module.exports = {
    COMMONJS_AS_GLOBALS,
    run,
    runScript
};
if (require.main === module)
    run();
