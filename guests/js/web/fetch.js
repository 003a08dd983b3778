// The Fetch standard's fetch, Request and Response, as Node has them.
import {URL} from 'whatwg-url';

import {AbortSignal} from '../node/abort.js';

import {Body, hasBody, setSource, shareBody, takeSource} from './body.js';
import {exchange, readAll} from './exchange.js';
import {checkedToken, Headers} from './headers.js';

const USUAL_HEADERS = {
    'accept': '*/*',
    'user-agent': 'Hutch (jsexec)',
};
const REDIRECTS = [301, 302, 303, 307, 308], WITHOUT_BODY = [204, 205, 304];

function parsedUrl(text) {
    const url = URL.parse(text);
    if (!url)
        throw new TypeError(`Failed to parse URL from ${text}`);
    if (url.username || url.password)
        throw new TypeError('A URL cannot hold credentials; send an Authorization header instead');
    return url.href;
}

export class Request extends Body {
    constructor(input, init) {
        init ??= {};
        const from = input instanceof Request ? input : {url: parsedUrl(String(input))};
        super(init.body, new Headers(init.headers ?? from.headers));
        const method = checkedToken(String(init.method ?? from.method ?? 'GET'), 'HTTP method');
        this.method = /^(delete|get|head|options|patch|post|put)$/i.test(method)
                          ? method.toUpperCase()
                          : method;
        this.url = from.url;
        this.redirect = init.redirect ?? from.redirect ?? 'follow';
        this.signal = init.signal ?? from.signal ?? new AbortSignal();
        if (!['follow', 'manual', 'error'].includes(this.redirect))
            throw new TypeError('redirect must be "follow", "manual" or "error"');
        if (from === input && !hasBody(this))
            setSource(this, takeSource(input));
        if (hasBody(this) && (this.method === 'GET' || this.method === 'HEAD'))
            throw new TypeError('Request with GET/HEAD method cannot have body.');
    }

    clone() {
        return shareBody(this, new Request(this.url, {...this}));
    }
}

export class Response extends Body {
    constructor(body, init) {
        const {status = 200, statusText = '', headers} = init ?? {};
        if (!(status >= 200 && status <= 599))
            throw new RangeError('status must be in the range of 200 to 599');
        super(body, new Headers(headers));
        Object.assign(this, {status, statusText, url: '', redirected: false, type: 'default'});
    }

    get ok() {
        return this.status >= 200 && this.status <= 299;
    }

    clone() {
        return shareBody(this,
                         Object.assign(new Response(), this, {headers: new Headers(this.headers)}));
    }

    static json(data, init) {
        const headers = new Headers(init?.headers);
        if (!headers.has('content-type'))
            headers.set('content-type', 'application/json');
        return new Response(JSON.stringify(data), {...init, headers});
    }
}

// Node leaves the reason to `cause`, but scripts mostly print only the message.
const failure = cause => new TypeError(`fetch failed: ${cause.message}`, {cause});

function explain(cause, signal) {
    signal.throwIfAborted();
    throw failure(cause);
}

function responseOf({download, lines, ...head}, request, url) {
    const {signal} = request;
    const response = Object.assign(new Response(), head, {
        // The gate escapes more than URL does.
        redirected: unescape(head.url) !== unescape(url),
        type: 'basic',
    });
    const isRefused = request.redirect === 'error' && REDIRECTS.includes(head.status);
    if (isRefused || signal.aborted || request.method === 'HEAD' ||
        WITHOUT_BODY.includes(head.status)) {
        download.close();
    } else {
        const close = () => download.close();
        signal.addEventListener('abort', close);
        async function next() {
            const chunk = await download.next().catch(cause => explain(cause, signal));
            signal.throwIfAborted();
            return chunk;
        }
        setSource(response, {next, close});
    }
    if (isRefused)
        throw failure(new Error('unexpected redirect'));
    return response;
}

async function send(request) {
    const {method, signal} = request, [url] = request.url.split('#');
    if (!/^https?:/.test(url))
        throw failure(new Error('only http and https URLs can be fetched'));
    const source = takeSource(request), headers = new Headers(request.headers);
    const body = source && await readAll(source);
    for (const [name, value] of Object.entries(USUAL_HEADERS))
        if (!headers.has(name))
            headers.set(name, value);
    // The gate asks for what it can undo.
    headers.delete('accept-encoding');
    const follows = request.redirect === 'follow';
    const head = await exchange({method, url, headers, body, follows, decodes: true, signal})
                     .catch(cause => explain(cause, signal));
    return responseOf(head, request, url);
}

export function fetch(input, init) {
    return new Promise((resolve, reject) => {
        const request = new Request(input, init), {signal} = request;
        signal.throwIfAborted();
        signal.addEventListener('abort', () => reject(signal.reason));
        send(request).then(resolve, reject);
    });
}
