"""Native programs reach what the rules allow, unchanged, and nothing else."""

import hashlib
import json
import os
import resource
import select
import signal
import socket
import struct
from pathlib import Path

import pytest
from harness import SECRET, remedies, wait_until, write
from network import CURL, OWN_ADDRESS, SITE_V6, allow

pytestmark = [pytest.mark.behaviour, pytest.mark.needs("network")]

TALK = """
import socket, sys
with socket.create_connection((sys.argv[1], sys.argv[2])) as server:
    server.sendall(sys.argv[3].encode().decode("unicode_escape").encode("latin-1"))
    server.shutdown(socket.SHUT_WR)
    sys.stdout.buffer.write(server.makefile("rb").read())
"""
CLIENTS = {
    "curl": ["curl", "-sS", "https://a.test/"],
    "python": [
        "python3",
        "-c",
        "import urllib.request as u; print(u.urlopen('https://a.test/').read().decode(), end='')",
    ],
    "node": [
        "node",
        "-e",
        "fetch('https://a.test/').then(r => r.text()).then(t => process.stdout.write(t))",
    ],
}


def talk(hutch, host, port, text, *flags):
    return hutch.run("python3", "-c", TALK, host, str(port), text, flags=flags)


def gate_of(process):
    children = Path(f"/proc/{process.pid}/task").glob("*/children")
    pids = [pid for file in children for pid in file.read_text().split()]
    return next(int(pid) for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "hutch-gate\n")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_an_allowed_name_and_no_other(hutch, net, client):
    site = net.https("a.test")
    for flags in ([], allow("b.test")):
        refused = hutch.run(*CLIENTS[client], flags=flags)
        assert refused.exit_code != 0
        assert [(d.operation, d.target, d.remedy) for d in refused.denials] == [
            ("connect", "https://a.test:443", "--allow-host https://a.test")
        ]
    assert (net.queries, site.connections) == ([], 0)

    allowed = hutch.run(*CLIENTS[client], flags=refused.denials[0].remedy.split())
    assert (allowed.stdout, allowed.denials) == ("hello from a.test/\n", [])
    assert set(net.queries) == {"a.test"}


def test_guests_get_no_proxy_variables(hutch, net):
    assert "proxy" not in hutch.ok("env", *allow("a.test")).lower()


def test_a_tcp_rule_carries_any_protocol_and_a_half_close(hutch, net):
    server = net.tcp("a.test", 7000)
    assert remedies(talk(hutch, "a.test", 7000, "x", *allow("tcp://a.test:7001"))) == [
        "--allow-host tcp://a.test:7000"
    ]
    assert server.connections == 0
    assert talk(hutch, "a.test", 7000, "ping", *allow("tcp://a.test:7000")).stdout == "ping"


def test_a_server_may_speak_first(hutch, net):
    net.tcp("a.test", 22, lambda client: client.sendall(b"banner\n"))
    script = "head -1 </dev/tcp/a.test/22"
    assert hutch.ok(script, *allow("tcp://a.test:22")) == "banner\n"
    assert hutch.ok(script, *allow("tcp://a.test:22"), "--block-url", "b.test/x") == "banner\n"
    refused = hutch.sh(script, *allow("https://a.test:22"))
    assert (refused.stdout, remedies(refused)) == ("", ["--allow-host tcp://a.test:22"])


def test_addresses_and_ranges_can_be_allowed(hutch, net):
    address = net.tcp("a.test", 7000).address
    net.tcp(SITE_V6, 7000)
    net.names["six.test"] = SITE_V6
    rules = allow("tcp://203.0.113.0/24:7000", f"tcp://[{SITE_V6}]:7000", "tcp://six.test:7000")
    for host in (address, f"::ffff:{address}", SITE_V6, "six.test"):
        assert talk(hutch, host, 7000, "ping", *rules).stdout == "ping"
    assert remedies(talk(hutch, "a.test", 7000, "x", *rules)) == ["--allow-host tcp://a.test:7000"]
    assert remedies(talk(hutch, address, 7000, "x", *allow("tcp://a.test:7000"))) == [
        f"--allow-host tcp://{address}:7000"
    ]


