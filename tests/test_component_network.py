"""A component that componentize-py has built uses sockets and HTTP, allowed and refused."""

import gzip
import json
import threading

import pytest
from harness import remedies
from network import allow

TALK = """
def talk(host, port):
    try:
        with socket.create_connection((host, port)) as server:
            server.sendall(b'echo')
            return server.recv(9).decode()
    except OSError as error:
        return type(error).__name__
"""


def lines_of(result):
    assert (result.status, result.exit_code, result.stderr) == ("exited", 0, ""), result
    return result.stdout.splitlines()


def test_a_socket_reaches_what_a_rule_allows_and_nothing_else(net, snippet):
    first, second = net.tcp("a.test", 7), net.tcp("b.test", 7)
    code = TALK + "print(talk('a.test', 7), talk('b.test', 7), talk('a.test', 8))"
    closed = snippet(code)
    assert lines_of(closed) == ["PermissionError PermissionError PermissionError"]
    assert (first.connections, net.queries) == (0, [])

    result = snippet(code, flags=remedies(closed)[0].split())
    assert lines_of(result) == ["echo PermissionError PermissionError"]
    assert remedies(result) == ["--allow-host tcp://b.test:7", "--allow-host tcp://a.test:8"]
    assert (second.connections, set(net.queries)) == (0, {"a.test"})


@pytest.mark.once
def test_sockets_meet_addresses_loopback_ports_and_blocked_networks(net, snippet):
    hosts = [("2001:db8::1", 7), ("localhost", 7), ("localhost", 8), ("a.test", 7)]
    servers = [net.tcp(*host) for host in hosts]
    code = TALK + f"for host in {hosts}: print(talk(*host))"
    flags = allow("tcp://[2001:db8::1]:7", "tcp://localhost:7", "tcp://a.test:7")
    result = snippet(code, flags=[*flags, f"--block-network={servers[3].address}/32"])
    assert lines_of(result) == ["echo", "echo", "ConnectionRefusedError", "PermissionError"]
    assert [server.connections for server in servers] == [1, 1, 0, 0]
    assert lines_of(snippet(code, flags=[*flags, *allow("tcp://localhost:8")])) == ["echo"] * 4


@pytest.mark.needs("udp")
def test_udp_needs_a_rule_of_its_own(net, snippet):
    server = net.udp("a.test", 7)
    code = """
peer = socket.getaddrinfo('a.test', 7, socket.AF_INET, socket.SOCK_DGRAM)[0][4]
for connected in False, True:
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        try:
            client.bind(('0.0.0.0', 0))
            if connected:
                client.connect(peer)
            client.send(b'echo') if connected else client.sendto(b'echo', peer)
            print(client.recv(9).decode())
        except PermissionError:
            print('refused')"""
    refused = snippet(code, flags=allow("tcp://a.test:7"))
    assert (lines_of(refused), server.datagrams) == (["refused"] * 2, [])
    assert lines_of(snippet(code, flags=remedies(refused)[0].split())) == ["echo"] * 2


@pytest.mark.needs("udp")
def test_it_cannot_listen_whatever_the_policy_though_native_code_can(hutch, net, snippet):
    code = """
import socket
for kind, port in (socket.SOCK_STREAM, 80), (socket.SOCK_DGRAM, 80), (socket.SOCK_DGRAM, 0):
    with socket.socket(type=kind) as server:
        try:
            server.bind(('127.0.0.1', port and 8000 + port))
            if kind == socket.SOCK_STREAM:
                server.listen()
            print('open')
        except PermissionError:
            print('refused')"""
    flags = [*allow("tcp://*:*", "udp://*:*"), "--publish=8080"]
    result = snippet(code, flags=flags)
    assert lines_of(result) == ["refused", "refused", "open"]
    assert [(denial.operation, denial.target) for denial in result.denials] == [
        ("listen", "tcp://127.0.0.1:8080"),
        ("listen", "udp://127.0.0.1:8080"),
    ]
    assert lines_of(hutch.python(code, *flags)) == ["open"] * 3


def test_http_reaches_what_a_rule_allows_and_nothing_else(hutch, net, snippet):
    first, second = net.https("a.test"), net.https("b.test")
    code = "for url in sys.argv[2:]: print(text_of(fetch(url)))"
    urls = ["https://a.test/x?y", "https://a.test/private/x", "https://b.test/", "http://a.test/"]
    closed = snippet(code, *urls)
    assert (lines_of(closed), net.queries) == (["HttpRequestDenied"] * 4, [])

    log = hutch.scratch / "audit"
    flags = [*remedies(closed)[0].split(), "--block-url=a.test/private", f"--audit-log={log}"]
    result = snippet(code, *urls, flags=flags)
    assert lines_of(result) == ["hello from a.test/x?y", *["HttpRequestDenied"] * 3]
    assert remedies(result)[1:] == ["--allow-host https://b.test", "--allow-host http://a.test"]
    assert (len(first.requests), second.connections) == (1, 0)
    records = list(map(json.loads, log.read_text().splitlines()))
    assert [record["status"] for record in records if record.get("method") == "GET"] == [200]


