// QuickJS's regular expressions behind the interface of RE2JS, which is itself JavaScript and so
// far slower here. They also bring back-references and look-around.

// RE2 reads these differently from JavaScript.
const ONLY_RE2 = /\[:\^?[a-z]+:\]|\[\^?\]|\\[AzQpP]|\\x\{/;

class Matcher {
    #regex;
    #match = null;

    constructor(regex, text) {
        this.#regex = regex;
        this.matcherInput = {charSequence: text};
    }

    reset() {
        this.#match = null;
    }

    find(from = 0) {
        this.#regex.lastIndex = from;
        this.#match = this.#regex.exec(this.matcherInput.charSequence);
        return this.#match !== null;
    }

    group(which) {
        return (typeof which === 'string' ? this.#match.groups : this.#match)[which] ?? null;
    }

    // just-bash asks only for the bounds of the whole match.
    start() {
        return this.#match.index;
    }

    end() {
        return this.#match.index + this.#match[0].length;
    }
}

function tryRegex(pattern, flags) {
    try {
        return new RegExp(pattern, flags);
    } catch {
        return undefined;
    }
}

function compile(pattern, flags) {
    // Unicode mode keeps a character whole, but refuses escapes that shell users write freely.
    const regex = tryRegex(pattern, `${flags}gu`) ?? tryRegex(pattern, `${flags}g`);
    if (!regex)
        return undefined;
    const empty = new RegExp(`|${pattern}`, regex.flags).exec('');
    const named = Object.fromEntries(Object.keys(empty.groups ?? {}).map(name => [name, true]));
    return {
        matcher: text => new Matcher(regex, text),
        groupCount: () => empty.length - 1,
        namedGroups: () => named,
    };
}

const compiled = new Map();

// Returns undefined to leave a pattern to RE2JS.
export function compileRegex(pattern, flags) {
    const key = `${flags} ${pattern}`;
    if (!compiled.has(key) && !ONLY_RE2.test(pattern))
        compiled.set(key, compile(pattern, flags.replace(/[^ims]/g, '')));
    return compiled.get(key);
}
