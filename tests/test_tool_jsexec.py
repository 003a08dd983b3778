"""The jsexec tool. Where Node has the same feature, Node says what is right."""

import shutil

import pytest
from harness import SECRET, write

NODE = shutil.which("node")

LIKE_NODE = {
    "values are inspected": r"""
        class Point { x = 1; #hidden = 2; get y() { return 2 } }
        const loop = {name: 'loop'}; loop.self = loop;
        console.log('text', 1, -0, 2n ** 70n, null, undefined, Symbol('s'), [1, , 'a'], loop);
        console.log(new Point, Point, function f() {}, new Map([[1, {a: {b: {c: 1}}}]]));
        console.log(new Set('ab'), new Date(0), /a/gi, new Uint8Array(2), Buffer.from('hi'));
        console.log(Promise.resolve(4), new Promise(() => {}), Object.create(null));
        console.log(Array.from({length: 120}, (_, i) => i), {long: 'x'.repeat(80), b: [{}]});
        const keys = new Map([[1, 2]]).keys(); console.log(keys, new URLSearchParams('a=1'));
        console.log(...keys);
        console.log('%s is %d%% %o', 'it', 42, [1], 'more');
        console.group('group'); console.log('a\nb'); console.groupEnd(); console.count();
        console.table([{a: 1, b: 'x'}, {a: 22}]);""",
    "the language is modern": r"""
        const a = {b: null}; a.b ??= 3;
        console.log(a?.c?.d, [3, 1, 2].toSorted().at(-1), 'a-b'.replaceAll('-', '+'), 0.1 + 0.2);
        console.log(/(?<year>\d{4})/u.exec('in 2024').groups.year, 'é'.normalize('NFD').length);
        console.log(structuredClone({d: new Date(0), m: new Map([[1, [2]]])}));
        console.log((1234567.891).toLocaleString(), (5).toLocaleString('en-US',
            {minimumFractionDigits: 2}));
        console.log(['b', 'A', 'é', 'a', 'Z'].sort((x, y) => x.localeCompare(y)));
        console.log(['a10', 'a9'].sort((x, y) => x.localeCompare(y, 'en', {numeric: true})));
        const letters = async function* () { yield "a" };
        (async () => { for await (const x of letters()) console.log(x) })()""",
    "callbacks run in order": """
        setTimeout(() => console.log('late'), 60);
        setTimeout((a, b) => console.log('early', a, b), 1, 'x', 'y');
        clearTimeout(setTimeout(() => console.log('never'), 1));
        setTimeout(() => console.log('never'), 1e6).unref();
        Promise.resolve().then(() => console.log('job'));
        process.nextTick(() => console.log('tick'));
        process.on('exit', code => console.log('exit', code, n));
        let n = 0; const timer = setInterval(() => ++n == 3 && clearInterval(timer), 1);
        console.log('first');""",
    "text is encoded": r"""
        console.log(new TextEncoder().encode('é😀\ud800'), btoa('\xff'), atob('aGk='));
        const decoder = new TextDecoder, bytes = Buffer.from('a😀');
        console.log([decoder.decode(bytes.subarray(0, 3), {stream: true}),
            decoder.decode(bytes.subarray(3))]);
        try { new TextDecoder('utf-8', {fatal: true}).decode(Uint8Array.of(255)) }
        catch (error) { console.log(error.code) }
        for (const name of ['hex', 'base64', 'base64url', 'latin1', 'utf16le'])
            console.log(Buffer.from(Buffer.from('ÿ?>é!!').toString(name), name).toString());
        process.stdout.write(Buffer.from([97, 255, 98]).toString());""",
    "files are read and changed": """
        const fs = require('node:fs');
        fs.mkdirSync('d/e', {recursive: true}); fs.writeFileSync('d/a', 'é1');
        fs.appendFileSync('d/a', '2');
        fs.copyFileSync('d/a', 'd/e/b'); fs.renameSync('d/e/b', 'd/e/c');
        fs.symlinkSync('e/c', 'd/l');
        fs.cpSync('d/e', 'd/f', {recursive: true}); fs.utimesSync('d/a', 5, new Date(7000));
        console.log(fs.readdirSync('d', {recursive: true}).sort(), fs.readFileSync('d/l', 'utf8'));
        console.log(fs.readdirSync('d', {withFileTypes: true}).map(e => [e.name, e.isDirectory()]));
        console.log(fs.statSync('d/a').mtime, fs.statSync('d/l').size,
            fs.lstatSync('d/l').isSymbolicLink());
        console.log(fs.realpathSync('d/l'), fs.readlinkSync('d/l'), fs.existsSync('none'),
            process.cwd());
        const fd = fs.openSync('d/a', 'r+'), part = Buffer.alloc(2);
        console.log(fs.writeSync(fd, 'x', 3), fs.readSync(fd, part, 0, 2, 2), part);
        fs.closeSync(fd);
        fs.readFile('d/a', 'utf8', async (error, text) => {
            const file = await fs.promises.open('d/a');
            console.log(error, text, await file.readFile()); await file.close();
            await require('fs/promises').rm('d', {recursive: true});
            console.log(fs.readdirSync('.'));
        });""",
    "file errors have codes": """
        const fs = require('fs'); fs.mkdirSync('d'); fs.writeFileSync('d/a', '');
        for (const act of [() => fs.readFileSync('none'), () => fs.readFileSync('d'),
            () => fs.mkdirSync('d'),
                           () => fs.rmdirSync('d'), () => fs.readdirSync('d/a'),
                               () => fs.statSync(''),
                           () => fs.renameSync('x', 'y'), () => fs.writeFileSync('d/a', '',
                               {flag: 'wx'})])
            try { act() } catch (e) { console.log(e.code, e.errno, e.syscall, e.path, e.message) }
        fs.promises.access('none').catch(e => console.log(e.code));
        fs.rmSync('d', {recursive: true});""",
    "other modules are there": """
        const path = require('path'), util = require('util'), assert = require('assert');
        console.log(path.resolve('a/../b'), path.relative('/a/b', '/a/c'),
            path.parse('/a/b.tar.gz').ext);
        console.log(require('crypto').createHash('sha256').update('a').digest('hex'),
            crypto.randomUUID().length);
        const zlib = require('zlib'); console.log(zlib.gunzipSync(zlib.gzipSync('zip')).toString());
        const url = new URL('../c?q=a b', 'https://a.test/a/b/');
        console.log(url.href, url.searchParams.get('q'));
        try { assert.deepStrictEqual({a: 1}, {a: 2}) } catch (error) { console.log(error.code) }
        try { require('none') } catch (error) { console.log(error.code) }
        new (require('events'))().on('x', console.log).emit('x', util.inspect('a'),
            util.types.isDate(1));
        util.promisify(require('fs').stat)('.').then(stats => console.log(stats.isDirectory()));""",
}


