// What a Request and a Response share. A body's source has a `next`, which gives bytes or null.
import {FormDataEncoder} from 'form-data-encoder';
import {Blob, FormData} from 'formdata-node';
import {ReadableStream} from 'web-streams-polyfill';
import {URLSearchParams} from 'whatwg-url';

import {bytesOf} from '../node/buffer.js';
import {TextDecoder} from '../node/encoding.js';

import {readAll} from './exchange.js';

function sourceOfBytes(bytes) {
    const chunks = [new Uint8Array(bytes)];
    return {next: async () => chunks.pop() ?? null};
}

function sourceOfIterable(iterable) {
    let iterator;
    return {
        async next() {
            const {done, value} = await (iterator ??= iterable[Symbol.asyncIterator]()).next();
            return done ? null : new Uint8Array(bytesOf(value));
        },
    };
}

function streamOf(source, onUse) {
    async function pull(controller) {
        onUse?.();
        const chunk = await source.next();
        if (chunk)
            controller.enqueue(chunk);
        else
            controller.close();
    }
    function cancel() {
        onUse?.();
        source.close?.();
    }
    return new ReadableStream({pull, cancel}, {highWaterMark: 0});
}

// Returns the source and its usual content type.
function extract(data) {
    if (data instanceof ArrayBuffer || ArrayBuffer.isView(data))
        return [sourceOfBytes(bytesOf(data))];
    if (data instanceof Blob)
        return [sourceOfIterable(data.stream()), data.type];
    if (data instanceof FormData) {
        const encoder = new FormDataEncoder(data);
        return [sourceOfIterable(encoder), encoder.contentType];
    }
    if (data[Symbol.asyncIterator])
        return [sourceOfIterable(data)];
    const type =
        data instanceof URLSearchParams ? 'application/x-www-form-urlencoded' : 'text/plain';
    return [sourceOfBytes(bytesOf(String(data))), `${type};charset=UTF-8`];
}

export let setSource, takeSource, hasBody, shareBody;

export class Body {
    #source = null;
    #stream = null;
    #isUsed = false;

    constructor(data, headers) {
        this.headers = headers;
        if (data === null || data === undefined)
            return;
        const [source, type] = extract(data);
        this.#source = source;
        if (type && !headers.has('content-type'))
            headers.set('content-type', type);
    }

    get bodyUsed() {
        return this.#isUsed;
    }

    // Streams are slow in an interpreter, so there is one only for code that asks.
    get body() {
        if (this.#source)
            this.#stream ??= streamOf(this.#source, () => this.#isUsed = true);
        return this.#stream;
    }

    async bytes() {
        const source = takeSource(this);
        return source ? readAll(source) : new Uint8Array();
    }

    async arrayBuffer() {
        return (await this.bytes()).buffer;
    }

    async text() {
        return new TextDecoder().decode(await this.bytes());
    }

    async json() {
        return JSON.parse(await this.text());
    }

    async blob() {
        return new Blob([await this.bytes()], {type: this.headers.get('content-type') ?? ''});
    }

    #checkUnused() {
        if (this.#isUsed || this.#stream?.locked)
            throw new TypeError('Body is unusable: Body has already been read');
    }

    static {
        hasBody = body => !!body.#source;
        setSource = (body, source) => body.#source = source;
        takeSource = body => {
            body.#checkUnused();
            body.#isUsed = !!body.#source;
            return body.#source;
        };
        shareBody = (body, copy) => {
            body.#checkUnused();
            if (body.#source) {
                [body.#source, copy.#source] = streamOf(body.#source).tee().map(sourceOfIterable);
                body.#stream = null;
            }
            return copy;
        };
    }
}
