// npm's Buffer, with the common encodings done in C, and with base64url.
import {Buffer} from 'buffer';

const {from, byteLength, isEncoding, prototype} = Buffer;
const {toString} = prototype;
const isUtf8 = encoding => !encoding || encoding === 'utf8' || encoding === 'utf-8';
const isLatin1 = encoding => encoding === 'latin1' || encoding === 'binary';

Buffer.from = (value, encoding, length) => {
    if (typeof value !== 'string')
        return from(value, encoding, length);
    const bytes = typeof encoding !== 'string' || isUtf8(encoding)
                      ? host.encodeUtf8(value)
                      : isLatin1(encoding) && host.encodeLatin1(value);
    return bytes ? from(bytes) : from(value, encoding === 'base64url' ? 'base64' : encoding);
};

Buffer.byteLength = (value, encoding) => typeof value === 'string' && isUtf8(encoding)
                                             ? host.utf8Length(value)
                                             : byteLength(value, encoding);

Buffer.isEncoding = encoding => encoding === 'base64url' || isEncoding(encoding);

prototype.toString = function(encoding, start, end) {
    if (isUtf8(encoding) || isLatin1(encoding)) {
        const part = start || end !== undefined ? this.subarray(start, end) : this;
        return isUtf8(encoding) ? host.decodeUtf8(part) : host.decodeLatin1(part);
    }
    if (encoding !== 'base64url')
        return toString.call(this, encoding, start, end);
    const text = toString.call(this, 'base64', start, end);
    return text.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
};

// A view of the same bytes; a string is encoded.
export function bytesOf(data, encoding) {
    if (ArrayBuffer.isView(data))
        return from(data.buffer, data.byteOffset, data.byteLength);
    return Buffer.from(data, encoding);
}

export {Buffer};
