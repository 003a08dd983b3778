"""web-fetch, jsexec's fetch, the Wasm shell's curl and the example tool, all over `hutch.http`.

Where Node's fetch or the real curl has the same feature, it says what is right.
"""

import gzip
import json
import re
import shutil
import threading
import time
import zlib

import pytest
from harness import BUILD, ROOT, write

ALLOW_A = ["--allow-host", "a.test"]
ALLOW_PLAIN = ["--allow-host", "http://a.test"]
BYTES = bytes(range(256))


def web_fetch(hutch, url, *flags, seconds=45):
    return hutch.tool("web-fetch", flags, url=url, timeout_secs=seconds)


def fetch(hutch, url, *flags, seconds=45):
    options = f"{{signal: AbortSignal.timeout({seconds * 1000})}}"
    return hutch.tool("jsexec", flags, code=f"await (await fetch('{url}', {options})).text()")


def shell(hutch, command, *flags):
    return hutch.tool("bash", ["--shell", "wasm", *flags], command=command)


def curl(hutch, url, *flags, seconds=45):
    return shell(hutch, f"curl -sSL --compressed -m {seconds} {url}", *flags)


each_client = pytest.mark.parametrize("client", [web_fetch, fetch, curl])


def has_failed(reply):
    return reply["is_error"] or reply["exit_code"] != 0


def remedies(reply):
    return [denial["remedy"] for denial in reply["denials"]]


def output_of(reply):
    return re.sub(r"\[cannot look up .*]\Z", "", reply["content"])


def redirect_to(url, status=302):
    return lambda _: (status, {"Location": url}, "")


def stream(chunks, *headers):
    """Sends the chunks until the client leaves, and then sets `has_ended`."""

    def respond(request):
        try:
            request.wfile.write("\r\n".join(["HTTP/1.1 200 OK", *headers, "", ""]).encode())
            for chunk in chunks():
                request.wfile.write(chunk)
        finally:
            respond.has_ended.set()

    respond.has_ended = threading.Event()
    return respond


def drops():
    while True:
        yield b"drop "
        time.sleep(0.05)


def endless():
    while True:
        yield b"endless " * 8192


