// Makes a request of `curl`'s options. Texts here are just-bash's strings of bytes.
import path from 'path-browserify';

import {Buffer} from '../node/buffer.js';
import {randomBytes} from '../node/crypto.js';
import {checkedToken} from '../web/headers.js';

import {utf8Bytes} from './bytes.js';
import {failure} from './curl_options.js';

const FILE_TYPES = {
    '.gif': 'image/gif',
    '.html': 'text/html',
    '.jpeg': 'image/jpeg',
    '.jpg': 'image/jpeg',
    '.pdf': 'application/pdf',
    '.png': 'image/png',
    '.svg': 'image/svg+xml',
    '.txt': 'text/plain',
    '.xml': 'application/xml',
};

const escapeByte = byte => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
const escapeName = bytes => bytes.replace(/[^\w.~-]/g, escapeByte);
const escapeField = bytes => escapeName(bytes).replaceAll('%20', '+');
const quoted = text => `"${utf8Bytes(text).replace(/["\r\n]/g, escapeByte)}"`;

async function readFile(name, {fs, cwd, stdin}) {
    try {
        return name === '-' ? stdin : await fs.readFile(fs.resolvePath(cwd, name), 'binary');
    } catch (error) {
        throw failure(26, error.message);
    }
}

async function dataOf([option, value], shell) {
    if (option === 'data-urlencode') {
        const [, name = '', mark, rest = value] =
            /^([^=]*)(=)(.*)/s.exec(value) ?? /^([^@]*)(@)(.*)/s.exec(value) ?? [];
        const bytes = mark === '@' ? await readFile(rest, shell) : utf8Bytes(rest);
        return (name && `${utf8Bytes(name)}=`) + escapeField(bytes);
    }
    if (option === 'data-raw' || !value.startsWith('@'))
        return utf8Bytes(value);
    const bytes = await readFile(value.slice(1), shell);
    return option === 'data' ? bytes.replace(/[\0\r\n]/g, '') : bytes;
}

async function joinedData(options, shell) {
    const parts = options.among('data', 'data-binary', 'data-raw', 'data-urlencode', 'json');
    let data;
    for (const part of parts)
        data = (data ?? '') + (data && part[0] !== 'json' ? '&' : '') + await dataOf(part, shell);
    return data;
}

async function formPart(field, shell) {
    const [, name, mark, rest] = /^([^=]+)=([@<]?)(.*)/s.exec(field) ?? [];
    if (!name)
        throw failure(2, 'option --form needs NAME=VALUE');
    const [value, ...settings] = rest.split(/; *(?=type=|filename=)/);
    let {type, filename} = Object.fromEntries(settings.map(setting => setting.split(/=(.*)/)));
    if (mark === '@') {
        filename ??= path.basename(value);
        type ??= FILE_TYPES[path.extname(filename).toLowerCase()] ?? 'application/octet-stream';
    }
    return `Content-Disposition: form-data; name=${quoted(name)}` +
           (filename ? `; filename=${quoted(filename)}` : '') +
           (type ? `\r\nContent-Type: ${utf8Bytes(type)}` : '') +
           `\r\n\r\n${mark ? await readFile(value, shell) : utf8Bytes(value)}\r\n`;
}

async function formOf(fields, shell) {
    const boundary = randomBytes(20).toString('hex');
    let bytes = '';
    for (const field of fields)
        bytes += `--${boundary}\r\n${await formPart(field, shell)}`;
    return {
        method: 'POST',
        type: `multipart/form-data; boundary=${boundary}`,
        bytes: `${bytes}--${boundary}--\r\n`,
    };
}

// What is sent, and by which method unless -X says otherwise.
async function contentOf(options, shell) {
    const data = await joinedData(options, shell), fields = options.all('form');
    const upload = options.last('upload-file'), isHead = options.last('head');
    const posts = data !== undefined && !options.last('get');
    if ([posts, fields.length, upload, isHead].filter(Boolean).length > 1)
        throw failure(2, 'give only one of -d, -F, -T and -I');
    if (fields.length)
        return formOf(fields, shell);
    if (upload)
        return {method: 'PUT', bytes: await readFile(upload, shell), name: path.basename(upload)};
    if (!posts)
        return {method: isHead ? 'HEAD' : 'GET', query: data};
    const type = options.last('json') ? 'application/json' : 'application/x-www-form-urlencoded';
    return {method: 'POST', type, bytes: data};
}

function headersOf(options, type) {
    const user = options.last('user'), token = options.last('oauth2-bearer');
    const cookies = options.all('cookie'), range = options.last('range');
    if (cookies.some(cookie => !cookie.includes('=')))
        throw failure(2, 'the Wasm shell has no cookie files; use -b NAME=VALUE');
    const usual = Object.entries({
        'Authorization': token ? `Bearer ${token}` : user && `Basic ${btoa(utf8Bytes(user))}`,
        'Range': range && `bytes=${range}`,
        'User-Agent': options.last('user-agent') ?? 'curl (Hutch)',
        'Accept': options.last('json') ? 'application/json' : '*/*',
        'Referer': options.last('referer'),
        'Cookie': cookies.join(';'),
        'Content-Type': type,
    });
    const given = options.all('header').map(line => {
        const [, name, value] = /^([^:;]+)(?::[ \t]*(.*)|;)$/s.exec(line) ?? [];
        if (!name)
            throw failure(2, 'option --header needs "Name: value"');
        return [checkedToken(name, 'header name'), value];
    });
    const isGiven = name => given.some(([other]) => other.toLowerCase() === name.toLowerCase());
    const headers = [
        ...usual.filter(([name, value]) => value && !isGiven(name)),
        ...given.filter(([, value]) => value !== ''),
    ];
    if (headers.some(([, value]) => /[\0\r\n]/.test(value)))
        throw failure(2, 'a header cannot hold a line break');
    return headers.map(([name, value = '']) => [name, utf8Bytes(value)]);
}

function urlOf(address, {query, name}) {
    let [url] = utf8Bytes(address).split('#');
    if (!/^[a-z][a-z0-9+.-]*:\/\//i.test(url))
        url = `http://${url}`;
    if (!/^https?:/i.test(url))
        throw failure(1, 'the Wasm shell has only http and https');
    if (name && name !== '-')
        url = url.replace(/^([^/]*\/\/[^/?]*(?:\/[^?]*(?=\/))?)\/?(?=\?|$)/,
                          (_, folder) => `${folder}/${escapeName(utf8Bytes(name))}`);
    if (query)
        url += (url.includes('?') ? '&' : '?') + query;
    return url.replace(/[\x80-\xff]/g, escapeByte);
}

// Gives a function from an address to its request.
export async function requestMaker(options, shell) {
    const content = await contentOf(options, shell);
    const request = {
        method: options.last('request') ?? content.method,
        headers: headersOf(options, content.type),
        body: Buffer.from(content.bytes ?? '', 'latin1'),
        follows: options.last('location'),
        decodes: options.last('compressed'),
        timeout: options.number('max-time') * 1000 || Infinity,
    };
    return address => ({...request, url: urlOf(address, content)});
}
