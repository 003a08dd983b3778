// The web's globals for HTTP.
import {Blob, File, FormData} from 'formdata-node';
import {ReadableStream, TransformStream, WritableStream} from 'web-streams-polyfill';

import {defineHidden} from '../node/globals.js';
import {fetch, Request, Response} from '../web/fetch.js';
import {Headers} from '../web/headers.js';

import {inspectAs} from './inspect.js';

const classes = {
    Blob,
    File,
    FormData,
    Headers,
    ReadableStream,
    Request,
    Response,
    TransformStream,
    WritableStream
};
// The bundler renames classes.
for (const [name, value] of Object.entries(classes))
    Object.defineProperty(value, 'name', {value: name});
defineHidden(globalThis, {...classes, fetch});

inspectAs(Headers.prototype, (headers, show) => `Headers ${show(Object.fromEntries(headers))}`);
