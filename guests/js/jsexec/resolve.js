// Finds what `require` or `import` names: a built-in module, a file, or a package in node_modules.
import path from 'path-browserify';
import {exports as exportsOf} from 'resolve.exports';

import {codedError} from '../node/errors.js';
import {existsSync, readFileSync, realpathSync, statSync} from '../node/fs.js';

import {builtins, fileURLToPath} from './builtins.js';

const ENDINGS = ['', '.js', '.json', '.mjs', '.cjs'];

export const readText = file => readFileSync(file, 'utf8').replace(/^\ufeff/, '');

function manifestIn(folder) {
    const file = `${folder}/package.json`;
    return existsSync(file) ? JSON.parse(readText(file)) : {};
}

const asFile = stem => ENDINGS.map(ending => stem + ending).find(file => statSync(file, {
                                                                             throwIfNoEntry: false
                                                                         })?.isFile());

function asFileOrFolder(stem) {
    const file = asFile(stem);
    if (file)
        return file;
    const main = path.join(stem, manifestIn(stem).main ?? 'index');
    return asFile(main) ?? asFile(`${main}/index`);
}

function asPackage(request, start, isRequire) {
    const name = request.split('/', request[0] === '@' ? 2 : 1).join('/');
    for (let folder = start;; folder = path.dirname(folder)) {
        const root = path.join(folder, 'node_modules', name), rest = request.slice(name.length);
        const [target] = exportsOf(manifestIn(root), `.${rest}`, {require: isRequire}) ?? [rest];
        const file = asFileOrFolder(path.join(root, target));
        if (file || folder === '/')
            return file;
    }
}

// Returns "node:NAME" or a real path. `importer` is an absolute path.
export function resolve(request, importer, isRequire) {
    const bare = request.replace(/^node:/, '');
    if (bare in builtins)
        return `node:${bare}`;
    if (request.startsWith('file:'))
        request = fileURLToPath(request);
    const isPath = /^(\/|\.\.?(\/|$))/.test(request), folder = path.dirname(importer);
    const file = isPath ? asFileOrFolder(path.resolve(folder, request))
                        : asPackage(request, folder, isRequire);
    if (file)
        return realpathSync(file);
    const hint = isPath ? ` from ${folder}` : `. Built in are: ${Object.keys(builtins).join(', ')}`;
    throw codedError(isRequire ? 'MODULE_NOT_FOUND' : 'ERR_MODULE_NOT_FOUND',
                     `Cannot find module '${request}'${hint}`);
}