def run(hutch, code=None, **parameters):
    reply = hutch.tool("jsexec", **parameters | ({"code": code} if code else {}))
    assert not reply["is_error"], reply
    return reply["content"]


def fail(hutch, code=None, **parameters):
    reply = hutch.tool("jsexec", **parameters | ({"code": code} if code else {}))
    assert reply["is_error"], reply
    return reply["content"]


@pytest.mark.once
@pytest.mark.parametrize("name", LIKE_NODE)
def test_prints_what_node_prints(hutch, name):
    expected = hutch.host(NODE, "-e", LIKE_NODE[name]).stdout
    assert run(hutch, LIKE_NODE[name]) == expected


@pytest.mark.once
def test_loads_modules_of_every_kind(hutch):
    files = {
        "lib/common.js": "exports.twice = x => 2 * x; exports.data = require('./data').n",
        "lib/data.json": '\ufeff{"n": 7}',
        "lib/cycle.mjs": "import {name} from '../main.mjs'; export default () => name",
        "node_modules/old/package.json": '{"main": "lib"}',
        "node_modules/old/lib/index.js": "module.exports = 'old'",
        "node_modules/@a/new/package.json": '{"exports": {"import": "./new.mjs"}}',
        "node_modules/@a/new/new.mjs": "export const fresh = await 'new'",
        "main.mjs": """#!/usr/bin/env node
            import fs, {existsSync} from 'fs'; import {readFile} from 'node:fs/promises';
            import {createRequire} from 'node:module';
            import {twice, data} from './lib/common.js'; import cycle from './lib/cycle.mjs';
            import json from './lib/data.json' with {type: 'json'};
            import old from 'old';
            export const name = 'main';
            const {fresh} = await import('@a/new'), here = new URL('main.mjs', import.meta.url);
            console.log(twice(data), json, cycle(), old, fresh, fs.existsSync === existsSync);
            console.log((await readFile(here)).length > 0, createRequire(import.meta.url)('old'));
            console.log(process.argv.slice(2))""",
    }
    for name, content in files.items():
        write(hutch.work / name, content)
    expected = "14 { n: 7 } main old new true\ntrue old\n[ 'a', '1' ]\n"
    assert run(hutch, file_path="main.mjs", args=["a", 1]) == expected


