// Runs a snippet that has been transpiled, and lets it import TypeScript files.
'use strict';

const transpiler = `${__dirname}/transpile.js`;

process.setSourceMapsEnabled(true);
for (const extension of ['.ts', '.cts'])
    require.extensions[extension] = (file, path) =>
        file._compile(require(transpiler).transpile(path), path);
require('../node/script.js').run(transpiler);
