// Node's module hooks: they put the snippet in the current directory, and load TypeScript files.
'use strict';

const fs = require('fs');
const {fileURLToPath} = require('url');

let snippet;

exports.initialize = data => snippet = data;

// TypeScript leaves out a file's extension, or writes the one that it would have once compiled.
exports.resolve = async (specifier, context, next) => {
    if (specifier === snippet.url)
        return {url: specifier, shortCircuit: true};
    try {
        return await next(specifier, context);
    } catch (error) {
        if (!snippet.transpiler || !/^[./]/.test(specifier))
            throw error;
        const guesses = [
            specifier.replace(/\.(m?)js$/, '.$1ts'),
            ...['.ts', '.js', '/index.ts', '/index.js'].map(ending => specifier + ending),
        ];
        const found = guesses.find(
            guess =>
                fs.statSync(new URL(guess, context.parentURL), {throwIfNoEntry: false})?.isFile());
        if (!found)
            throw error;
        return next(found, context);
    }
};

exports.load = (url, context, next) => {
    if (url === snippet.url)
        return {format: 'module', source: snippet.source, shortCircuit: true};
    if (!snippet.transpiler || !/^file:.*\.m?ts$/.test(url))
        return next(url, context);
    const source = require(snippet.transpiler).transpile(fileURLToPath(url));
    return {format: 'module', source, shortCircuit: true};
};
