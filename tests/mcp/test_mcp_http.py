"""Streamable HTTP. Each server, and each socket that reaches it, is in the test's own network."""

import base64
import contextlib
from pathlib import Path

import pytest
from harness import write
from wire import (
    MODERN,
    TOKEN,
    VERSION_KEY,
    HttpServer,
    Network,
    Sleeper,
    cancellation,
    encode,
    events_of,
    held_until,
    message,
    reply_on,
    text_of,
    tool_call,
)


def bash(command, **options):
    return tool_call("bash", {"command": command}, **options)


def encoded(name):
    return f"=?base64?{base64.b64encode(name).decode()}?="


def test_each_refusal_runs_nothing_and_its_twin_is_let_in(hutch):
    server = HttpServer(hutch)
    own, port = f"http://{server.authority}", server.authority.split(":")[1]
    rows = [
        ("Authorization", f"Bearer {TOKEN}", None, 401),
        ("Authorization", f"bearer  {TOKEN}", f"Basic {TOKEN}", 401),
        ("Authorization", f"Bearer {TOKEN}", f"Bearer {TOKEN[:-1]}", 401),
        ("Authorization", f"Bearer {TOKEN}", f"Bearer {TOKEN[:-1]}5", 401),
        ("Authorization", f"Bearer {TOKEN}", f"Bearer {TOKEN}4", 401),
        ("Authorization", f"Bearer {TOKEN}", "Bearer ", 401),
        ("Host", f"LocalHost:{port}", f"rebound.test:{port}", 403),
        ("Host", "localhost", "localhost.rebound.test", 403),
        ("Host", "127.0.0.1", "127.0.0.1.rebound.test", 403),
        ("Host", f"[::1]:{port}", f"[::1]:{port}@rebound.test", 403),
        ("Host", "[::1]", "[::1", 403),
        ("Host", "127.0.0.1", "", 403),
        ("Origin", own, "http://page.test", 403),
        ("Origin", own, f"{own}.page.test", 403),
        ("Origin", own, "http://127.0.0.1:1", 403),
        ("Origin", None, "null", 403),
        ("Content-Type", "Application/JSON; charset=utf-8", "text/plain", 415),
        ("Content-Type", "application/json", None, 415),
        ("MCP-Protocol-Version", MODERN, None, 400),
        ("MCP-Protocol-Version", MODERN, "2025-11-25", 400),
        ("Mcp-Method", "tools/call ", None, 400),
        ("Mcp-Method", "tools/call", "tools/list", 400),
        ("Mcp-Name", "bash", None, 400),
        ("Mcp-Name", encoded(b"bash"), encoded(b"job"), 400),
        ("Mcp-Name", encoded(b"bash"), encoded(b"bash\0x"), 400),
        ("Mcp-Name", encoded(b"bash"), "=?base64?YmFzaA?=", 400),
    ]
    for row in rows:
        header, granted, refused, status = row
        reply = server.post(bash("touch refused", era=MODERN), {header: refused})
        assert reply.status == status, row
        assert reply.body["error"]["code"] == (-32020 if status == 400 else -32600), row
        assert ("WWW-Authenticate" in reply.headers) == (status == 401), row
        reply = server.post(bash("echo granted; ls", era=MODERN), {header: granted})
        assert (reply.status, text_of(reply.body)) == (200, "granted\n"), row
    server.end()


def test_statuses_follow_the_message(hutch):
    server = HttpServer(hutch)
    listing = message("tools/list", era=MODERN)
    future = message("tools/list", era=MODERN, meta={VERSION_KEY: "2031-01-01"})
    assert server.post(listing).status == 200
    assert server.post(listing, path="/").status == 404
    assert server.post(listing, {"Authorization": None}, path=f"/mcp?token={TOKEN}").status == 401
    for method in ("GET", "PUT", "OPTIONS", "DELETE"):
        reply = server.post(None, method=method)
        assert (reply.status, reply.headers["Allow"]) == (405, "POST, DELETE")
    rows = [
        (b"", 400, -32700),
        (b"{", 400, -32700),
        (future, 400, -32022),
        (message("ping", era=MODERN), 404, -32601),
        (tool_call("absent", {}, era=MODERN), 200, -32602),
    ]
    for body, status, code in rows:
        reply = server.post(body)
        assert (reply.status, reply.body["error"]["code"]) == (status, code), body
    assert server.post(encode(message("ping")).ljust(16 << 20)).status == 200
    assert server.post(encode(message("ping")).ljust((16 << 20) + 1)).status == 413
    server.end()


