"""A secret reaches its own host in a header, and is seen nowhere else."""

import base64
import gzip
import html
import json
import os
import subprocess
import threading
from urllib.parse import quote, quote_plus

import pytest
from harness import write
from network import CURL, allow

KEY = "dummy/key+7c1e=4b9d"
PLACEHOLDER, STARS = "hutch-secret-KEY-placeholder", "*" * len(KEY)
SECRET = ["--secret", "KEY@https://a.test"]
SEND = f'{CURL} -H "X-Key: $KEY"'
CLIENTS = {
    "curl": f"{SEND} https://a.test/",
    "wget": 'wget -qO- --header "X-Key: $KEY" https://a.test/',
    "python": """python3 -c 'import os, urllib.request as u
request = u.Request("https://a.test/", headers={"X-Key": os.environ["KEY"]})
print(u.urlopen(request).read().decode())'""",
    "node": """node -e 'fetch("https://a.test/", {headers: {"X-Key": process.env.KEY}})
                        .then(response => response.text()).then(console.log)'""",
}
GO_CLIENT = """
package main
import ("io"; "net/http"; "os")
func main() {
    request, _ := http.NewRequest("GET", "https://a.test/", nil)
    request.Header.Set("X-Key", os.Getenv("KEY"))
    response, err := http.DefaultClient.Do(request)
    if err != nil { panic(err) }
    io.Copy(os.Stdout, response.Body)
}
"""


@pytest.fixture(autouse=True)
def key(hutch):
    hutch.env["KEY"] = KEY + "\r\n"  # As a file that was saved on Windows gives it.


def keys_seen(site):
    return [request.headers["X-Key"] for request in site.requests]


def echo_key(request):
    return 200, {"X-Echo": request.headers["X-Key"]}, f"got {request.headers['X-Key']}."


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_sends_it_with_no_set_up_and_its_echo_is_masked(hutch, net, client):
    site = net.https("a.test", echo_key)
    assert hutch.ok(CLIENTS[client], *SECRET).strip() == f"got {STARS}."
    assert keys_seen(site) == [KEY]


@pytest.mark.once
def test_a_go_program_sends_it_with_no_set_up(hutch, net):
    site, source = net.https("a.test"), write(hutch.work / "main.go", GO_CLIENT)
    # With an empty cache Go compiles its library too, which is quicker unoptimised and without C.
    build = ["go", "build", "-gcflags=all=-N -l", "-o", hutch.work / "client", source]
    subprocess.run(build, check=True, env=os.environ | {"CGO_ENABLED": "0"})
    assert (hutch.ok("./client", *SECRET), keys_seen(site)) == ("hello from a.test/\n", [KEY])


def test_it_is_nowhere_in_the_jail_the_result_or_the_audit_log(hutch, net):
    site, log = net.https("a.test", echo_key), hutch.scratch / "audit.jsonl"
    script = f"""{SEND} --include --verbose https://a.test/page; echo $KEY
        cat /proc/*/environ /proc/*/cmdline /etc/gitconfig; grep -rh "PRIVATE KEY" /etc/hutch"""
    result = hutch.sh(script, *SECRET, "--audit-log", log)
    assert (f"X-Echo: {STARS}" in result.stdout, PLACEHOLDER in result.stdout) == (True, True)
    assert keys_seen(site) == [KEY]
    assert KEY not in str(result) + log.read_text()
    assert "BEGIN" not in result.stdout
    lines = {line["event"]: line for line in map(json.loads, log.read_text().splitlines())}
    assert (lines["http"]["url"], lines["secret"]["name"]) == ("https://a.test/page", "KEY")


def test_only_headers_get_it_and_basic_credentials_too(hutch, net):
    site = net.https("a.test", lambda request: request.headers["Authorization"])
    echoed = hutch.ok(f'{CURL} -d "$KEY" "https://me:$KEY@a.test/$KEY?$KEY"', *SECRET)
    (request,) = site.requests
    assert base64.b64decode(request.headers["Authorization"][6:]).decode() == f"me:{KEY}"
    assert (request.path, request.body) == (f"/{PLACEHOLDER}?{PLACEHOLDER}", PLACEHOLDER.encode())
    assert echoed.count("*") >= len(KEY)