def test_one_port_of_the_hosts_loopback_is_reached_and_no_other(hutch, net):
    net.http("localhost", port=5432)
    other = net.http("localhost", port=5433)
    rule = allow("tcp://localhost:5432")
    for host in ("localhost", "127.0.0.1"):
        assert hutch.ok(f"{CURL} http://{host}:5432/", *rule) == f"hello from {host}:5432/\n"
    for flags in (rule, []):
        refused = hutch.sh(f"{CURL} http://localhost:5433/", *flags)
        assert (refused.exit_code, remedies(refused)) == (7, ["--allow-host tcp://localhost:5433"])
    assert other.connections == 0


@pytest.mark.needs("private_loopback")
def test_a_guests_own_server_comes_before_the_hosts(hutch, net):
    hosts = net.tcp("localhost", 5432)
    code = """
import socket
own = socket.create_server(("127.0.0.1", 5432))
socket.create_connection(("127.0.0.1", 5432)).sendall(b"own")
print(own.accept()[0].recv(9))
"""
    assert hutch.python(code, *allow("tcp://localhost:5432")).stdout == "b'own'\n"
    assert hosts.connections == 0


@pytest.mark.needs("private_loopback")
def test_a_guests_server_on_every_address_does_not_capture_that_port_elsewhere(hutch, net):
    net.tcp("a.test", 7000)
    code = """
import socket
own = socket.create_server(("", 7000))
far = socket.create_connection(("a.test", 7000))
far.sendall(b"far")
print(far.recv(9))
"""
    assert hutch.python(code, *allow("tcp://a.test:7000")).stdout == "b'far'\n"


def test_failures_look_as_they_do_outside(hutch, net):
    net.address_of("a.test")
    closed = talk(hutch, "a.test", 7000, "x", *allow("tcp://*.test:7000"))
    assert ("ConnectionRefusedError" in closed.stderr, closed.denials) == (True, [])
    unknown = talk(hutch, "gone.test", 7000, "x", *allow("tcp://*.test:7000"))
    assert unknown.exit_code == 1
    assert "cannot look up gone.test" in unknown.notices[0]


@pytest.mark.once
def test_a_failure_that_comes_after_the_connect_has_returned_is_explained(hutch, net):
    net.address_of("a.test")
    net.name_server_delay = 0.3
    result = talk(hutch, "a.test", 7000, "x", *allow("tcp://a.test:7000"))
    assert result.exit_code == 1
    assert result.notices == ["cannot connect to tcp://a.test:7000: Connection refused"]


@pytest.mark.parametrize("elsewhere", ["--secret=HOST_TOKEN@b.test", "--block-url=b.test/x"])
def test_a_rule_for_another_host_leaves_a_silent_client_alone(hutch, net, elsewhere):
    net.tcp("a.test", 7000, lambda client: client.sendall(client.recv(1) or b"you said nothing"))
    result = talk(hutch, "a.test", 7000, "", elsewhere, *allow("tcp://a.test:7000"))
    assert result.stdout == "you said nothing"


@pytest.mark.once
@pytest.mark.parametrize(
    "text",
    [
        "G",
        "CONNECT c.test:1 HTTP/1.1\r\n\r\n",
        "POST /attach HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\nraw",
    ],
)
def test_a_secret_for_another_host_leaves_a_tcp_rule_free(hutch, net, text):
    net.tcp("a.test", 7000)
    flags = ["--secret=HOST_TOKEN@b.test", *allow("tcp://a.test:7000")]
    assert talk(hutch, "a.test", 7000, text, *flags).stdout == text


@pytest.mark.once
def test_a_remedy_is_never_a_rule_that_is_there(hutch, net):
    net.tcp("a.test", 7000)
    flags = ["--block-url=b.test/x", *allow("tcp://a.test:7000")]
    result = talk(hutch, "a.test", 7000, "CONNECT b.test:80 HTTP/1.1\r\n\r\n", *flags)
    assert ("403" in result.stdout, remedies(result)) == (True, [""])


