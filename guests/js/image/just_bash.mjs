// Fits just-bash's build for Node to the engine. That build has a chunk for each command.
import {readFileSync} from 'node:fs';
import {basename, dirname, join} from 'node:path';
import {fileURLToPath} from 'node:url';

const shim = name => fileURLToPath(new URL(`../${name}`, import.meta.url));

const MODULES = {
    'node:crypto': shim('node/crypto.js'),
    'node:zlib': shim('node/zlib.js'),
};
// Only features that the shell leaves out use these.
const UNUSED_MODULES =
    /^(node:.*|run|sql\.js|turndown|guarded-fetch|node-liblzma|@mongodb-js\/zstd)$/;
const UNUSED_CHUNKS = /\/(sqlite3|python3|js-exec|curl|html-to-markdown|tar)-\w+\.js$/;
const IN_JUST_BASH = /just-bash\/dist\/bundle\//;

// For a function that is too slow in an interpreter: it first tries a shortcut, and goes on as
// before if that returns undefined.
const shortcut =
    (minified, name) => [new RegExp(`function ${minified}\\([^)]*\\)\\{`, 'g'),
                         `$&{const quick = hooks.${
                             name}(...arguments); if (quick !== undefined) return quick;}`,
];

// Calls into shell/hooks.js. The minified names are those of the pinned version.
const EDITS = {
    'index.js': [
        shortcut('jf', 'decodeIfUtf8'),
        [/new Nr\(k,m\)(?=\.executeScript\(b\))/g, 'hooks.adoptInterpreter($&, b)'],
        [
            /return r\.execute\(t,n\)/g,
            'hooks.setInput(n.stdin); $&.then(result => hooks.withRealErrors(result, n.cwd))'
        ],
        [/\.mode&73/g, '.commandMode&73', 9],
        // It would run such a command in the foreground.
        [
            /(?<=this\.check\(w\.AMP\)&&)\(this\.advance\(\),s=!0\)/g,
            `this.error("the Wasm shell has no &; use the bash tool's background parameter")`
        ],
        // Descriptors hold bytes and variables hold text, but these places mix the two up.
        [/(?<=try\{let s=await e\.fs\.)readFile(?=\(r\);return n\?\{entry)/g, 'readFileBytes'],
        [/let A=await Ip\(e,g\.target\);/g, '$&A=Ut(A);'],
        [/c=Ut\(A\),u=-1/g, 'c=A,u=-1'],
        [/(?<=x=\{kind:"input",content:)`\$\{v\}\n`/g, 'Ut($&)'],
        [/(?<=ct\(e,A,\{kind:"input",content:)`\$\{v\}\n`/g, 'Ut($&)'],
        [/async function vo\(e,t,n,r,s\)\{/g, '$&if(s!=="binary")r=Ut(r),s="binary";'],
        [/v=S\.substring\(0,I\)(?=,P\(v\))/g, '$&,v=Qf(v)'],
        [/b===`\n`&&v\.endsWith/g, 'v=Qf(v),$&'],
        [/G\(e,l,i\+y,f\[y\]\)/g, 'G(e,l,i+y,Qf(f[y]))'],
        [
            /let b=l,v=c;(?=l="",c="",p\.kind)/g,
            '$&if(d==="binary"&&(p===m||m.kind==="live-stdout"))v=Ut(v);'
        ],
        // A redirection counts bytes as text, and the check of that count would end the script.
        [/(?<=let o=i==="bytes"\?n\.length:M\(n\);)/g, 's=Math.min(s,o);'],
        // The output of a nested shell is text already. Decoding it again would change "Ã©" to "é".
        [/t\.stdout=jf\(t\.stdout\),/g, ''],
        // The files of a process substitution are in memory, with conversions of their own.
        [/Ji=class extends gt\{/g, '$&async readFile(t){return Qf(await In(this,t))}'],
        [/(?<="write"\),super\.writeFile\(t,)n/g, 'hooks.encodeIfText(n,r)'],
        [/(?<="append"\),super\.appendFile\(t,)n/g, 'hooks.encodeIfText(n,r)'],
    ],
    'chunk-GN6CQ3J4.js': [
        shortcut('x', 'utf8Length'),
        shortcut('a', 'decodeBytes'),
        shortcut('l', 'utf8Bytes'),
        shortcut('g', 'byteString'),
    ],
    // grep's basic expressions lack GNU's \+ and \?.
    'chunk-DIRWTBKE.js':
        [[/if\(c==="\|"\)\{n\+="\|"/g, 'if(c==="+"||c==="?"){n+=c,e+=2,i=!1;continue}$&']],
    // sed takes the suffix of -i and makes no backup. One with * or / is now an unknown option.
    'chunk-W5J5ADJF.js': [
        [/if\(ie\(i\)\)return ne\(Re\);/g, '$&let suffix;'],
        [
            /f\.startsWith\("-i"\)\)r=!0/g,
            '/^(-i|--in-place=)[^*/]*$$/.test(f))r=!0,suffix=f.replace(/^(-i|--in-place=)/,"")'
        ],
        [
            /await t\("in-place output write"/g,
            'if(suffix)await e.fs.rm(f+suffix,{force:!0}),' +
                'await e.fs.writeFile(f+suffix,b,{mode:(await e.fs.stat(f)).mode});$&'
        ],
    ],
    // cp ignores -p.
    'chunk-H42OAUJL.js': [[/(?<=e\.fs\.cp\(o,r,\{recursive:d)/g, ',preserve:A']],
    // rm takes a link for its target, and with -f calls every failure a success.
    'chunk-N6W6FM4N.js': [
        [/s\.fs\.stat\(n\)/g, 's.fs.lstat(n)'],
        [/if\(!a\)\{let o/g, 'if(!a||n.code!=="ENOENT"&&n.code!=="ENOTDIR"){let o'],
    ],
    // chmod knows no umask, takes X for x, follows the links in a tree, and calls any failure
    // ENOENT.
    'chunk-T4INBNHX.js': [
        [/let m=u<<t/g, '$&&(r[1]?0o777:0o755)'],
        [/s\.includes\("X"\)/g, '$&&&a&0o40111'],
        [/(?<=p\(\w,)(g|o\.stat)\.mode/g, '$&|($1.isDirectory?0o40000:0)', 2],
        [/o\.depth===0/g, '$&||o.stat.isSymbolicLink'],
        [
            /cannot access ('\$\{t\}'): No such file or directory/g,
            'cannot change $1: $${hooks.reasonOf(h)??h}'
        ],
    ],
    'chunk-7GA3QWJJ.js': [shortcut('H1', 'compileRegex')],
};
const unedited = new Set(Object.keys(EDITS));

function edit(source, file) {
    unedited.delete(file);
    for (const [place, replacement, count = 1] of EDITS[file] ?? []) {
        if (source.match(place)?.length !== count)
            throw new Error(`${file} of just-bash no longer holds ${place} as often`);
        source = source.replace(place, replacement);
    }
    return source;
}

function adapt(source) {
    const imports = [`import * as hooks from ${JSON.stringify(shim('shell/hooks.js'))};`];
    // Every chunk is imported at once, so that it is ready in the image.
    const body = source.replace(/^import\{createRequire\}.*$/m, '')
                     .replace(/\bimport\(("\.\/[^"]+")\)/g, (call, name) => {
                         imports.push(`import * as chunk${imports.length} from ${name};`);
                         return `Promise.resolve(chunk${imports.length - 1})`;
                     });
    return imports.join('') + body;
}

export const justBashPlugin = {
    name: 'just-bash',
    setup(build) {
        const empty = {path: 'empty', namespace: 'empty'};
        build.onResolve({filter: /^just-bash$/}, () => ({
                                                     path: join(build.initialOptions.nodePaths[0],
                                                                'just-bash/dist/bundle/index.js'),
                                                 }));
        build.onResolve({filter: /./}, ({path, importer}) => {
            if (!IN_JUST_BASH.test(importer))
                return undefined;
            if (MODULES[path])
                return {path: MODULES[path]};
            return UNUSED_MODULES.test(path) || UNUSED_CHUNKS.test(path) ? empty : undefined;
        });
        build.onLoad({filter: /./, namespace: 'empty'}, () => ({contents: 'module.exports = {}'}));
        build.onLoad({filter: IN_JUST_BASH},
                     ({path}) => ({
                         contents: adapt(edit(readFileSync(path, 'utf8'), basename(path))),
                         resolveDir: dirname(path),
                     }));
        build.onEnd(() => {
            if (unedited.size && !unedited.has('index.js'))
                throw new Error(`just-bash no longer has ${[...unedited]}`);
        });
    },
};