def packed_endless():
    """Each kilobyte of it unpacks to a megabyte."""
    packer = zlib.compressobj(wbits=31)
    yield packer.compress(b"a") + packer.flush(zlib.Z_FULL_FLUSH)
    block = packer.compress(b"a" * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    while True:
        yield block


@each_client
def test_a_client_reaches_an_allowed_host_and_no_other(hutch, net, client):
    site = net.https("a.test", lambda _: (200, {"Content-Encoding": "gzip"}, gzip.compress(b"hi")))
    for flags in ([], ["--allow-host", "b.test"]):
        refused = client(hutch, "https://a.test/", *flags)
        assert has_failed(refused) and remedies(refused) == ["--allow-host https://a.test"]
        assert "--allow-host https://a.test" in refused["content"]
    assert (net.queries, site.connections) == ([], 0)
    allowed = client(hutch, "https://a.test/", *ALLOW_A)
    assert (allowed["content"].strip(), has_failed(allowed)) == ("hi", False)


@pytest.mark.once
@each_client
def test_a_redirect_is_checked_again(hutch, net, client):
    net.https("a.test", redirect_to("https://b.test/next"))
    second = net.https("b.test")
    refused = client(hutch, "https://a.test/", *ALLOW_A)
    assert has_failed(refused) and remedies(refused) == ["--allow-host https://b.test"]
    assert "b.test" not in net.queries
    both = [*ALLOW_A, "--allow-host", "b.test"]
    blocked = client(hutch, "https://a.test/", *both, "--block-url", "https://b.test/next")
    assert has_failed(blocked) and blocked["denials"] and not second.connections
    assert "hello from b.test/next" in client(hutch, "https://a.test/", *both)["content"]


@pytest.mark.once
@each_client
def test_an_allowed_name_does_not_open_a_blocked_address(hutch, net, client):
    site = net.https("a.test")
    refused = client(hutch, "https://a.test/", *ALLOW_A, "--block-network", f"{site.address}/32")
    assert has_failed(refused) and refused["denials"] and not site.connections
    assert "hello" in client(hutch, "https://a.test/", *ALLOW_A)["content"]


@pytest.mark.once
@each_client
@pytest.mark.parametrize("headers", [[], ["Content-Encoding: gzip"]], ids=["plain", "packed"])
def test_an_endless_body_stops_at_the_cap(hutch, net, client, headers):
    site = net.http("a.test", stream(packed_endless if headers else endless, *headers))
    reply = client(hutch, "http://a.test/", *ALLOW_PLAIN)
    assert reply["status"] == "exited" and site.respond.has_ended.wait(20)
    assert ("than 16 MiB" if client is web_fetch else "over 64 MiB") in reply["content"]


@pytest.mark.once
@each_client
def test_the_timeout_holds_while_a_response_drips(hutch, net, client):
    site = net.http("a.test", stream(drops))
    assert client(hutch, "http://a.test/", *ALLOW_PLAIN, "--timeout", "1s")["status"] == "timeout"
    assert site.respond.has_ended.wait(20)


@pytest.mark.once
@pytest.mark.parametrize(
    ("client", "words"),
    [(web_fetch, r"(?s)drop .*came within 1 s"), (fetch, "TimeoutError"), (curl, r"\(28\)")],
)
def test_a_client_has_a_time_limit_of_its_own(hutch, net, client, words):
    net.http("a.test", stream(drops))
    reply = client(hutch, "http://a.test/", *ALLOW_PLAIN, seconds=1)
    assert reply["status"] == "exited" and has_failed(reply) and re.search(words, reply["content"])


@pytest.mark.once
def test_time_limits_hold_while_a_server_is_silent(hutch, net):
    net.tcp("a.test", 80, lambda connection: connection.makefile("rb").read())
    assert "TimeoutError" in fetch(hutch, "http://a.test/", *ALLOW_PLAIN, seconds=0.2)["content"]
    assert curl(hutch, "http://a.test/", *ALLOW_PLAIN, seconds=0.2)["exit_code"] == 28
    reply = web_fetch(hutch, "http://a.test/", *ALLOW_PLAIN, "--timeout", "200ms")
    assert reply["status"] == "timeout"


@pytest.mark.once
@each_client
def test_a_body_that_breaks_off_is_a_failure(hutch, net, client):
    site = net.https("a.test", stream(lambda: [b"half"], "Content-Length: 8"))
    assert has_failed(client(hutch, "https://a.test/", *ALLOW_A))
    site.respond = stream(lambda: [b"half"], "Content-Length: 4")
    assert not has_failed(client(hutch, "https://a.test/", *ALLOW_A))


@pytest.mark.once
def test_a_legacy_charset_reaches_code_unchanged(hutch, net):
    net.https("a.test", lambda _: (200, {"Content-Type": "text/html; charset=latin1"}, b"caf\xe9"))
    code = "new TextDecoder('latin1').decode(await (await fetch('https://a.test')).arrayBuffer())"
    assert hutch.tool("jsexec", ALLOW_A, code=code)["content"] == "café\n"
    shell(hutch, "curl https://a.test | cat >page", *ALLOW_A)
    assert (hutch.work / "page").read_bytes() == b"caf\xe9"


@pytest.mark.once
def test_a_certificate_must_be_trusted(hutch, net):
    site = net.https("a.test")
    assert not has_failed(web_fetch(hutch, "https://a.test/", *ALLOW_A))
    hutch.env |= dict.fromkeys(net.trust, str(net.make_certificate("stranger")))
    reply = web_fetch(hutch, "https://a.test/", *ALLOW_A)
    assert has_failed(reply) and "certificate" in reply["content"] and len(site.requests) == 1


@pytest.mark.once
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_requests_go_through_the_hosts_proxy(hutch, net, scheme):
    net.https("a.test")
    proxy = net.proxy("me:secret", {"a.test": net.names.pop("a.test")}, scheme)
    hutch.env["https_proxy"] = proxy.url
    assert has_failed(web_fetch(hutch, "https://b.test/", *ALLOW_A)) and not proxy.connections
    assert web_fetch(hutch, "https://a.test/", *ALLOW_A)["content"] == "hello from a.test/\n"


@pytest.mark.once
def test_credentials_do_not_follow_a_redirect_to_another_host(hutch, net):
    first, second = net.https("a.test", redirect_to("https://b.test/")), net.https("b.test")
    shell(hutch, "curl -L -u me:secret -b a=1 https://a.test", *ALLOW_A, "--allow-host", "b.test")
    assert {"Authorization", "Cookie"} <= set(first.requests[0].headers)
    assert not {"Authorization", "Cookie"} & set(second.requests[0].headers)


@pytest.mark.once
def test_responses_that_nobody_reads_do_not_pile_up(hutch, net):
    site = net.http("a.test")
    code = "for (let i = 0; i < 1100; i++) await fetch('http://a.test/'); 'done'"
    assert hutch.tool("jsexec", ALLOW_PLAIN, code=code)["content"] == "done\n"
    assert len(site.requests) == 1100


def api(request):
    """Some fixed pages. Any other tells what was asked, but for what each client may choose."""
    pages = {
        "/bytes.bin": (200, {}, BYTES),
        "/json": (200, {"Content-Type": "application/json", "X-Note": "caf\xe9"}, '{"a": "é"}'),
        "/cookies": (200, {"Set-Cookie": "a=1", "set-cookie": "b=2"}, ""),
        "/large": (200, {}, BYTES * 4096),
        "/missing": (404, {}, "no such page"),
        "/empty": (204, {}, ""),
        "/see-other": (303, {"Location": "/echo"}, "moved"),
        "/elsewhere": (307, {"Location": "/echo"}, ""),
        "/loop": (302, {"Location": "/loop"}, ""),
    }
    request.date_time_string = lambda: "today"
    if request.path in pages:
        return pages[request.path]
    shown = re.compile("x-|content-type|authorization|cookie|range|referer|accept$", re.I)
    headers = sorted((k.lower(), v) for k, v in request.headers.items() if shown.match(k))
    boundary = request.headers.get_boundary()
    body = request.body.rstrip() if boundary else request.body
    return f"{request.command} {request.path} {headers} {body}\n".replace(boundary or "~", "~")


LIKE_NODE = {
    "responses": """
        for (const path of ['json', 'missing', 'empty', 'see-other', 'json#x']) {
            const r = await fetch(`https://a.test/${path}`);
            console.log(r.ok, r.status, r.statusText, r.redirected, r.url, r.bodyUsed);
            console.log(await r.text(), r.bodyUsed);
        }
        const get = (path, init) => fetch(`https://a.test/${path}`, init), r = await get('json');
        console.log(r.headers.get('X-NOTE'), await r.clone().json(), (await r.blob()).type);
        await r.text().catch(error => console.log(error.name));
        console.log((await get('cookies')).headers.getSetCookie());
        console.log((await get('a?b[]=|')).redirected);
        console.log((await get('json', {method: 'HEAD'})).body);
        console.log((await get('see-other', {redirect: 'manual'})).headers.get('location'));""",
    "requests": """
        const form = new FormData(); form.append('a', 'é');
        form.append('f', new Blob(['x'], {type: 'text/csv'}), 'f.csv');
        const query = new URLSearchParams({a: 'b c'});
        for (const body of ['é', Uint8Array.of(0, 255), query, form, null])
            console.log(await (await fetch('https://a.test/echo', {method: 'post', body})).text());
        const init = {method: 'PUT', body: '{}', headers: [['X-A', '1'], ['x-a', '2']]};
        for (const path of ['see-other', 'elsewhere', 'é x?é']) {
            const request = new Request(new URL(path, 'https://a.test'), init);
            console.log(await (await fetch(request)).text());
        }""",
    "streams": """
        let size = 0;
        for await (const chunk of (await fetch('https://a.test/large')).body) size += chunk.length;
        const reader = (await fetch('https://a.test/large')).body.getReader();
        console.log(size, (await reader.read()).value[1], await reader.cancel());
        const all = await Promise.all([1, 2, 3].map(() => fetch('https://a.test/large')));
        for (const r of all.reverse()) console.log((await r.arrayBuffer()).byteLength);""",
    "failures": r"""
        const show = error => console.log(error.name, error.cause?.code?.match(/^E[A-Z]+$/)?.[0]);
        await fetch('/relative').catch(show);
        await fetch('https://a.test:444/').catch(show);
        await fetch('https://unknown.test/').catch(show);
        await fetch('https://a.test/loop').catch(error => console.log(error.name));
        await fetch('https://a.test/see-other', {redirect: 'error'}).catch(show);
        await fetch('https://a.test/', {body: 'a'}).catch(show);
        await fetch('https://a.test/', {headers: {a: 'b\nc: d'}}).catch(show);
        await fetch('https://a.test/', {signal: AbortSignal.abort()}).catch(show);""",
}
ALLOW_ALL = [*ALLOW_A, "--allow-host", "https://a.test:444", "--allow-host", "unknown.test"]


@pytest.mark.once
@pytest.mark.parametrize("name", LIKE_NODE)
def test_fetch_does_what_node_does(hutch, net, name):
    net.https("a.test", api)
    expected = hutch.host("node", "--input-type=module", "-e", LIKE_NODE[name]).stdout
    assert output_of(hutch.tool("jsexec", ALLOW_ALL, code=LIKE_NODE[name])) == expected


@pytest.mark.once
def test_requests_run_side_by_side_and_many_take_turns(hutch, net):
    all_are_here = threading.Barrier(8, timeout=60)
    net.http("a.test", lambda request: "1" if request.path == "/any" else str(all_are_here.wait()))
    code = """
        const get = path => fetch(`http://a.test/${path}`).then(response => response.text());
        const all = (count, path) => Promise.all(Array(count).fill(path).map(get));
        `${(await all(8, 'meet')).sort()} ${(await all(300, 'any')).join('').length}`"""
    assert hutch.tool("jsexec", ALLOW_PLAIN, code=code)["content"] == "0,1,2,3,4,5,6,7 300\n"


@pytest.mark.once
def test_a_timer_aborts_a_request_that_waits_for_its_head(hutch, net):
    net.tcp("a.test", 80, lambda connection: connection.makefile("rb").read())
    code = """
        const controller = new AbortController();
        setTimeout(() => controller.abort(), 50);
        await fetch('http://a.test/', {signal: controller.signal}).catch(error => error.name)"""
    assert hutch.tool("jsexec", ALLOW_PLAIN, code=code)["content"] == "AbortError\n"


LIKE_CURL = {
    "output": r"""
        curl -s $u/json $u/missing; curl -s $u/bytes.bin | md5sum
        curl -si $u/cookies; curl -sI $u/missing; curl -sD - -o /dev/null $u/empty
        curl -fsSLo large.bin $u/large; curl -sO $u/bytes.bin; curl -sio both.txt $u/json
        curl -s --create-dirs -o a/b/c -D head.txt $u/json; curl -sv $u/json 2>/dev/null
        curl -s -w 'é %{http_code}\t%{content_type} %{size_download} %{url_effective}\n' $u/json""",
    "data": r"""
        curl -s -d a=é -d @lines.txt $u; curl -s --data-binary @in.bin $u; curl -s --data-raw @a $u
        curl -sG --data-urlencode 'q=a b' -d n=1 "$u/?x"; curl -s --data-urlencode f@lines.txt $u
        echo '"é"' | curl -s --json @- $u; curl -s -XDELETE -d '' $u; curl -s -X POST $u
        curl -sT in.bin $u/up/; curl -sT lines.txt $u; curl -s --data-binary @<(echo a) $u
        curl -s -F a=é -F f=@in.bin -F 'h=<lines.txt' $u
        curl -s -F 'g=@lines.txt;type=text/csv;filename=g' $u""",
    "headers": r"""
        curl -s -H 'X-A: é' -H 'x-a:2' -H 'X-B;' -H 'Content-Type:' -d a -e from -b a=1 $u
        curl -s -u 'me:pä:ss' -H 'content-type: text/x' -d a --url $u; curl -s --oauth2-bearer t $u
        curl -s -H Accept: $u
        curl -s -r 0-9 $u/see-other $u; curl -sL -d a $u/see-other; curl -sL -d a $u/elsewhere""",
    "failures": r"""
        for words in "-f $u/missing" "--fail-with-body $u/missing" "-L -o /dev/null $u/loop" \
            $u:444 https://unknown.test "-o none/x $u" "--no-such-option $u" "-T none $u" \
            "-d a -T in.bin $u" "-m soon $u" -o
        do curl -s $words 2>/dev/null; echo " $?"; done
        curl -sf -w '%{http_code}\n' $u/missing; curl -s -w '%{http_code}\n' $u:444; echo $?""",
}


@pytest.mark.once
@pytest.mark.parametrize("name", LIKE_CURL)
def test_curl_does_what_the_real_one_does(hutch, net, name):
    def outcome(run):
        shutil.rmtree(hutch.work)
        write(hutch.work / "in.bin", BYTES[120:140])
        write(hutch.work / "lines.txt", "b=1\r\nc=é\n")
        output = run(f"u=https://a.test\n{LIKE_CURL[name]}")
        return output, {
            path: path.is_file() and path.read_bytes() for path in hutch.work.rglob("*")
        }

    net.https("a.test", api)
    expected, files = outcome(lambda script: hutch.host("bash", "-c", script).stdout)
    output, our_files = outcome(lambda script: output_of(shell(hutch, script, *ALLOW_ALL)))
    assert output == expected
    assert our_files == files


@pytest.mark.once
def test_curl_tries_again_as_often_as_asked(hutch, net):
    site = net.https("a.test", lambda _: (503, {}, "") if len(site.requests) < 4 else "up")
    command = "curl -fs --retry 1 --retry-delay 0.01 https://a.test; echo $?"
    assert shell(hutch, f"{command}; {command}", *ALLOW_A)["content"] == "22\nup0\n"


@pytest.mark.once
def test_curl_saves_no_more_than_max_file_size(hutch, net):
    net.https("a.test", stream(endless))
    reply = shell(hutch, "curl -o big https://a.test", *ALLOW_A, "--max-file-size", "1M")
    assert has_failed(reply) and (hutch.work / "big").stat().st_size == 2**20


@pytest.mark.once
def test_the_example_skill_and_its_tool_check_links(hutch, net):
    folder = shutil.copytree(ROOT / "examples/tools/link-status", hutch.outside / "tool")
    shutil.copy(BUILD / "tools/link_status.wasm", folder)
    skills = shutil.copytree(ROOT / "examples/skills", hutch.outside / "skills")
    flags = ["--tool-dir", folder, "--skill-dir", skills, *ALLOW_A]
    links = ["https://a.test", "https://a.test/missing", "https://a.test/loop", "https://b.test/"]
    write(hutch.work / "README.md", "\n".join(links))
    net.https("a.test", api)

    skill = hutch.tool("skill", flags, skill="check-links")["content"]
    search, check = map(json.loads, re.findall(r"```json(.*?)```", skill, re.S))
    found = re.findall(r"https://\S+", hutch.tool("grep", flags, **search)["content"])
    reply = hutch.tool("link-status", flags, **dict.fromkeys(check, found))
    assert reply["content"].startswith(
        f"ok {links[0]}\nbroken {links[1]}: status 404\nmoved {links[2]}: now /loop\n"
        f"unchecked {links[3]}: "
    )
    assert remedies(reply) == ["--allow-host https://b.test"]