@pytest.mark.once
@pytest.mark.parametrize(
    ("words", "path"),
    [
        ("http://a.test/?q=é -H 'A: é' -d é", "/?q=%C3%A9"),
        ("--globoff 'http://a.test/a|b?c={d}^'", "/a|b?c={d}^"),
        ("--http2 -H 'Expect: 100-continue' -d a http://a.test/", "/"),
        ("--http1.0 -X PROPFIND http://a.test/", "/"),
    ],
)
def test_unusual_requests_pass_on_an_http_rule(hutch, net, words, path):
    site = net.http("a.test")
    output = hutch.ok(f"{CURL} {words} --next {words}", *allow("http://a.test"))
    assert output == f"hello from a.test{path}\n" * 2
    if "é" in words:
        assert (
            site.requests[1].headers["A"].encode("latin-1") == site.requests[1].body == "é".encode()
        )


@pytest.mark.once
def test_a_request_after_the_last_is_dropped_and_not_refused(hutch, net):
    site = net.http("a.test")
    requests = "".join(f"GET /{name} HTTP/1.0\\r\\nHost: a.test\\r\\n\\r\\n" for name in "ab")
    script = f"exec 3<>/dev/tcp/a.test/80; env printf '{requests}' >&3; cat <&3"
    result = hutch.sh(script, *allow("http://a.test"))
    assert (result.stdout.endswith("hello from a.test/a\n"), result.denials) == (True, [])
    assert [request.path for request in site.requests] == ["/a"]


@pytest.mark.once
def test_a_blocked_url_holds_for_a_target_that_is_not_ascii(hutch, net):
    site = net.http("a.test")
    flags = ["--block-url=a.test/é", *allow("http://a.test")]
    script = f"{CURL} --fail --request-target /{{}} http://a.test/"
    assert [hutch.sh(script.format(path), *flags).exit_code for path in "éè"] == [22, 0]
    assert [request.path for request in site.requests] == ["/%C3%A8"]


def test_a_reset_is_not_turned_into_an_end(hutch, net):
    def reset(client):
        client.recv(1)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    net.tcp("a.test", 7000, reset)
    code = "import socket; s = socket.create_connection(('a.test', 7000)); s.send(b'x'); s.recv(1)"
    assert "ConnectionResetError" in hutch.python(code, *allow("tcp://a.test:7000")).stderr


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_shared_address_opens_no_other_site(hutch, net, scheme):
    site = net.https("a.test", also=["b.test"]) if scheme == "https" else net.http("a.test")
    script = f"{CURL} --fail --connect-to b.test::a.test: {scheme}://b.test/"
    refused = hutch.sh(script, *allow(f"{scheme}://a.test"))
    assert refused.exit_code != 0
    assert (remedies(refused), site.requests) == ([f"--allow-host {scheme}://b.test"], [])
    both = allow(f"{scheme}://a.test", f"{scheme}://b.test")
    assert hutch.ok(script, *both) == "hello from b.test/\n"


def test_tls_that_names_no_server_needs_a_tcp_rule(hutch, net):
    net.https("a.test")
    script = "openssl s_client -brief -noservername -connect a.test:443 </dev/null"
    assert remedies(hutch.sh(script, *allow("a.test"))) == ["--allow-host tcp://a.test:443"]
    assert hutch.sh(script, *allow("tcp://a.test:443")).exit_code == 0


def test_a_hello_in_pieces_is_judged_whole(hutch, net):
    net.https("a.test", also=["b.test"])
    code = """
import socket, ssl, sys, time
sent = ssl.MemoryBIO()
try:
    ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, False, sys.argv[1]).do_handshake()
except ssl.SSLWantReadError:
    hello = sent.read()
server = socket.create_connection(("a.test", 443))
for at in range(5, len(hello), 100):
    part = hello[at : at + 100]
    server.sendall(hello[:3] + len(part).to_bytes(2, "big") + part)
    time.sleep(0.002)
print(server.recv(1)[0])
"""
    handshake, alert = "22\n", "21\n"
    for name, answer in (("a.test", handshake), ("b.test", alert)):
        assert hutch.run("python3", "-c", code, name, flags=allow("a.test")).stdout == answer