@pytest.mark.parametrize(
    "way",
    [
        "https://b.test/",
        "--location https://a.test/away",
        "-H Host:b.test https://a.test/",
        "-H Host:a.test --connect-to b.test::a.test: https://b.test/",
        "--connect-to a.test::b.test: https://a.test/",
        "https://a.test:8443/",
        "http://a.test/",
    ],
)
def test_any_other_recipient_sees_only_the_placeholder(hutch, net, way):
    def respond(request):
        return (307, {"Location": "https://b.test/"}, "") if request.path == "/away" else ""

    sites = [net.https("a.test", respond, also=["b.test"]), net.https("a.test", port=8443)]
    sites.append(net.http("a.test"))
    hutch.ok(f"{SEND} {way}", *SECRET, *allow("b.test", "*://a.test:8443", "http://a.test"))
    seen = [r.headers["X-Key"] for site in sites for r in site.requests if r.path == "/"]
    assert seen == [PLACEHOLDER]


def test_it_may_have_several_hosts_and_a_plain_one(hutch, net):
    sites = [net.https("x.a.test", echo_key), net.http("localhost", echo_key, 8080)]
    flags = ["--secret", "KEY@*.a.test", "--secret", "KEY@http://localhost:8080"]
    output = hutch.ok(f"{SEND} https://x.a.test/ http://localhost:8080/", *flags)
    assert (output, list(map(keys_seen, sites))) == (f"got {STARS}." * 2, [[KEY], [KEY]])


@pytest.mark.parametrize("fault", ["hostname mismatch", "unable to get local issuer"])
def test_a_server_that_cannot_prove_its_name_is_sent_nothing(hutch, net, fault):
    site = net.https("b.test" if "hostname" in fault else "a.test")
    net.names["a.test"] = site.address
    if "issuer" in fault:
        hutch.env = {name: value for name, value in hutch.env.items() if name not in net.trust}
    result = hutch.sh(f"{SEND} --insecure https://a.test/", *SECRET)
    assert (result.exit_code, site.requests) == (35, [])
    assert fault in result.notices[0]


def test_other_hosts_are_not_inspected_and_each_sandbox_has_its_own_authority(hutch, net):
    net.https("a.test")
    net.https("b.test")
    script = "openssl s_client -connect {}:443 </dev/null 2>&1 | grep -m1 ^issuer; "
    script = script.format("a.test") + script.format("b.test") + "head -3 $SSL_CERT_FILE"
    first, second = (hutch.ok(script, *SECRET, *allow("b.test")).splitlines() for _ in range(2))
    assert ("Hutch" in first[0], "Hutch" in first[1], first[2:] == second[2:]) == (
        True,
        False,
        False,
    )


def test_a_program_that_pins_its_authority_is_told_why_it_fails(hutch, net):
    net.https("a.test")
    result = hutch.sh(f"{CURL} --cacert {net.authority} https://a.test/", *SECRET)
    assert (result.exit_code, "$SSL_CERT_FILE" in result.notices[0]) == (60, True)


SPELLINGS = [
    KEY.upper(),
    quote(KEY.lower()),
    KEY,
    quote(KEY, safe=""),
    quote(KEY),
    quote(KEY, safe="").lower(),
    KEY.replace("/", "\\/"),
    KEY.replace("/", "&#x2F;").replace("+", "&#43;").replace("=", "&#061;"),
    KEY.replace("+", "\\u002B").replace("=", "\\u003d"),
    *(base64.b64encode(f"{'x' * before}{KEY}".encode()).decode() for before in range(3)),
]


@pytest.mark.parametrize("framing", ["length", "chunked", "close"])
def test_an_echo_is_masked_however_it_is_spelt_or_cut(hutch, net, framing):
    body = "\n".join(SPELLINGS).encode()
    header = {"length": f"Content-Length: {len(body)}", "chunked": "Transfer-Encoding: chunked"}

    def drip(request):
        request.wfile.write(f"HTTP/1.1 200 {KEY}\r\n{header.get(framing, 'A: b')}\r\n\r\n".encode())
        for byte in body:
            request.wfile.write((b"1\r\n%c\r\n" if framing == "chunked" else b"%c") % byte)
        if framing == "chunked":
            request.wfile.write(f"0\r\nTrailer: {KEY}\r\n\r\n".encode())
        request.connection.unwrap()

    net.https("a.test", drip)
    head, got = hutch.ok(f"{CURL} --include https://a.test/", *SECRET).split("\r\n\r\n")
    assert (head.startswith(f"HTTP/1.1 200 {STARS}\r\n"), len(got)) == (True, len(body))
    assert all(line.count("*") >= len(KEY) for line in got.split("\n"))