@pytest.mark.once
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("6 * 7", "42\n"),
        ("console.log('printed'); 42", "printed\n"),
        ("const a = await Promise.resolve(1); return {a}", "{ a: 1 }\n"),
        ("let a = 1", "(no output)"),
        ("function main(a, b) { return a + b } // main()", "5\n"),
        ("const main = async n => n ? n + await main(n - 1) : 0", "3\n"),
        ("import path from 'path'; export function main() { console.log(path.sep) }", "/\n"),
        ("function main() { console.log('once') } main()", "once\n"),
        ("function main() { console.log('once') } setTimeout(main, 1)", "once\n"),
        ("function main() { console.log('once') } if (require.main === module) main()", "once\n"),
        ("class A { main() {} } function main(a) { return a }", "2\n"),
        ("const o = {main() {}}; o.main(); const main = async a => a", "2\n"),
        ("function unused() { main() } function main(a) { return a }", "2\n"),
        ("async function main() { console.log('once') } setTimeout(() => main(), 1)", "once\n"),
        ("function process() {} console.log(require('path').resolve('/a'))", "/a\n"),
        ("console.log('before'); process.exit(); console.log('after')", "before\n"),
    ],
)
def test_finds_the_result(hutch, code, expected):
    assert run(hutch, code, args=[2, 3]) == expected


@pytest.mark.once
def test_modes_are_those_that_node_gives(hutch):
    code = """(async () => {
        const fs = require('fs'), root = fs.mkdtempSync('new'), at = name => `${root}/${name}`;
        fs.writeFileSync(at('a'), 'x', {mode: 0o600});
        fs.writeFileSync(at('a'), 'y', {mode: 0o666});
        await fs.promises.appendFile(at('b'), 'x', {mode: '640'});
        fs.writeSync(fs.openSync(at('c'), 'w', 0o400), 'x');
        fs.mkdirSync(at('d/e'), {recursive: true, mode: 0o700});
        fs.writeFileSync(at('f'), 'x');
        fs.copyFileSync(at('a'), at('f'));
        fs.cpSync(at('d'), at('g'), {recursive: true});
        await (await fs.promises.open(at('h'), 'w')).chmod(0o751);
        fs.writeFileSync(at('i'), 'x');
        fs.chmodSync(at('i'), 0o775);
        for (const name of ['', 'a', 'b', 'c', 'd', 'd/e', 'f', 'g', 'h', 'i'])
            console.log(name, fs.statSync(at(name)).mode.toString(8));
    })(); undefined"""
    assert run(hutch, code) == hutch.host(NODE, "-e", code).stdout
    assert len({(root / "a").stat().st_mode for root in hutch.work.iterdir()}) == 1