@pytest.mark.parametrize(
    "second",
    [
        r"GET / HTTP/1.1\r\nHost: b.test\r\n\r\n",
        r"GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
        r"GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n",
        r"GET / HTTP/1.1\r\nHost: a.test@b.test\r\n\r\n",
        r"CONNECT b.test:80 HTTP/1.1\r\nHost: a.test\r\n\r\n",
        r"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        r"GET /x/../%41dmin;v=1/users HTTP/1.1\r\nHost: a.test\r\n\r\n",
        r"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ],
)
@pytest.mark.once
def test_each_request_of_a_connection_is_judged(hutch, net, second):
    site = net.http("a.test")
    first = r"GET /first HTTP/1.1\r\nHost: a.test\r\n\r\n"
    flags = [*allow("http://a.test"), "--block-url", "a.test/admin"]
    refused = talk(hutch, "a.test", 80, first + second, *flags)
    assert len(refused.denials) == 1
    assert talk(hutch, "a.test", 80, first + first, *flags).stdout.count("hello") == 2
    assert {request.path for request in site.requests} == {"/first"}


def test_bodies_pass_whole_through_plain_http(hutch, net):
    body = os.urandom(6 << 20)
    write(hutch.work / "body", body)
    site = net.http("a.test", lambda request: request.body)
    script = f"""{CURL} -T body http://a.test/1 -o one -T - http://a.test/2 -o two <body
                 cmp body one && cmp body two"""
    hutch.ok(script, *allow("http://a.test"))
    assert [request.body == body for request in site.requests] == [True, True]
    assert site.connections == 1


def test_a_websocket_passes_on_an_http_rule(hutch, net):
    def upgrade(request):
        request.wfile.write(
            b"HTTP/1.1 101 Yes\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        )
        request.wfile.write(request.rfile.read(4))

    net.http("a.test", upgrade)
    code = r"""
import socket
server = socket.create_connection(("a.test", 80))
server.sendall(b"GET / HTTP/1.1\r\nHost: a.test\r\n")
server.sendall(b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
assert server.recv(999).endswith(b"\r\n\r\n")
server.sendall(b"\x81\x02hi")
print(server.recv(9))
"""
    assert hutch.python(code, *allow("ws://a.test")).stdout == "b'\\x81\\x02hi'\n"


@pytest.mark.parametrize(("scheme", "port"), [("http", 80), ("https", 443)])
def test_a_blocked_url_holds(hutch, net, scheme, port):
    site = getattr(net, scheme)("a.test")
    flags = [*allow(f"tcp://*.test:{port}"), "--block-url", "https://a.test/admin"]
    beside = hutch.ok(f"{CURL} {scheme}://a.test/administer", *flags)
    assert beside == "hello from a.test/administer\n"
    blocked = hutch.sh(f"{CURL} -H Host:b.test {scheme}://a.test/admin/x", *flags)
    assert "block_urls has https://a.test/admin" in blocked.stdout
    assert [(d.target, d.remedy) for d in blocked.denials] == [
        (f"{scheme}://a.test:{port}/admin/x", "")
    ]
    assert talk(hutch, "a.test", port, "unknown protocol", *flags).denials
    assert len(site.requests) == 1


@pytest.mark.parametrize("host", ["A.TEST", "a.test.", "user:pass@a.test", "%61.test"])
@pytest.mark.once
def test_spellings_of_a_name_are_one_target(hutch, net, host):
    site = net.http("a.test")
    script = f"{CURL} http://{host}/"
    assert remedies(hutch.sh(script, *allow("http://b.test"))) == ["--allow-host http://a.test"]
    assert hutch.sh(script, *allow("http://*"), "--block-url", "a.test").denials
    assert site.connections == 0
    assert hutch.ok(script, *allow("HTTP://A.test.")).startswith("hello")


def test_a_redirect_to_a_refused_host_makes_no_connection(hutch, net):
    net.https("a.test", lambda _: (302, {"Location": "https://b.test/"}, ""))
    second = net.https("b.test")
    script = f"{CURL} --location https://a.test/"
    assert remedies(hutch.sh(script, *allow("a.test"))) == ["--allow-host https://b.test"]
    assert (second.connections, "b.test" in net.queries) == (0, False)
    assert hutch.ok(script, *allow("a.test", "b.test")) == "hello from b.test/\n"


def test_a_name_that_resolves_to_a_blocked_address_is_not_connected_to(hutch, net):
    site = net.http("a.test")
    script = f"{CURL} http://a.test/"
    refused = hutch.sh(script, *allow("http://a.test"), "--block-network", "203.0.113.0/24")
    assert refused.denials[0].reason == f"block_networks 203.0.113.0/24 covers {site.address}"
    assert site.connections == 0
    assert hutch.ok(script, *allow("http://a.test"), "--block-network", "private")


@pytest.mark.parametrize("address", ["127.0.0.1", OWN_ADDRESS])
def test_a_wildcard_does_not_reach_this_machine(hutch, net, address):
    net.names["inner.a.test"] = address
    inner = net.http("inner.a.test")
    net.http("outer.a.test")
    script = f"{CURL} http://outer.a.test/ http://inner.a.test/"
    refused = hutch.sh(script, *allow("http://*.a.test"))
    assert (refused.stdout, inner.connections) == ("hello from outer.a.test/\n", 0)
    named = hutch.ok(script, *allow("http://*.a.test"), *refused.denials[0].remedy.split())
    assert named.endswith("hello from inner.a.test/\n")


UDP_SENDS = {
    "connect": "s.connect(to); s.send(b'ping')",
    "sendto": "s.sendto(b'ping', to)",
    "sendmsg": "s.sendmsg([b'ping'], [], 0, to)",
}


@pytest.mark.parametrize("way", UDP_SENDS)
@pytest.mark.needs("udp")
def test_udp_needs_a_rule_of_its_own(hutch, net, way):
    server = net.udp("a.test", 7000)
    code = f"""
import socket
s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(20); to = ("a.test", 7000)
{UDP_SENDS[way]}
print(s.recvfrom(9) == (b"ping", (socket.gethostbyname("a.test"), 7000)))
"""
    refused = hutch.python(code, *allow("*://*:*"))
    assert (refused.exit_code, server.datagrams) == (1, [])
    if way == "sendmsg":
        assert "--allow-host udp://HOST:PORT" in refused.notices[0]
    else:
        assert remedies(refused) == ["--allow-host udp://a.test:7000"]
    assert hutch.python(code, *allow("udp://a.test:7000")).stdout == "True\n"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_behind_a_proxy_only_what_is_allowed_reaches_it(hutch, net, scheme):
    site = net.https("far.test")
    proxy = net.proxy(f"me:{SECRET}", {"far.test": net.names.pop("far.test")})
    hutch.env[f"{scheme.upper()}_PROXY"] = proxy.url
    script = f"{CURL} --verbose {scheme}://far.test/"
    assert hutch.sh(script, *allow(f"{scheme}://b.test")).denials
    unchecked = hutch.sh(script, *allow(f"{scheme}://far.test"), "--block-network", "private")
    assert "has no address here" in unchecked.denials[0].reason
    assert proxy.connections == 0

    log = hutch.scratch / "audit.jsonl"
    look_around = f"{script}; env; cat /proc/*/environ /proc/*/cmdline; true"
    seen = hutch.sh(look_around, *allow(f"{scheme}://*.test"), "--audit-log", log)
    expected = "hello from far.test/" if scheme == "https" else "proxied http://far.test/"
    assert seen.stdout.startswith(expected)
    assert (len(proxy.requests), len(site.requests)) == (1, scheme == "https")
    assert SECRET not in str(seen) + log.read_text()


def test_a_proxy_is_told_the_address_that_was_checked_and_can_be_skipped(hutch, net):
    site = net.https("a.test")
    proxy = net.proxy("OFFICE\\me:p^w|@", {})
    hutch.env["https_proxy"] = proxy.url
    hutch.ok(f"{CURL} https://a.test/", *allow("*.test"))
    hutch.env["NO_PROXY"] = "other.test, .test"
    hutch.ok(f"{CURL} https://a.test/", *allow("*.test"))
    assert [request.path for request in proxy.requests] == [f"{site.address}:443"]


@pytest.mark.parametrize("more", [[], ["--secret=HOST_TOKEN@a.test"]], ids=["plain", "inspected"])
def test_a_proxy_may_be_reached_by_tls(hutch, net, more):
    net.https("a.test", lambda request: request.body)
    proxy = net.proxy("me:pw", {"a.test": net.names.pop("a.test")}, "https")
    hutch.env["all_proxy"] = proxy.url
    write(hutch.work / "body", os.urandom(3 << 20))
    script = f"{CURL} -T body https://a.test/ | cmp body && {CURL} http://a.test/"
    assert hutch.ok(script, *more, *allow("a.test", "http://a.test")) == "proxied http://a.test/\n"


@pytest.mark.once
def test_a_proxy_that_cannot_prove_its_name_is_sent_nothing(hutch, net):
    proxy = net.proxy("me:pw", {}, "https")
    net.names["other.test"] = proxy.address
    hutch.env["https_proxy"] = proxy.url.replace("proxy.test", "other.test")
    result = hutch.sh(f"{CURL} https://a.test/", *allow("a.test"))
    assert result.notices == ["cannot reach the host's proxy: hostname mismatch"]
    assert (proxy.connections, proxy.requests) == (1, [])


@pytest.mark.parametrize("answer", [b"HTTP/1.0 200 OK\n\n", b"HTTP/1.1 200\r\nVia: a\r\n\r\n"])
def test_a_greeting_may_come_with_a_proxys_answer(hutch, net, answer):
    def tunnel(client):
        assert client.recv(4096).startswith(b"CONNECT a.test:22 HTTP/1.1\r\n")
        client.sendall(answer + b"hello")

    net.tcp("proxy.test", 3128, tunnel)
    hutch.env["all_proxy"] = "proxy.test:3128"
    assert talk(hutch, "a.test", 22, "", *allow("tcp://a.test:22")).stdout == "hello"


def test_a_socks_proxy_is_given_the_name(hutch, net):
    def socks(client):
        client.recv(4096)
        client.sendall(b"\5\0")
        assert client.recv(4096) == b"\5\1\0\3\6a.test\0\x16"
        client.sendall(b"\5\0\0\1" + bytes(6))
        client.sendall(client.recv(4096).upper())

    net.tcp("proxy.test", 1080, socks)
    hutch.env["all_proxy"] = "socks5h://proxy.test"
    assert talk(hutch, "a.test", 22, "hello", *allow("tcp://a.test:22")).stdout == "HELLO"


def test_a_proxys_refusal_is_explained_without_its_password(hutch, net):
    hutch.env["https_proxy"] = net.proxy("me:right", {}).url.replace("right", SECRET)
    result = hutch.sh(f"{CURL} https://a.test/", *allow("a.test"))
    assert result.notices == ["the host's proxy answered 407 for a.test:443"]
    assert SECRET not in str(result)


def test_what_a_guest_sent_before_it_exited_arrives(hutch, net):
    digests = []
    net.tcp("a.test", 7000, lambda c: digests.append(hashlib.md5(c.makefile("rb").read()).digest()))
    body = write(hutch.work / "body", os.urandom(20 << 20))
    hutch.ok("cat body >/dev/tcp/a.test/7000", *allow("tcp://a.test:7000"))
    assert wait_until(lambda: digests, "it has come") == [hashlib.md5(body.read_bytes()).digest()]


def test_many_connections_at_once_work_up_to_the_limit(hutch, net):
    # The test's server needs more than the usual 1,024 descriptors. Hutch starts with just those.
    _, most = limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    hutch.tidy_up.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    hutch.restricted = ["prlimit", "--nofile=1024:4096", *hutch.restricted]
    net.tcp("a.test", 7000)
    code = """
import resource, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
held = []
try:
    while len(held) < 1100:
        server = socket.create_connection(("a.test", 7000))
        server.send(b"x")
        assert server.recv(1) == b"x"
        held.append(server)
except OSError:
    print(len(held))
"""
    result = hutch.python(code, *allow("tcp://a.test:7000"))
    assert result.stdout == "1024\n"
    assert result.notices == ["a sandbox may have at most 1024 connections at once"]


def test_if_the_gate_dies_the_network_is_closed_and_the_result_says_so(hutch, net):
    site = net.http("a.test")
    box = hutch.live(allowed_outbound_hosts=["http://a.test"])
    assert box.sh(f"{CURL} http://a.test/").exit_code == 0
    os.kill(gate_of(box.process), signal.SIGKILL)
    result = box.sh(f"{CURL} http://a.test/")
    assert (result.exit_code != 0, len(site.requests)) == (True, 1)
    assert any("the network is closed" in notice for notice in result.notices)
    assert box.sh("echo lives").stdout == "lives\n"


def test_the_gate_is_confined_and_ends_with_a_caller_that_is_killed(hutch, net):
    net.http("a.test")
    box = hutch.live(allowed_outbound_hosts=["http://a.test"])
    box.sh(f"{CURL} http://a.test/")
    gate = gate_of(box.process)
    status = Path(f"/proc/{gate}/status").read_text()
    assert all(line in status for line in ("Seccomp:\t2", "NoNewPrivs:\t1", f"CapEff:\t{0:016}"))
    ended = os.pidfd_open(gate)
    box.process.kill()
    wait_until(lambda: select.select([ended], [], [], 0)[0], "the gate has ended")
    os.close(ended)


def test_an_idle_gate_sleeps(hutch, net):
    net.https("a.test")
    box = hutch.live(allowed_outbound_hosts=["a.test"])
    assert box.sh(f"{CURL} https://a.test/").exit_code == 0
    threads = Path(f"/proc/{gate_of(box.process)}/task")
    wait_until(
        lambda: all("\nState:\tS" in file.read_text() for file in threads.glob("*/status")),
        "all its threads sleep",
    )


def test_denials_go_to_the_call_that_met_them(hutch, net):
    box = hutch.live(allowed_outbound_hosts=["a.test"])
    for name in ("b.test", "c.test"):
        box.begin("bash", "-c", f"sleep 0.1; {CURL} https://{name}/; echo {name}")
    for result in (box.next_result(), box.next_result()):
        assert remedies(result) == [f"--allow-host https://{result.stdout.strip()}"]


def test_a_policy_file_takes_the_network_keys(hutch, net):
    net.http("a.test")
    policy = {"allowed_outbound_hosts": [" HTTP://A.Test/ "], "publish": [3000, "3001:80"]}
    file = write(hutch.scratch / "policy.json", json.dumps(policy))
    assert hutch.ok(f"{CURL} http://a.test/", "--policy", file) == "hello from a.test/\n"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("--allow-host *.a.test https://X.a.test./p?q", 0, "https://x.a.test/p: allowed_outbound"),
        ("--allow-host *.a.test https://x.a.test", 0, "its address is still to be checked"),
        ("--allow-host a.test tcp://a.test:443", 0, "it must speak TLS"),
        ("--allow-host a.test tcp://a.test:22", 1, "add --allow-host tcp://a.test:22"),
        (f"--allow-host https://* https://{OWN_ADDRESS}", 1, "the wildcard https://* reaches"),
        ("--allow-host a.test --block-url a.test/x https://a.test/x/y", 1, "block_urls has a.test"),
        ("--secret KEY@a.test --block-url a.test/x https://a.test/y", 0, "has a.test"),
        (f"https://me:{SECRET}@a.test:0", 125, "a port is a number"),
    ],
)
@pytest.mark.once
def test_check_gives_the_rule_and_makes_no_traffic(hutch, net, words, code, said):
    done = hutch.cli("check", *words.split())
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True), done
    assert (net.queries, SECRET in done.stderr) == ([], False)
