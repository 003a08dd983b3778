// Faster forms of the conversions that just-bash makes one character at a time.

export const utf8Length = host.utf8Length;
export const byteString = host.decodeLatin1;

// just-bash passes bytes around as strings with one character for each byte.
export const utf8Bytes = text => text && host.decodeLatin1(new Uint8Array(host.encodeUtf8(text)));

export function decodeIfUtf8(text) {
    const buffer = text && host.encodeLatin1(text), bytes = buffer && new Uint8Array(buffer);
    return bytes && host.isUtf8(bytes) ? host.decodeUtf8(bytes) : text;
}
