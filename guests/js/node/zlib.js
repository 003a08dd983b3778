// The synchronous calls of Node's zlib.
import * as fflate from 'fflate';

import {bytesOf} from './buffer.js';

export const constants = {
    Z_BEST_SPEED: 1,
    Z_BEST_COMPRESSION: 9,
    Z_DEFAULT_COMPRESSION: -1
};

const packer = pack => (data, {level = -1} = {}) =>
    bytesOf(pack(bytesOf(data), {level: level < 0 ? 6 : level, mtime: 0}));
const unpacker = unpack => data => bytesOf(unpack(bytesOf(data)));

export const gzipSync = packer(fflate.gzipSync);
export const deflateSync = packer(fflate.zlibSync);
export const deflateRawSync = packer(fflate.deflateSync);
export const gunzipSync = unpacker(fflate.gunzipSync);
export const inflateSync = unpacker(fflate.unzlibSync);
export const inflateRawSync = unpacker(fflate.inflateSync);
