// Bundles a program and its npm packages into the source of one function of `host`.
import {createRequire} from 'node:module';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';

import {justBashPlugin} from './just_bash.mjs';

export async function bundle(packages, entry) {
    const {build} = createRequire(join(packages, 'package.json'))('esbuild');
    const {outputFiles} = await build({
        entryPoints: [entry],
        nodePaths: [join(packages, 'node_modules')],
        bundle: true,
        write: false,
        format: 'iife',
        target: 'es2023',
        minifySyntax: true,
        legalComments: 'none',
        logLevel: 'error',
        // Packages get the real `process` even if a script has a global of that name.
        inject: [fileURLToPath(new URL('../node/process.js', import.meta.url))],
        // Its build for browsers expects the browser's own classes.
        alias: {'formdata-node': join(packages, 'node_modules/formdata-node/lib/form-data.js')},
        define: {global: 'globalThis'},
        banner: {js: '(function (host) { "use strict";'},
        footer: {js: '})'},
        plugins: [justBashPlugin],
    });
    return outputFiles[0].contents;
}
