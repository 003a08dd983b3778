// The options of `curl`, in the table that is also its help.

export const failure = (exitCode, message) => Object.assign(new Error(message), {exitCode});

export const HELP = `Usage: curl [OPTION...] URL...
 -X, --request METHOD       The method
 -I, --head                 Ask for the headers only, and show them
 -G, --get                  Put the data in the URL's query
 -H, --header LINE          Add "Name: value"; "Name:" drops a header, and "Name;" sends it empty
 -A, --user-agent TEXT      Set User-Agent
 -e, --referer URL          Set Referer
 -b, --cookie NAME=VALUE    Send cookies
 -u, --user NAME:PASSWORD   Use basic authentication
     --oauth2-bearer TOKEN  Use a bearer token
 -r, --range FROM-TO        Ask for these bytes only
 -d, --data DATA            Post this, or the lines of @FILE joined
     --data-binary DATA     Post this, or @FILE as it is
     --data-raw DATA        Post this, even if it starts with @
     --data-urlencode DATA  Post NAME=TEXT or NAME@FILE, percent-encoded
     --json DATA            Post this or @FILE as JSON
 -F, --form NAME=VALUE      Post a form's field, or NAME=@FILE[;type=TYPE][;filename=NAME]
 -T, --upload-file FILE     Put this file
     --url URL              A URL
 -L, --location             Follow up to 20 redirects
     --compressed           Ask for compression, and undo it
 -m, --max-time SECONDS     The longest that a transfer may take
     --retry COUNT          Try again after a timeout, or the status 408, 429, 500 or 502 to 504
     --retry-delay SECONDS  The pause before that; by default 1, then doubled
 -o, --output FILE          Save the body
 -O, --remote-name          Save the body under the last name in the URL
     --create-dirs          Make the folders that -o needs
 -i, --include              Put the headers before the body
 -D, --dump-header FILE     Save the headers
 -w, --write-out FORMAT     Then print this, with %{http_code}, %{content_type}, %{url_effective},
                            %{size_download} and %{time_total} filled in
 -f, --fail                 Exit with 22, and show no body, if the status is 400 or more
     --fail-with-body       The same, but with the body
 -s, --silent               Show no errors
 -S, --show-error           Show errors in spite of -s
 -v, --verbose              Show the request and the response's headers on stderr
 -h, --help                 Show this
These change nothing here:
     --connect-timeout SECONDS
 -g, --globoff
 -N, --no-buffer
     --no-progress-meter
 -#, --progress-bar
`;

const KNOWN = new Map();
for (const [, letter, name, value] of HELP.matchAll(/^ (?:(-.),|   ) --([\w-]+)( [A-Z])?/gm))
    for (const spelling of [letter, `--${name}`])
        KNOWN.set(spelling, {name, takesValue: !!value});

// Gives [long name, value] for each option, so that "-fsSLo file" is five.
function* optionsIn(words) {
    function read(spelling, attached) {
        const {name, takesValue} = KNOWN.get(spelling) ?? {};
        if (!name)
            throw failure(2, `option ${spelling} is unknown to the Wasm shell; see 'curl --help'`);
        if (takesValue && !attached && !words.length)
            throw failure(2, `option ${spelling} needs a value`);
        return [name, takesValue ? attached || words.shift() : true];
    }
    while (words.length) {
        const word = words.shift();
        if (word === '--') {
            yield* words.splice(0).map(url => ['url', url]);
        } else if (word.startsWith('--')) {
            yield read(...word.split(/=(.*)/s));
        } else if (!word.startsWith('-')) {
            yield ['url', word];
        } else {
            for (let i = 1; i < word.length; i++) {
                yield read(`-${word[i]}`, word.slice(i + 1));
                if (KNOWN.get(`-${word[i]}`).takesValue)
                    break;
            }
        }
    }
}

export class Options {
    #given;

    constructor(words) {
        this.#given = [...optionsIn([...words])];
    }

    // The [name, value] of these options, in the order given.
    among(...names) {
        return this.#given.filter(([name]) => names.includes(name));
    }

    all(...names) {
        return this.among(...names).map(([, value]) => value);
    }

    last(...names) {
        return this.all(...names).at(-1);
    }

    number(name) {
        const number = Number(this.last(name) ?? 0);
        if (!(number >= 0))
            throw failure(2, `option --${name} needs a number that is not negative`);
        return number;
    }
}
