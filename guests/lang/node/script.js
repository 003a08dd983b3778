// Runs a snippet as `node script.js` would if the script were in the current directory.
'use strict';

const fs = require('fs');
const Module = require('module');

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
function runModule(path, source, place, transpiler) {
    const url = require('url').pathToFileURL(looksBeyondNode(source) ? `${place}.mjs` : path).href;
    if (looksBeyondNode(source))
        hookImports({url, source, transpiler});
    // Node exits with this code too if a top-level await never settles.
    const unsettled = () => process.exitCode ??= 13;
    const drained = () => process.on('exit', unsettled);
    process.once('beforeExit', drained);
    import(url).finally(() => process.off('beforeExit', drained).off('exit', unsettled));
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
    const path = process.argv[1], place = `${process.cwd()}/[snippet]`;
    const source = fs.readFileSync(path, 'utf8').replace(/^\ufeff/, '');
    if (!parsesAsScript(source))
        return runModule(path, source, place, transpiler);
    if (transpiler && /\bimport\s*\(/.test(source))
        hookImports({transpiler});
    const main = new Module('.');
    main.filename = `${place}.js`;
    main.path = process.cwd();
    main.paths = Module._nodeModulePaths(process.cwd());
    process.mainModule = main;
    main._compile(source, main.filename);
    main.loaded = true;
}

if (require.main === module)
    run();
else
    module.exports = run;