def test_a_legacy_client_needs_a_live_session(hutch):
    server = HttpServer(hutch)
    session = server.open_session()
    listing = message("tools/list")
    assert server.post(listing, session).status == 200
    assert server.post(listing, session | {"MCP-Protocol-Version": None}).status == 200
    assert server.post(listing, session | {"MCP-Protocol-Version": "\xff1999"}).status == 400
    assert server.post(listing, session | {"Mcp-Session-Id": None}).status == 400
    assert server.post(listing, session | {"Mcp-Session-Id": "0" * 64}).status == 404
    assert server.post(listing, session | {"Authorization": None}).status == 401
    assert server.post(message("absent"), session).status == 200
    reply = server.post({"jsonrpc": "2.0", "method": "notifications/initialized"}, session)
    assert (reply.status, reply.body) == (202, None)

    batch = [bash("echo one"), bash("echo two")]
    assert server.post(batch, session).status == 400
    replies = server.post(batch, server.open_session("2025-03-26")).body
    assert list(map(text_of, replies)) == ["one\n", "two\n"]

    sleeper = Sleeper()
    connection = server.begin(bash(sleeper.command), session)
    sleeper.wait_for_start()
    assert server.post(None, session, method="DELETE").status == 200
    assert reply_on(connection).body is None and not sleeper.is_alive()
    assert server.post(listing, session).status == 404
    server.end()


@pytest.mark.once
def test_the_stalest_session_makes_room(hutch):
    server = HttpServer(hutch)
    used, stale, *_ = (server.open_session() for _ in range(1024))
    assert server.post(message("ping"), used).status == 200
    server.open_session()
    assert [server.post(message("ping"), each).status for each in (used, stale)] == [200, 404]


def test_a_modern_client_cancels_by_leaving_and_a_legacy_one_by_saying_so(hutch):
    server = HttpServer(hutch)
    session, stranger = server.open_session(), server.open_session()
    modern, legacy = Sleeper(), Sleeper()
    call = bash(legacy.command)
    with (
        contextlib.closing(server.begin(bash(modern.command, era=MODERN))),
        contextlib.closing(server.begin(call, session)),
    ):
        modern.wait_for_start()
        legacy.wait_for_start()
        assert server.post(cancellation(call), stranger).status == 202
    modern.wait_for_end()
    assert text_of(server.post(bash("echo alive"), session).body) == "alive\n"
    assert legacy.is_alive()
    assert server.post(cancellation(call), session).status == 202
    legacy.wait_for_end()
    server.end()


def test_progress_streams_until_the_result_or_until_the_client_leaves(hutch):
    server = HttpServer(hutch)
    sleeper = Sleeper()
    staying, leaving = (
        server.begin(bash(command, era=MODERN, meta={"progressToken": token}))
        for token, command in enumerate((held_until("go"), sleeper.command))
    )
    with contextlib.closing(leaving), leaving.getresponse() as response:
        assert next(events_of(response))["params"]["progressToken"] == 1
        sleeper.wait_for_start()
    sleeper.wait_for_end()
    with contextlib.closing(staying), staying.getresponse() as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        events = events_of(response)
        first = next(events)
        write(hutch.work / "go", "")
        *beats, result = first, *events
    assert {beat["params"]["progressToken"] for beat in beats} == {0}
    assert text_of(result) == "released\n"
    server.end()


def test_a_signal_ends_the_server_and_its_calls(hutch):
    server = HttpServer(hutch)
    sleeper = Sleeper()
    with contextlib.closing(server.begin(bash(sleeper.command), server.open_session())):
        sleeper.wait_for_start()
        server.end()
    assert not sleeper.is_alive()


@pytest.mark.once
def test_the_token_is_given_or_made_and_reaches_no_guest(hutch):
    network = Network(hutch)
    given = HttpServer(hutch, network=network)
    seen = given.post(bash("env; cat /proc/*/environ /proc/*/cmdline", era=MODERN))
    assert "PATH=" in text_of(seen.body)
    command_line = Path(f"/proc/{given.process.pid}/cmdline").read_text()
    assert TOKEN not in given.said + command_line + text_of(seen.body)

    first, second = (HttpServer(hutch, token=None, network=network) for _ in range(2))
    for maker, status in ((second, 401), (first, 200)):
        first.token = maker.said.split("token is ")[1].split()[0]
        assert first.post(message("ping")).status == status

    unlocked = HttpServer(hutch, "--no-token", token=None, network=network)
    assert "any user" in unlocked.said and unlocked.post(message("ping")).status == 200
    assert unlocked.post(message("ping"), {"Origin": "http://page.test"}).status == 403


@pytest.mark.once
def test_it_listens_only_on_the_loopback_and_with_a_usable_token(hutch):
    network = Network(hutch)
    for address in ("localhost:8931", "127.0.0.2:0"):
        server = HttpServer(hutch, address=address, network=network)
        assert server.authority.split(":")[0] == address.split(":")[0]
    assert server.post(message("ping")).status == 200

    rows = [(bad, TOKEN, "loopback") for bad in ("0.0.0.0:0", "[::]:0", "a.test:0", "65536", "")]
    rows += [("8931", TOKEN, "in use"), ("0", "", "not empty"), ("0", "a b", "without spaces")]
    for address, token, cause in rows:
        command = [*network.enter, hutch.program, "mcp", f"--http={address}"]
        done = hutch.host(*command, env=hutch.env | {"HUTCH_MCP_TOKEN": token}, check=False)
        assert done.returncode == 125 and cause in done.stderr, address