@pytest.mark.once
@pytest.mark.parametrize(
    ("value", "spell"),
    [
        ("dummy key é/1", quote_plus),
        ('"dummy\\key%25"', json.dumps),
        ('"dummy\\key%25"', quote),
        ("&dummy<'key'>", html.escape),
        ("dummy%25key\\\\1", str),
        ("dummy-k~~~ey???", lambda key: base64.urlsafe_b64encode(key.encode()).decode()),
        ("dummy-k~~~ey???", lambda key: quote(base64.b64encode(key.encode()), safe="")),
    ],
)
def test_a_secret_with_punctuation_is_masked_whole(hutch, net, value, spell):
    hutch.env["KEY"] = value
    net.https("a.test", lambda _: f"<{spell(value)}>")
    assert set(hutch.ok(CLIENTS["curl"], *SECRET)) - {'"'} == set("<*>")


def test_a_secret_that_holds_another_is_masked_whole(hutch, net):
    hutch.env["LONGER"] = longer = f"id:{KEY}:more"

    def drip(request):
        request.wfile.write(
            f"HTTP/1.1 200 {longer}\r\nContent-Length: {len(longer)}\r\n\r\n".encode()
        )
        for byte in longer.encode():
            request.wfile.write(b"%c" % byte)

    net.https("a.test", drip)
    output = hutch.ok(f"{CURL} --include https://a.test/", *SECRET, "--secret", "LONGER@a.test")
    assert output.count("*") == 2 * len(longer), output