def test_requests_and_responses_pass_as_they_are(net, snippet):
    packed = gzip.compress(b"text")
    headers = {"Location": "/next", "Content-Encoding": "gzip", "X-Time": "12:30", "X-Empty": ""}
    site = net.http("a.test", lambda request: request.body or (302, headers, packed))
    code = """
body = os.urandom(3 << 20)
print(fetch('http://a.test/', 'PUT', [('x-a', b'1'), ('x-a', b'2: 3')], body)[2] == body)
status, headers, body = fetch('http://a.test/')
print(status, dict(headers)['x-time'], dict(headers)['x-empty'], body.hex())
print(fetch('http://a.test/', 'HEAD')[::2])"""
    assert lines_of(snippet(code, flags=allow("http://a.test"))) == [
        "True",
        f"302 b'12:30' b'' {packed.hex()}",
        "(302, b'')",
    ]
    assert [request.method for request in site.requests] == ["PUT", "GET", "HEAD"]
    assert site.requests[0].headers.get_all("x-a") == ["1", "2: 3"]


@pytest.mark.once
def test_a_request_of_known_size_goes_before_its_body_is_finished(net, snippet):
    net.http("a.test", lambda request: b"got " + request.body)
    code = """
print(text_of(fetch('http://a.test/', finish=False)))
print(text_of(fetch('http://a.test/', 'PUT', [('content-length', b'2')], b'ab', finish=False)))
print(text_of(fetch('http://a.test/', 'PUT', body=bytes((64 << 20) + 1))))"""
    result = snippet(code, flags=allow("http://a.test"))
    assert lines_of(result) == ["got", "got ab", "HttpRequestBodySize"]


@pytest.mark.once
def test_requests_run_side_by_side(net, snippet):
    all_are_here = threading.Barrier(8, timeout=60)
    net.http("a.test", lambda _: str(all_are_here.wait()))
    code = """
futures = [send('http://a.test/') for _ in range(8)]
print(*sorted(text_of(receive(future)) for future in futures))"""
    assert lines_of(snippet(code, flags=allow("http://a.test"))) == ["0 1 2 3 4 5 6 7"]


def stall(request):
    """Sends as much of a response as the path says, and waits until the client has gone."""
    if request.path != "/nothing":
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart")
    if request.path != "/cut":
        request.rfile.read()


@pytest.mark.once
def test_a_failed_exchange_is_an_error_that_says_why(net, snippet):
    net.http("a.test", stall)
    net.tcp("a.test", 82, lambda connection: connection.recv(4096))
    net.https("b.test")
    net.names["c.test"] = net.names["b.test"]
    code = """
for url in sys.argv[2:]:
    print(text_of(fetch(url, patience=0.5 if url.endswith(('nothing', 'part')) else None)))"""
    outcomes = {
        "http://a.test:81/": "ConnectionRefused",
        "http://a.test:82/": "ConnectionTerminated",
        "https://none.test/": "DestinationUnavailable",
        "http://a.test/cut": "cut short",
        "http://a.test/nothing": "ConnectionReadTimeout",
    }
    flags = allow("http://a.test:*", "c.test", "none.test")
    *said, certificate = lines_of(snippet(code, *outcomes, "https://c.test/", flags=flags))
    assert said == list(outcomes.values())
    assert "certificate" in certificate


def drip(request):
    request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while not threading.Event().wait(0.02):
        request.wfile.write(b".")


@pytest.mark.once
@pytest.mark.parametrize(
    "wait",
    [
        "fetch('http://a.test/')",
        "server = socket.create_connection(('a.test', 80))\n"
        "server.send(b'GET / HTTP/1.0\\r\\n\\r\\n')\n"
        "while server.recv(9): pass",
    ],
    ids=["http", "socket"],
)
def test_the_timeout_holds_while_a_response_drips(net, snippet, wait):
    site = net.http("a.test", drip)
    result = snippet(wait, flags=[*allow("tcp://a.test:80"), "--timeout=2s"])
    assert (result.status, len(site.requests)) == ("timeout", 1)


@pytest.mark.once
def test_what_a_call_leaves_waiting_ends_with_it(hutch, net, snippet):
    has_hung_up = threading.Event()

    def wait_for_the_end(request):
        (hutch.work / "asked").touch()
        request.rfile.read()
        has_hung_up.set()

    net.http("a.test", wait_for_the_end)
    net.http("b.test")
    box = hutch.live(allowed_outbound_hosts=["http://*.test"])
    leave = "kept = send('http://a.test/')\nwhile not os.path.exists('asked'): time.sleep(0.01)"
    assert box.run(snippet.path, leave).exit_code == 0
    assert has_hung_up.wait(20)
    for _ in range(2):
        result = box.run(snippet.path, "print(text_of(fetch('http://b.test/')))")
        assert lines_of(result) == ["hello from b.test/"]


@pytest.mark.once
def test_as_a_tool_it_has_the_sandboxs_network(hutch, net, snippet):
    net.https("a.test")
    snippet.install_as_tool("mine")
    code = "print(text_of(fetch('https://a.test/')))"
    assert hutch.tool("mine", allow("a.test"), code=code)["content"] == "hello from a.test/\n"
    refused = hutch.tool("mine", code=code)
    assert "HttpRequestDenied" in refused["content"]
    assert "--allow-host https://a.test" in json.dumps(refused)
