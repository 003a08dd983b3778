// The Fetch standard's Headers.
const TOKEN = /^[!#$%&'*+.^_`|~\w-]+$/;

export function checkedToken(text, what) {
    if (!TOKEN.test(text))
        throw new TypeError(`${JSON.stringify(text)} is an invalid ${what}`);
    return text;
}

const checkedName = name => checkedToken(String(name), 'header name').toLowerCase();

// The value may be a credential, so the error does not repeat it.
function checkedValue(name, value) {
    value = String(value).replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, '');
    if (/[\0\r\n\u0100-\uffff]/.test(value))
        throw new TypeError(`The header ${name} holds a line break or a character beyond Latin-1`);
    return value;
}

export class Headers {
    #values = new Map();

    constructor(init = []) {
        for (const pair of init[Symbol.iterator] ? init : Object.entries(init)) {
            if (typeof pair !== 'object' || pair.length !== 2)
                throw new TypeError('Headers takes an object, or pairs of a name and a value');
            this.append(...pair);
        }
    }

    append(name, value) {
        name = checkedName(name);
        this.#values.set(name, [...this.#values.get(name) ?? [], checkedValue(name, value)]);
    }

    set(name, value) {
        this.#values.set(checkedName(name), [checkedValue(name, value)]);
    }

    delete(name) {
        this.#values.delete(checkedName(name));
    }

    has(name) {
        return this.#values.has(checkedName(name));
    }

    get(name) {
        name = checkedName(name);
        return this.#values.get(name)?.join(name === 'cookie' ? '; ' : ', ') ?? null;
    }

    getSetCookie() {
        return [...this.#values.get('set-cookie') ?? []];
    }

    * entries() {
        for (const name of [...this.#values.keys()].sort())
            for (const value of name === 'set-cookie' ? this.getSetCookie() : [this.get(name)])
                yield [name, value];
    }

    keys() {
        return [...this].map(([name]) => name).values();
    }

    values() {
        return [...this].map(([, value]) => value).values();
    }

    forEach(callback, self) {
        for (const [name, value] of this)
            callback.call(self, value, name, this);
    }

    [Symbol.iterator]() {
        return this.entries();
    }
}
