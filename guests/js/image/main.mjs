// Makes a WASI command of a JavaScript program: main.mjs PACKAGES ENGINE.wasm ENTRY.js OUTPUT.wasm
import {readFileSync, writeFileSync} from 'node:fs';

import {bundle} from './bundle.mjs';
import {withMemory} from './module.mjs';

const [packages, enginePath, entry, output] = process.argv.slice(2);
const engine = readFileSync(enginePath);
const compiled = new WebAssembly.Module(engine);

// The instance sees a clock that stands still, so that builds repeat, and can only complain.
function instantiate() {
    const view = () => new DataView(exports.memory.buffer);
    const wasi = {
        clock_time_get: (clock, precision, out) => view().setBigUint64(out, 0n),
        fd_write(fd, vectors, count, out) {
            let total = 0;
            for (let at = vectors; at < vectors + 8 * count; at += 8) {
                const [start, size] = new Uint32Array(exports.memory.buffer, at, 2);
                process.stderr.write(Buffer.from(exports.memory.buffer, start, size).toString());
                total += size;
            }
            view().setUint32(out, total, true);
        },
    };
    for (const {name} of WebAssembly.Module.imports(compiled))
        wasi[name] ??= () => { throw new Error(`${entry} called ${name} while it was loading`); };
    const {exports} =
        new WebAssembly.Instance(compiled, {wasi_snapshot_preview1: wasi, hutch: wasi});
    const put = bytes => {
        const address = exports.image_allocate(bytes.length);
        new Uint8Array(exports.memory.buffer).set(bytes, address);
        return address;
    };
    return {...exports, view, put};
}

const compiler = instantiate();
const sizeAddress = compiler.image_allocate(4);
const address = compiler.image_compile(compiler.put(await bundle(packages, entry)), sizeAddress);
const size = compiler.view().getUint32(sizeAddress, true);

const program = instantiate();
program.image_load(program.put(new Uint8Array(compiler.memory.buffer, address, size)), size);
writeFileSync(output, withMemory(engine, new Uint8Array(program.memory.buffer)));