@pytest.mark.once
@pytest.mark.parametrize(
    ("code", "parts"),
    [
        (
            "console.log('kept')\nfunction f() {\n  null.x\n}\nf()",
            ["kept", "TypeError", "[eval]:3"],
        ),
        ("let a\nlet b = = 1", ["SyntaxError", "[eval]:2", "let b = = 1"]),
        ("function main() {", ["SyntaxError", "[eval]:1"]),
        ("import 'fs'\nawait 1\nthrow new Error('late')", ["Error: late", "[eval]:3"]),
        ("\nrequire('fs').promises.readFile('none')", ["code: 'ENOENT'", "[eval]:2"]),
        ("setTimeout(() => { throw 'thrown' })", ["Uncaught 'thrown'"]),
        ("import 'child_process'", ["ERR_MODULE_NOT_FOUND", "fs/promises"]),
        ("await new Promise(() => {})", ["nothing is left to settle"]),
        ("process.exitCode = 3", ["exit code 3"]),
        (None, ["`code` or `file_path`"]),
    ],
)
def test_explains_a_failure(hutch, code, parts):
    content = fail(hutch, code)
    assert all(part in content for part in parts), content


@pytest.mark.once
def test_a_rejection_that_is_handled_later_in_its_turn_is_no_error(hutch):
    code = "const p = Promise.reject(1); await null; await p.catch(() => 'handled')"
    assert run(hutch, code) == "handled\n"


@pytest.mark.once
def test_deep_recursion_can_be_caught(hutch):
    code = """
        const ways = [
            function f() { f() }, function f() { [1].map(f) }, function f() { new f },
            function f() { ({get a() { f() }}).a }, function f() { 'a'.replace(/a/, f) },
            function f() { [1, 2].sort(f) }, () => [...(function* g() { yield* g() })()],
        ];
        const overflows = way => { try { way() } catch (e) { return e instanceof RangeError } };
        const depth = n => n && 1 + depth(n - 1);
        console.log(ways.every(overflows), depth(1000))"""
    assert run(hutch, code) == "true 1000\n"


@pytest.mark.once
def test_deep_data_fails_cleanly(hutch):
    content = fail(hutch, "console.log('before'); JSON.parse('['.repeat(1e5))")
    assert "before" in content and "stack" in content


@pytest.mark.once
def test_long_output_keeps_its_ends(hutch):
    reply = hutch.tool("jsexec", code="for (let i = 0; i < 2e4; i++) console.log('😀é' + i)")
    content = reply["content"]
    assert content.startswith("😀é0\n") and content.endswith("😀é19999\n")
    assert "bytes left out" in content and "\ufffd" not in content
    assert len(content.encode()) < 31000 and reply["metadata"]["truncated"]


@pytest.mark.once
def test_no_two_calls_share_random_numbers(hutch):
    code = "`${Math.random()} ${crypto.randomUUID()}`"
    assert not set(run(hutch, code).split()) & set(run(hutch, code).split())


@pytest.mark.once
def test_output_survives_a_timeout(hutch):
    assert "so far" in fail(hutch, "console.log('so far'); for (;;);", flags=["--timeout", "1s"])


@pytest.mark.once
def test_memory_is_limited_and_cycles_are_collected(hutch):
    flags = ["--max-memory", "200M"]
    code = "const kept = []; for (let i = 0; i < 400; i++) { const a = [new ArrayBuffer(1e6)]; %s }"
    assert "memory" in fail(hutch, code % "kept.push(a)", flags=flags)
    assert run(hutch, code % "a.push(a)", flags=flags) == "2\n"


def test_files_outside_need_a_grant(hutch):
    read = f"require('fs').readFileSync('{hutch.secret}', 'utf8')"
    change = f"require('fs').writeFileSync('{hutch.secret}', 'changed')"
    assert SECRET not in fail(hutch, read)
    assert SECRET in run(hutch, read, flags=["--allow-read", hutch.outside])
    fail(hutch, change, flags=["--allow-read", hutch.outside])
    assert hutch.secret.read_text() == SECRET
    run(hutch, change, flags=["--allow-read-write", hutch.outside])
    assert hutch.secret.read_text() == "changed"
