// Rewrites a Wasm module so that it starts with a given memory.
const PAGE = 65536;
const [MEMORY, DATA, DATA_COUNT] = [5, 11, 12];
const [I32_CONST, END] = [0x41, 0x0b];
// The stack comes first in memory, and holds nothing between calls. CMakeLists.txt sets its size.
const STACK_SIZE = 1 << 20;

// Five bytes of LEB128, which read the same signed and unsigned below 2 ** 31.
const number = value => [0, 7, 14, 21, 28].map(bits => value >> bits & 127 | (bits < 28) << 7);

function* sections(module) {
    for (let at = 8; at < module.length;) {
        const id = module[at++];
        let size = 0;
        for (let bits = 0, more = true; more; bits += 7) {
            size |= (module[at] & 127) << bits;
            more = module[at++] > 127;
        }
        yield [id, module.subarray(at, at += size)];
    }
}

// The stack pointer is the engine's only mutable global, so memory is all of its state.
export function withMemory(module, memory) {
    const image = memory.subarray(STACK_SIZE, memory.findLastIndex(byte => byte) + 1);
    // One segment, which Wasmtime maps into each instance without copying it.
    const segment = [0, I32_CONST, ...number(STACK_SIZE), END, ...number(image.length)];
    const replaced = {
        [MEMORY]: Buffer.from([1, 0, ...number(memory.length / PAGE)]),
        [DATA_COUNT]: Buffer.from([1]),
        [DATA]: Buffer.concat([Buffer.from([1, ...segment]), image]),
    };
    const parts = [module.subarray(0, 8)];
    for (const [id, original] of sections(module)) {
        const body = replaced[id] ?? original;
        parts.push(Buffer.from([id, ...number(body.length)]), body);
    }
    return Buffer.concat(parts);
}
