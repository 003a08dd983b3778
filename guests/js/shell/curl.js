// The `curl` command. just-bash has one, but it reads options and writes output unlike curl's.
import path from 'path-browserify';

import {exchange, MAX_HELD} from '../web/exchange.js';

import {byteString, decodeBytes, utf8Bytes} from './bytes.js';
import {failure, HELP, Options} from './curl_options.js';
import {requestMaker} from './curl_request.js';

const EXIT_CODES = {
    EINVAL: 3,
    ENOTFOUND: 6,
    EACCES: 7,
    ECONNREFUSED: 7,
    EHOSTUNREACH: 7,
    ETIMEDOUT: 28,
    EPROTO: 35,
    ELOOP: 47,
    ECONNRESET: 56,
};
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
const ESCAPES = {
    '\\n': '\n',
    '\\r': '\r',
    '\\t': '\t',
    '%%': '%'
};

const prefixed = (prefix, lines) => lines.map(line => `${prefix} ${line}\n`).join('');

function remoteName(url) {
    const name = /^[^/]*\/\/[^?]*\/([^/?]+)(\?|$)/.exec(url)?.[1];
    if (!name)
        throw failure(23, 'option -O needs a URL that ends with a name; use -o');
    return name;
}

function filledIn(format, {response, url, size, start}) {
    const variables = {
        http_code: String(response?.status ?? 0).padStart(3, '0'),
        content_type: response?.headers.get('content-type') ?? '',
        url_effective: response?.url ?? url,
        size_download: size,
        time_total: ((host.now() - start) / 1000).toFixed(6),
    };
    return utf8Bytes(format).replace(/\\[nrt]|%%|%\{(\w*)\}/g, (whole, name) => {
        if (name !== undefined && !Object.hasOwn(variables, name))
            throw failure(2, `${whole} is unknown to the Wasm shell; see 'curl --help'`);
        return ESCAPES[whole] ?? variables[name];
    });
}

class Command {
    stdout = '';
    stderr = '';

    constructor(shell) {
        this.shell = shell;
    }

    // Gives a function that adds a string of bytes.
    async open(name = '-') {
        if (name === '/dev/stderr')
            return bytes => this.stderr += decodeBytes(bytes);
        if (name === '-' || name === '/dev/stdout') {
            return bytes => {
                if (this.stdout.length + bytes.length > MAX_HELD)
                    throw failure(23, `the output is over ${MAX_HELD >> 20} MiB; save it with -o`);
                this.stdout += bytes;
            };
        }
        const {fs, cwd} = this.shell, file = fs.resolvePath(cwd, name);
        const refuse = error => { throw failure(23, error.message); };
        if (this.options.last('create-dirs'))
            await fs.mkdir(path.dirname(file), {recursive: true}).catch(refuse);
        await fs.writeFile(file, '').catch(refuse);
        return bytes => fs.appendFile(file, bytes, 'binary').catch(refuse);
    }

    async send(request) {
        const delay = this.options.number('retry-delay');
        for (let tried = 0;; tried++) {
            const isLast = tried >= this.options.number('retry');
            const response = await exchange(request).catch(error => {
                if (isLast || error.code !== 'ETIMEDOUT')
                    throw error;
            });
            if (response && (isLast || !TRANSIENT_STATUSES.includes(response.status)))
                return response;
            response?.download.close();
            await new Promise(resolve => setTimeout(resolve, 1000 * (delay || 2 ** tried)));
        }
    }

    async receive(transfer, output) {
        const {options} = this, {status, statusText, lines, download} = transfer.response;
        const head = [`HTTP/1.1 ${status} ${statusText}`, ...lines, ''];
        const headBytes = `${head.join('\r\n')}\r\n`;
        if (options.last('verbose'))
            this.stderr += decodeBytes(prefixed('<', head));
        await this.dumpHead?.(headBytes);
        const statusFailure = failure(22, `The requested URL returned error: ${status}`);
        if (status >= 400 && options.last('fail'))
            throw statusFailure;
        const write = await this.open(output);
        if (options.last('include', 'head'))
            await write(headBytes);
        for (let chunk; (chunk = await download.next()); transfer.size += chunk.length)
            await write(byteString(chunk));
        if (status >= 400 && options.last('fail-with-body'))
            throw statusFailure;
    }

    // `output` is a file's name, or true for the name in the URL.
    async transfer(request, output) {
        const {method, url, headers} = request, transfer = {url, size: 0, start: host.now()};
        const format = this.options.last('write-out') ?? '';
        // A mistake in either must show before a request has had its effect.
        filledIn(format, transfer);
        output = output === true ? remoteName(url) : output;
        if (this.options.last('verbose')) {
            const lines = [`${method} ${url}`, ...headers.map(header => header.join(': ')), ''];
            this.stderr += decodeBytes(prefixed('>', lines));
        }
        try {
            transfer.response = await this.send(request);
            await this.receive(transfer, output);
        } finally {
            transfer.response?.download.close();
            this.stdout += filledIn(format, transfer);
        }
    }

    // Returns the exit code.
    report(error) {
        const code = error.exitCode ?? EXIT_CODES[error.code] ?? 2;
        if (code === 2 || !this.options.last('silent') || this.options.last('show-error'))
            this.stderr += `curl: (${code}) ${error.message}\n`;
        return code;
    }

    async run(words) {
        const options = this.options = new Options(words);
        if (options.last('help')) {
            this.stdout = HELP;
            return 0;
        }
        if (!options.last('url'))
            throw failure(2, `no URL is given; see 'curl --help'`);
        const requests = options.all('url').map(await requestMaker(options, this.shell));
        const outputs = options.all('output', 'remote-name'), dump = options.last('dump-header');
        this.dumpHead = dump ? await this.open(dump) : null;
        let code;
        for (const request of requests)
            code = await this.transfer(request, outputs.shift())
                       .then(() => 0, error => this.report(error));
        return code;
    }
}

export const curl = {
    name: 'curl',
    async execute(words, shell) {
        const command = new Command(shell);
        const exitCode = await command.run(words).catch(error => command.report(error));
        return {stdout: command.stdout, stderr: command.stderr, exitCode, stdoutKind: 'bytes'};
    },
};
