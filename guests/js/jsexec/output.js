// Collects what a script writes to either stream, and keeps its head and tail.
import {Buffer} from '../node/buffer.js';
import {unfinishedUtf8} from '../node/encoding.js';
import {writeAll} from '../node/process.js';

const KEPT_AT_EACH_END = 15000;

const write = host.write;
const head = [];
let tail = [], tailSize = 0, total = 0;

function collect(bytes) {
    const room = Math.max(KEPT_AT_EACH_END - total, 0);
    total += bytes.length;
    if (room) {
        const part = new Uint8Array(bytes.length > room ? bytes.subarray(0, room) : bytes);
        head.push(part);
        // If the host kills this tool, stderr is all that the model gets to see.
        write(2, part);
    }
    if (bytes.length <= room)
        return;
    tail.push(new Uint8Array(bytes.subarray(Math.max(room, bytes.length - KEPT_AT_EACH_END))));
    tailSize += tail.at(-1).length;
    if (tailSize > 4 * KEPT_AT_EACH_END) {
        tail = [Buffer.concat(tail).subarray(-KEPT_AT_EACH_END)];
        tailSize = KEPT_AT_EACH_END;
    }
}

host.write = (fd, bytes, position) => {
    if (fd !== 1 && fd !== 2)
        return write(fd, bytes, position);
    collect(bytes);
    return bytes.length;
};

export const hasOutput = () => total > 0;

function shortened() {
    const start = Buffer.concat(head), end = Buffer.concat(tail).subarray(-KEPT_AT_EACH_END);
    const first = start.subarray(0, start.length - unfinishedUtf8(start));
    const last = end.subarray(Math.max(end.findIndex(byte => (byte & 0xc0) !== 0x80), 0));
    const missing = total - first.length - last.length;
    return `${first}\n[${missing} bytes left out; write long output to a file]\n${last}`;
}

// Sends the tool's reply and ends the program.
export function reply(exitCode) {
    const truncated = total > 2 * KEPT_AT_EACH_END;
    let content = truncated ? shortened() : Buffer.concat([...head, ...tail]).toString();
    const metadata = {exit_code: exitCode, output_bytes: total, truncated};
    if (!content)
        content = exitCode ? `(exit code ${exitCode})` : '(no output)';
    host.write = write;
    // The engine decodes the bytes of a surrogate as one, which JSON parsers may refuse.
    const answer = {content: content.toWellFormed(), is_error: exitCode !== 0, metadata};
    writeAll(1, Buffer.from(JSON.stringify(answer)));
    host.exit(0);
}
