// The whole of fs: the promise and callback forms are made from the synchronous calls.
import * as calls from './fs.js';
import {setImmediate} from './timers.js';

const {copyContent, ...sync} = calls;
const promises = {
    constants: sync.constants
};
export const fs = {
    ...sync,
    promises
};

// Async functions that end at once would let a polling loop starve the timers.
const later = action => new Promise(resolve => setImmediate(resolve)).then(action);

function settled(call, args) {
    try {
        return [null, call(...args)];
    } catch (error) {
        return [error];
    }
}

for (const [syncName, call] of Object.entries(sync)) {
    if (!syncName.endsWith('Sync') || syncName === 'existsSync')
        continue;
    const name = syncName.slice(0, -'Sync'.length);
    fs[name] = (...args) => {
        const callback = args.pop();
        setImmediate(callback, ...settled(call, args));
    };
    // The call is made at once, so that an error's stack shows the caller.
    promises[name] = (...args) => {
        const [error, result] = settled(call, args);
        return later(() => error ? Promise.reject(error) : result);
    };
}

const {open, close, read, write, fstat, fchmod, ftruncate} = promises;
for (const name of ['close', 'read', 'write', 'fstat', 'fchmod', 'ftruncate'])
    delete promises[name];

promises.open = async (...args) => {
    const fd = await open(...args);
    return {
        fd,
        close: () => close(fd),
        stat: () => fstat(fd),
        chmod: mode => fchmod(fd, mode),
        truncate: size => ftruncate(fd, size),
        read: async (buffer, ...rest) => ({bytesRead: await read(fd, buffer, ...rest), buffer}),
        write: async (buffer, ...rest) =>
            ({bytesWritten: await write(fd, buffer, ...rest), buffer}),
        readFile: options => promises.readFile(fd, options),
        writeFile: (...rest) => promises.writeFile(fd, ...rest),
        appendFile: (...rest) => promises.writeFile(fd, ...rest),
    };
};
