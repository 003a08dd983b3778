// Faster forms of the conversions that just-bash makes one character at a time. Unlike its own,
// they keep the bytes that are not UTF-8.

export const utf8Length = host.utf8Length;
export const byteString = host.decodeLatin1;
export const decode = host.decodeLossless;
export const encode = text => new Uint8Array(host.encodeLossless(text));

export const encodingOf = options => typeof options === 'string' ? options : options?.encoding;
export const isText = options => /^utf-?8$/.test(encodingOf(options) ?? 'utf8');
export const encodeIfText = (data, options) =>
    typeof data === 'string' && isText(options) ? encode(data) : data;

// just-bash passes bytes around as strings with one character for each byte.
export const utf8Bytes = text => text && byteString(encode(text));

function bytesIn(string) {
    const buffer = string && host.encodeLatin1(string);
    return buffer && new Uint8Array(buffer);
}

export function decodeBytes(string) {
    const bytes = bytesIn(string);
    return bytes ? decode(bytes) : string;
}

// For a string that may be either text or bytes.
export function decodeIfUtf8(text) {
    const bytes = bytesIn(text);
    return bytes && host.isUtf8(bytes) ? host.decodeUtf8(bytes) : text;
}