@pytest.mark.parametrize("head", ["A: " + "b" * 200_000, "Content-Length: many"], ids=len)
@pytest.mark.once
def test_a_response_that_cannot_be_masked_is_explained(hutch, net, head):
    def respond(request):
        request.wfile.write(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n{KEY}".encode())

    net.https("a.test", respond)
    result = hutch.sh(CLIENTS["curl"], *SECRET)
    assert (result.stdout, "could not be masked" in result.notices[0]) == ("", True)


def test_no_compressed_body_gets_past_the_mask(hutch, net):
    def respond(request):
        if "gzip" in request.headers["Accept-Encoding"] or request.path == "/always":
            return 200, {"Content-Encoding": "gzip"}, gzip.compress(KEY.encode())
        return KEY

    net.https("a.test", respond)
    assert hutch.ok(f"{CURL} --compressed https://a.test/", *SECRET) == STARS
    unasked = hutch.sh(f"{CURL} --compressed https://a.test/always", *SECRET)
    assert (unasked.stdout, "compressed its response" in unasked.notices[0]) == ("", True)


@pytest.mark.once
@pytest.mark.parametrize("coding", ["", "Identity "])
def test_a_coding_that_changes_nothing_passes(hutch, net, coding):
    net.https("a.test", lambda _: (200, {"Content-Encoding": coding}, KEY))
    assert hutch.ok(CLIENTS["curl"], *SECRET) == STARS


def test_a_reply_streams(hutch, net):
    seen = threading.Event()

    def stream(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n")
        seen.wait()
        request.wfile.write(b"3\r\ntwo\r\n0\r\n\r\n")

    net.https("a.test", stream)
    client = hutch.start([hutch.program, "run", *SECRET, "--", "curl", "-sN", "https://a.test/"])
    assert client.stdout.readline() == b"one\n"
    seen.set()
    assert (client.stdout.read(), client.wait()) == (b"two", 0)


def test_large_bodies_and_empty_ones_pass_on_one_connection(hutch, net):
    write(hutch.work / "body", os.urandom(20 << 20))
    empty = {"/204": (204, {}, ""), "/304": (304, {"Transfer-Encoding": "chunked"}, "")}
    site = net.https("a.test", lambda request: empty.get(request.path, request.body))
    script = f"""{CURL} -I https://a.test/ --next https://a.test/204 https://a.test/204 \
        --next -T body https://a.test/1 -o one -T - https://a.test/2 -o two <body &&
        cmp body one && cmp body two"""
    hutch.ok(script, *SECRET)
    assert (len(site.requests), site.connections) == (5, 1)


WEBSOCKET = r"""
import os, socket, ssl, struct
server = ssl.create_default_context().wrap_socket(
    socket.create_connection(("a.test", 443)), server_hostname="a.test")
server.sendall(f"GET / HTTP/1.1\r\nHost: a.test\r\nX-Key: {os.environ['KEY']}\r\n".encode())
server.sendall(b"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Extensions: z\r\n\r\n")
stream = server.makefile("rb")
while stream.readline().strip():
    pass
message = b""
while True:
    first, size = stream.read(2)
    size = size if size < 126 else int.from_bytes(stream.read(2 if size == 126 else 8), "big")
    payload = stream.read(size)
    if first & 8:
        print("control", payload.decode())
        server.sendall(b"\x8a\x80keys")
        continue
    message += payload
    if first & 128:
        print(len(message), message[-40:].decode().lstrip("x"))
        break
"""


def test_a_websocket_works_and_is_masked_across_frames(hutch, net):
    def upgrade(request):
        start, end = b"x" * 1_000_000 + KEY[:9].encode(), KEY[9:].encode()
        request.wfile.write(
            b"HTTP/1.1 101 Yes\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
            + b"\x01\x7f%b%b" % (len(start).to_bytes(8, "big"), start)
            + b"\x89%c%b" % (len(KEY), KEY.encode())
        )
        assert request.rfile.read(6) == b"\x8a\x80keys"
        request.wfile.write(b"\x80%c%b" % (len(end), end))

    site = net.https("a.test", upgrade)
    result = hutch.python(WEBSOCKET, *SECRET)
    assert result.stdout == f"control {STARS}\n{1_000_000 + len(KEY)} {STARS}\n", result
    assert (keys_seen(site), site.requests[0].headers["Sec-WebSocket-Extensions"]) == ([KEY], None)


def test_it_passes_through_the_hosts_proxy_inside_tls(hutch, net):
    site = net.https("a.test", echo_key)
    hutch.env["https_proxy"] = net.proxy("me:pw", {"a.test": net.names.pop("a.test")}).url
    assert (hutch.ok(CLIENTS["curl"], *SECRET), keys_seen(site)) == (f"got {STARS}.", [KEY])


def test_git_pushes_with_it(hutch, net, tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "project"], check=True)
    site = net.git("a.test", tmp_path)
    serve, wanted = site.respond, base64.b64encode(f"x-access-token:{KEY}".encode()).decode()
    site.respond = lambda request: (
        serve(request)
        if request.headers["Authorization"] == f"Basic {wanted}"
        else (401, {"WWW-Authenticate": "Basic"}, "")
    )
    script = """git init -q ~/repo && cd ~/repo && git commit -q --allow-empty -m pushed &&
                git push -q https://a.test/project HEAD:trunk"""
    assert hutch.sh(script, *allow("a.test")).exit_code == 128
    hutch.ok(script, *SECRET)
    log = ["git", "-C", tmp_path / "project", "log", "--format=%s", "trunk"]
    assert subprocess.check_output(log) == b"pushed\n"


@pytest.mark.parametrize(
    ("flags", "value", "said"),
    [
        (["--secret", "MISSING@a.test"], KEY, "MISSING is not set"),
        (["--secret", f"KEY={KEY}@a.test"], KEY, "write NAME@PATTERN"),
        (["--secret", "KEY@tcp://a.test:22"], KEY, "https or http"),
        (["--secret", "KEY@https://*"], KEY, "name the host"),
        ([*SECRET, "--env", "KEY"], KEY, "env would show guests"),
        ([*SECRET, "--env", f"URL=https://me:{KEY}@a.test"], KEY, "in URL"),
        (SECRET, "short", "8 to 16,384 bytes"),
        (SECRET, f"{KEY}\nX-More: 1", "a line break"),
    ],
)
@pytest.mark.once
def test_a_bad_secret_is_explained_and_not_shown(hutch, flags, value, said):
    hutch.env["KEY"] = value
    done = hutch.cli("run", *flags, "--", "true")
    assert (done.returncode, said in done.stderr, KEY in done.stderr) == (125, True, False), done


def test_certificates_in_the_work_dir_are_guarded_and_no_link_there_is_followed(hutch):
    write(hutch.work / "ca.pem", "")
    (hutch.work / "link.pem").symlink_to(hutch.secret)
    assert hutch.sh("echo more >>ca.pem", *SECRET).exit_code == 0
    hutch.env |= {"SSL_CERT_FILE": "ca.pem", "PIP_CERT": "link.pem"}
    result = hutch.sh(f"cat $PIP_CERT {hutch.secret}; echo more >>ca.pem", *SECRET)
    assert (result.exit_code, hutch.secret.read_text() in result.stdout) == (1, False)
