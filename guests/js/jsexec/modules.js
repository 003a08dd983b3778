// Loads CommonJS modules, ES modules and JSON.
import path from 'path-browserify';

import {codedError} from '../node/errors.js';

import {builtins, fileUrlOf, fileURLToPath} from './builtins.js';
import {readText, resolve} from './resolve.js';

// How generated source reaches the shims.
export const bridge = globalThis[Symbol.for('jsexec')] = {load};
export const BRIDGE = 'globalThis[Symbol.for("jsexec")]';

const MODULE_SYNTAX = /(^|[;}])\s*(import\s*[\w{*'"]|export\s*[\w{*])|\bimport\.meta\b/m;
const cache = {};
let mainModule;

// By the name that stack frames show.
export const sources = new Map();

export function readSource(file) {
    // A comment of the same length keeps the positions right inside a wrapper.
    const source = readText(file).replace(/^#!/, '//');
    sources.set(file, source);
    return source;
}

export const mayBeModule = (file, source) =>
    file.endsWith('.mjs') || (!file.endsWith('.cjs') && MODULE_SYNTAX.test(source));

export function compileModule(source, name) {
    // This QuickJS does not parse import attributes, and a file's ending says the same.
    const attributes = /(\bfrom\s*['"][^'"\n]+['"])\s*(?:with|assert)\s*\{[^}\n]*\}/g;
    if (source.includes('json'))
        source = source.replace(attributes, '$1');
    return host.compile(source, name, true);
}

function createRequire(from) {
    const file = String(from).startsWith('file:') ? fileURLToPath(from) : from;
    const find = request => resolve(request, file, true);
    return Object.assign(request => load(find(request)), {resolve: find, cache, main: mainModule});
}
builtins.module = {createRequire};

// Returns the variables that a CommonJS module sees. The first module is the main one.
export function newScope(file) {
    const module = {id: file, filename: file, exports: {}};
    mainModule ??= module;
    cache[file] = module;
    const require = createRequire(file);
    return {
        module,
        exports: module.exports,
        require,
        __filename: file,
        __dirname: path.dirname(file)
    };
}

// Returns null for an ES module.
function compileCommonJs(file, source) {
    if (file.endsWith('.mjs'))
        return null;
    try {
        return host.evaluate(`(function(module,exports,require,__filename,__dirname){${source}\n})`,
                             file);
    } catch (error) {
        if (mayBeModule(file, source))
            return null;
        throw error;
    }
}

function runCommonJs(file, body) {
    const scope = newScope(file);
    try {
        body.apply(scope.exports, Object.values(scope));
    } catch (error) {
        delete cache[file];
        throw error;
    }
    return scope.module.exports;
}

function parseJson(file) {
    try {
        return JSON.parse(readText(file));
    } catch (error) {
        throw error instanceof SyntaxError ? new SyntaxError(`${file}: ${error.message}`) : error;
    }
}

function load(name) {
    if (name.startsWith('node:'))
        return builtins[name.slice('node:'.length)];
    if (name.endsWith('.json'))
        cache[name] ??= {exports: parseJson(name)};
    if (cache[name])
        return cache[name].exports;
    const body = compileCommonJs(name, readSource(name));
    if (!body)
        throw codedError('ERR_REQUIRE_ESM', `${name} is an ES module; load it with import`);
    return runCommonJs(name, body);
}

// An ES module that offers what `require` gives.
function facadeOf(name) {
    const value = load(name);
    const keys = name.endsWith('.json') || Object(value) !== value ? [] : Object.keys(value);
    const names = keys.filter(key => /^[a-z_$][\w$]*$/i.test(key) && key !== 'default');
    return `const all = ${BRIDGE}.load(${JSON.stringify(name)}); export default all;
            const {${names.map(key => `${key}: _${key}`)}} = all ?? {};
            export {${names.map(key => `_${key} as ${key}`)}};`;
}

host.resolveModule = (request, importer) => resolve(request, path.resolve(importer), false);

host.loadModule = name => {
    if (!name.startsWith('node:') && !name.endsWith('.json') && !cache[name]) {
        const source = readSource(name), body = compileCommonJs(name, source);
        if (!body)
            return compileModule(source, name);
        runCommonJs(name, body);
    }
    return host.compile(facadeOf(name), name, true);
};

host.describeModule = (meta, name) => {
    const filename = path.resolve(name);
    Object.assign(meta, {url: fileUrlOf(filename), filename, dirname: path.dirname(filename)});
};
