// Hashes and random values, as Node's crypto module and the web's `crypto` offer them.
import {hmac} from '@noble/hashes/hmac.js';
import {md5, sha1} from '@noble/hashes/legacy.js';
import {sha224, sha256, sha384, sha512} from '@noble/hashes/sha2.js';

import {Buffer, bytesOf} from './buffer.js';

const HASHES = {
    md5,
    sha1,
    sha224,
    sha256,
    sha384,
    sha512
};

function hashNamed(name) {
    const hash = HASHES[name.toLowerCase().replace('-', '')];
    if (!hash)
        throw new Error(
            `Digest method not supported; use one of ${Object.keys(HASHES).join(', ')}`);
    return hash;
}

const digester = state => ({
    update(data, encoding) {
        state.update(bytesOf(data, encoding));
        return this;
    },
    digest(encoding) {
        const bytes = bytesOf(state.digest());
        return encoding ? bytes.toString(encoding) : bytes;
    },
});

export const createHash = name => digester(hashNamed(name).create());
export const createHmac = (name, key) => digester(hmac.create(hashNamed(name), bytesOf(key)));

export const subtle = {
    digest: async (algorithm, data) => hashNamed(algorithm.name ?? algorithm)(bytesOf(data)).buffer,
};

export function getRandomValues(array) {
    host.fillRandomly(array);
    return array;
}

export const randomBytes = size => getRandomValues(Buffer.alloc(size));

export function randomUUID() {
    const bytes = randomBytes(16);
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    return bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
