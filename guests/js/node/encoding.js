// The web's text encoding functions.
import {Buffer, bytesOf} from './buffer.js';
import {codedError} from './errors.js';

const ENCODINGS = {
    'utf-8': 'utf-8',
    'utf8': 'utf-8',
    'utf-16le': 'utf-16le',
    'utf-16': 'utf-16le',
    'latin1': 'latin1',
    'iso-8859-1': 'latin1',
    'ascii': 'latin1',
};

export class TextEncoder {
    get encoding() {
        return 'utf-8';
    }

    encode(text = '') {
        return new Uint8Array(host.encodeUtf8(text));
    }
}

// How many bytes at the end belong to a character that is not complete.
export function unfinishedUtf8(bytes) {
    for (let back = 1; back <= Math.min(3, bytes.length); back++) {
        const leadingOnes = Math.clz32(~bytes[bytes.length - back] << 24);
        if (leadingOnes !== 1)
            return leadingOnes > back ? back : 0;
    }
    return 0;
}

export class TextDecoder {
    #held = null;

    constructor(label = 'utf-8', {fatal = false, ignoreBOM = false} = {}) {
        Object.assign(this, {encoding: ENCODINGS[label.toLowerCase()], fatal, ignoreBOM});
        if (!this.encoding)
            throw codedError('ERR_ENCODING_NOT_SUPPORTED',
                             `The "${label}" encoding is not supported`, RangeError);
    }

    decode(input = '', {stream = false} = {}) {
        const isStart = !this.#held, isUtf8 = this.encoding === 'utf-8';
        let bytes = isStart ? bytesOf(input) : Buffer.concat([this.#held, bytesOf(input)]);
        this.#held = null;
        if (stream) {
            const width = this.encoding === 'utf-16le' ? 2 : 1;
            const end = bytes.length - (isUtf8 ? unfinishedUtf8(bytes) : bytes.length % width);
            this.#held = Buffer.from(bytes.subarray(end));
            bytes = bytes.subarray(0, end);
        }
        if (this.fatal && isUtf8 && !host.isUtf8(bytes))
            throw codedError('ERR_ENCODING_INVALID_ENCODED_DATA',
                             'The encoded data was not valid for encoding utf-8', TypeError);
        const text = bytes.toString(this.encoding);
        return isStart && !this.ignoreBOM && text[0] === '\ufeff' ? text.slice(1) : text;
    }
}

const invalidCharacter = () =>
    Object.assign(new Error('Invalid character'), {name: 'InvalidCharacterError'});

export function btoa(text) {
    const bytes = host.encodeLatin1(text);
    if (!bytes)
        throw invalidCharacter();
    return Buffer.from(bytes).toString('base64');
}

export function atob(text) {
    if (/[^A-Za-z0-9+/=\s]/.test(text))
        throw invalidCharacter();
    return Buffer.from(String(text), 'base64').toString('latin1');
}
