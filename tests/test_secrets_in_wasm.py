"""jsexec's fetch and the Wasm shell's curl send a secret to its own host, and never see it."""

import base64
import gzip
import json

import pytest
from network import allow
from test_secrets import KEY, PLACEHOLDER, SECRET, SPELLINGS, STARS, echo_key, keys_seen

FETCH = """
const response = await fetch(URL, {headers: {"X-Key": process.env.KEY}});
console.log([...response.headers, response.url, await response.text()].join("\\n"))
"""


@pytest.fixture(autouse=True)
def key(hutch):
    hutch.env["KEY"] = KEY


def shell(hutch, command, *flags):
    return hutch.tool("bash", ["--shell", "wasm", *SECRET, *flags], command=command)


def fetch(hutch, url, *flags):
    return hutch.tool("jsexec", [*SECRET, *flags], code=FETCH.replace("URL", json.dumps(url)))


def curl(hutch, url, *flags):
    return shell(hutch, f'curl -sSiL --compressed -H "X-Key: $KEY" {url}', *flags)


each_client = pytest.mark.parametrize("client", [fetch, curl])


@each_client
def test_it_is_sent_and_its_echo_is_masked(hutch, net, client):
    site, log = net.https("a.test", echo_key), hutch.scratch / "audit.jsonl"
    reply = client(hutch, "https://a.test/", "--audit-log", log)
    assert (reply["content"].count(STARS), keys_seen(site)) == (2, [KEY]), reply
    assert KEY not in str(reply) + log.read_text()
    assert '"event":"secret","name":"KEY"' in log.read_text()


@pytest.mark.once
@each_client
def test_a_redirect_takes_it_to_its_own_host_alone(hutch, net, client):
    ways = {
        "/": "/again",
        "/again": f"https://b.test/{KEY}",
        f"/{STARS}": "http://a.test/plain",
        "/plain": "https://a.test:8443/port",
        "/port": "https://a.test/back",
    }

    def respond(request):
        way = ways.get(request.path)
        return (307, {"Location": way}, "") if way else echo_key(request)

    own = net.https("a.test", respond)
    others = [net.https("b.test", respond), net.http("a.test", respond)]
    others.append(net.https("a.test", respond, 8443))
    flags = allow("b.test", "http://a.test", "https://a.test:8443")
    reply = client(hutch, "https://a.test/", *flags)
    assert (f"got {STARS}." in reply["content"], KEY in str(reply)) == (True, False), reply
    assert (keys_seen(own), list(map(keys_seen, others))) == ([KEY] * 3, [[PLACEHOLDER]] * 3)


@pytest.mark.once
@pytest.mark.parametrize("words", ['-u "me:$KEY" https://', 'https://"me:$KEY"@'])
def test_only_headers_get_it_and_basic_credentials_too(hutch, net, words):
    site = net.https("a.test", lambda request: request.headers["Authorization"])
    reply = shell(hutch, f'curl -sS -H Host:b.test -d "$KEY" {words}a.test/$KEY?$KEY')
    (request,) = site.requests
    assert base64.b64decode(request.headers["Authorization"][6:]).decode() == f"me:{KEY}"
    assert (request.path, request.body) == (f"/{PLACEHOLDER}?{PLACEHOLDER}", PLACEHOLDER.encode())
    assert (request.headers["Host"], reply["content"].count("*") >= len(KEY)) == ("a.test", True)


@pytest.mark.once
@each_client
def test_an_echo_is_masked_however_it_is_spelt_or_cut(hutch, net, client):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for byte in "\n".join(SPELLINGS).encode():
            request.wfile.write(b"1\r\n%c\r\n" % byte)
        request.wfile.write(f"0\r\nTrailer: {KEY}\r\n\r\n".encode())

    net.https("a.test", drip)
    lines = client(hutch, "https://a.test/")["content"].splitlines()[-len(SPELLINGS) :]
    assert list(map(len, lines)) == list(map(len, SPELLINGS)), lines
    assert all(line.count("*") >= len(KEY) for line in lines), lines


@pytest.mark.once
@pytest.mark.parametrize("header", ["Content-Encoding", "Transfer-Encoding"])
def test_no_compressed_body_gets_past_the_mask(hutch, net, header):
    def respond(request):
        if "gzip" in request.headers["Accept-Encoding"] or request.path == "/always":
            return 200, {header: "gzip", "Connection": "close"}, gzip.compress(KEY.encode())
        return KEY

    net.https("a.test", respond)
    assert shell(hutch, "curl -sS --compressed https://a.test/")["content"] == STARS
    assert "compressed its response" in shell(hutch, "curl -sS https://a.test/always")["content"]
    assert f"{header}: gzip" in shell(hutch, "curl -sSI https://a.test/always")["content"]


@pytest.mark.once
def test_a_server_that_cannot_prove_its_name_is_sent_nothing(hutch, net):
    site = net.https("b.test")
    net.names["a.test"] = site.address
    reply = shell(hutch, 'curl -sS -H "X-Key: $KEY" https://a.test/')
    assert (reply["exit_code"] != 0, site.connections, site.requests) == (True, 1, [])
