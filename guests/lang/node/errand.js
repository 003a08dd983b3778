// A resident's side of its channel to the runner; see src/jail/protocol.h and src/lang/steps.c.
'use strict';

const fs = require('fs');

const CHANNEL = 3;
const packet = Buffer.alloc(64 << 10);

// Blocks the event loop, which has no business running between calls.
exports.nextErrand = () => {
    const size = fs.readSync(CHANNEL, packet);
    if (!size)
        process.exit();
    const [source, , merged, count, ...rest] = packet.toString('utf8', 0, size - 1).split('\0');
    const variables = rest.slice(Number(count)).map(text => text.split(/=(.*)/s));
    return {source, merged, args: rest.slice(0, Number(count)), env: Object.fromEntries(variables)};
};

exports.answer = exitCode => {
    const numbers = [(exitCode & 0xff) << 8, process.resourceUsage().maxRSS * 1024, 0];
    fs.writeSync(CHANNEL, BigUint64Array.from(numbers, BigInt));
};
