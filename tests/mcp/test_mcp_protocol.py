"""The protocol, over stdio: revisions, bad messages, limits, lists and prompts."""

import json

import pytest
from canned import IMAGE, make_skill, make_tool
from harness import write
from wire import (
    CAPABILITIES_KEY,
    LEGACY,
    MODERN,
    VERSION_KEY,
    StdioServer,
    encode,
    handshake,
    message,
    text_of,
    tool_call,
)

MAX_MESSAGE_SIZE = 16 << 20
ERAS = pytest.mark.parametrize("era", [LEGACY, MODERN])


def code_of(reply):
    return reply.get("error", {}).get("code")


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def test_a_probe_a_handshake_and_bad_lines_are_each_answered(hutch):
    server = StdioServer(hutch, era=None)
    found = server.ask(message("server/discover", era=MODERN))["result"]
    assert found["supportedVersions"][:2] == [MODERN, LEGACY]
    assert (found["resultType"], found["cacheScope"]) == ("complete", "private")
    assert found["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "hutch"
    greeting = server.ask(handshake())["result"]
    assert greeting["capabilities"] == found["capabilities"]
    assert greeting["instructions"] == found["instructions"]
    assert str(hutch.work) in greeting["instructions"]

    rows = [
        ("cut short", b'{"jsonrpc":"2.0","id":', None, -32700),
        ("not UTF-8", b'{"jsonrpc":"2.0","id":1,"method":"\xff"}', None, -32700),
        ("a NUL", b"\0", None, -32700),
        ("not an object", b"7", None, -32600),
        ("no jsonrpc", {"id": 1, "method": "ping"}, 1, -32600),
        ("no method", {"jsonrpc": "2.0", "id": 1}, 1, -32600),
        ("a null id", message("ping", id=None), None, -32600),
        ("a method with a NUL", message("ping\0x", id=1), 1, -32600),
        ("params in a list", message("ping", id=1) | {"params": [1]}, 1, -32602),
        ("an unknown method", message("resources/list", id=1), 1, -32601),
        ("a method too long to quote", message("x" + "é" * 2000, id=1), 1, -32601),
        ("a handshake without a version", message("initialize", id=1), 1, -32602),
        ("a call without a name", message("tools/call", id=1), 1, -32602),
        ("an unknown tool", tool_call('no\n"such"', {}, id=1), 1, -32602),
        ("arguments in a list", tool_call("bash", ["true"], id=1), 1, -32602),
        ("nested to the limit", message("ping", {"a": nested(62)}, id=1), 1, None),
        ("nested past it", message("ping", {"a": nested(63)}, id=1), 1, -32600),
        ("nested past any stack", b"[" * 10**6 + b"]" * 10**6, None, -32600),
        ("an id is text", message("ping", id='a\n"\0é'), 'a\n"\0é', None),
        ("an id keeps its digits", message("ping", id=2**63 + 1), 2**63 + 1, None),
    ]
    for why, body, identifier, code in rows:
        reply = server.ask(body)
        assert (reply["id"], code_of(reply)) == (identifier, code), why
    assert server.end() == []


@pytest.mark.once
@pytest.mark.parametrize(
    ("asked", "agreed", "is_structured"),
    [
        ("2024-11-05", "2024-11-05", False),
        ("2025-03-26", "2025-03-26", False),
        ("2025-06-18", "2025-06-18", True),
        (LEGACY, LEGACY, True),
        ("2031-01-01", LEGACY, True),
    ],
)
def test_the_handshake_agrees_on_a_revision(hutch, asked, agreed, is_structured):
    server = StdioServer(hutch, era=asked)
    assert server.greeting["protocolVersion"] == agreed
    reply = server.call("bash", command="echo hello")
    assert text_of(reply) == "hello\n"
    assert ("structuredContent" in reply["result"]) == is_structured
    assert "resultType" not in reply["result"]


def test_a_request_without_a_handshake_must_name_its_revision(hutch):
    server = StdioServer(hutch, era=None)
    rows = [
        ("complete", message("tools/list", era=MODERN), None),
        ("no _meta", message("tools/list"), -32602),
        ("no capabilities", message("tools/list", meta={VERSION_KEY: MODERN}), -32602),
        ("no version", message("tools/list", meta={CAPABILITIES_KEY: {}}), -32602),
        ("a legacy version", message("tools/list", era=MODERN, meta={VERSION_KEY: LEGACY}), -32600),
        ("a legacy ping needs no handshake", message("ping"), None),
        ("a modern ping does not exist", message("ping", era=MODERN), -32601),
    ]
    for why, body, code in rows:
        assert code_of(server.ask(body)) == code, why
    error = server.ask(message("tools/list", era=MODERN, meta={VERSION_KEY: "2031-01-01"}))["error"]
    assert (error["code"], error["data"]["requested"]) == (-32022, "2031-01-01")
    assert MODERN in error["data"]["supported"]


def test_notifications_responses_and_blank_lines_get_no_reply(hutch):
    server = StdioServer(hutch)
    call = tool_call("bash", {"command": "touch ran"})
    del call["id"]
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled"}
    server.send(call, cancel, cancel | {"params": {"requestId": 404}}, b"", b" \r")
    server.send({"jsonrpc": "2.0", "id": 1, "result": {}})
    assert server.call("bash", command="ls")["result"]["content"][0]["text"] == ""
    assert server.end() == []


def test_lines_may_come_in_pieces_or_from_a_file(hutch):
    server = StdioServer(hutch)
    first, second = encode(message("ping", id=1)), encode(message("ping", id=2))
    server.write(first + b"\r\n" + second[:9])
    assert server.receive()["id"] == 1
    server.write(second[9:])
    assert [json.loads(line)["id"] for line in server.end()] == [2]

    pings = b"\n".join(encode(message("ping", id=n)) for n in range(3000))
    with write(hutch.outside / "requests", b"\xef\xbb\xbf" + pings).open() as requests:
        output, _ = hutch.start([hutch.program, "mcp"], stdin=requests).communicate()
    assert [json.loads(line)["id"] for line in output.splitlines()] == list(range(3000))


def test_a_message_is_refused_only_past_the_size_limit(hutch):
    server = StdioServer(hutch)
    ping = encode(message("ping"))
    assert server.ask(ping.ljust(MAX_MESSAGE_SIZE))["result"] == {}
    for size in (MAX_MESSAGE_SIZE + 1, 2 * MAX_MESSAGE_SIZE + 5):
        assert "16 MiB" in server.ask(ping.rjust(size))["error"]["message"]
    assert server.ask(ping)["result"] == {}
    assert server.end() == []


def test_only_the_revision_that_has_batches_takes_them(hutch):
    initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [tool_call("bash", {"command": "echo one"}), initialized, message("ping"), 7]
    assert code_of(StdioServer(hutch).ask(batch)) == -32600

    server = StdioServer(hutch, era="2025-03-26")
    called, pinged, refused = server.ask(batch)
    assert (text_of(called), pinged["id"], code_of(refused)) == ("one\n", batch[2]["id"], -32600)
    assert [code_of(reply) for reply in server.ask([handshake()])] == [-32600]
    assert len(server.ask([message("ping")] * 64)) == 64
    assert code_of(server.ask([message("ping")] * 65)) == code_of(server.ask([])) == -32600
    server.send([initialized])
    assert server.end() == []


@ERAS
def test_every_tool_has_a_plain_schema_and_annotations(hutch, era):
    region = {"type": "string", "x-mcp-header": "Region"}
    make_tool(hutch.outside, "picture", {"content": "x"}, properties={"region": region})
    server = StdioServer(hutch, "--tool-dir", hutch.outside, era=era)
    listed = server.request("tools/list")["result"]
    assert ("ttlMs" in listed) == (era == MODERN)
    tools = {tool["name"]: tool for tool in listed["tools"]}
    for name, tool in tools.items():
        assert tool["description"] and tool["inputSchema"]["type"] == "object", name
        assert not {"oneOf", "anyOf", "allOf"} & tool["inputSchema"].keys(), name
    assert tools["picture"]["inputSchema"]["properties"] == {"region": {"type": "string"}}
    for name, reads_only in (("picture", True), ("bash", False)):
        hints = {
            "readOnlyHint": reads_only,
            "destructiveHint": not reads_only,
            "openWorldHint": False,
        }
        assert tools[name]["annotations"] == hints


@pytest.mark.once
def test_tools_that_can_reach_the_network_say_so(hutch):
    def open_tools(*flags):
        server = StdioServer(hutch, "--tool-dir", hutch.outside, *flags)
        tools = server.request("tools/list")["result"]["tools"]
        return {tool["name"] for tool in tools if tool["annotations"]["openWorldHint"]}

    make_tool(hutch.outside, "picture", {"content": ""})
    assert open_tools() == {"web-fetch"}
    with_a_host = open_tools("--allow-host", "a.test")
    assert with_a_host >= {"web-fetch", "bash", "jsexec", "picture"}
    assert not with_a_host & {"read", "write", "edit", "glob", "grep", "job", "skill"}


def test_images_follow_the_text(hutch):
    make_tool(hutch.outside, "picture", {"content": "A dot.", "images": [IMAGE]})
    server = StdioServer(hutch, "--tool-dir", hutch.outside)
    assert server.call("picture")["result"]["content"] == [
        {"type": "text", "text": "A dot."},
        {"type": "image", "mimeType": "image/png", "data": IMAGE["data"]},
    ]
    assert server.end() == []


@ERAS
def test_skills_are_prompts(hutch, era):
    who = {"name": "who", "description": "Whom to greet", "required": True}
    make_skill(hutch.outside, "greet", "{{how}} {{who}}.", who, {"name": "how", "default": "Hail"})
    make_skill(hutch.outside, "ponder", "Ponder $ARGUMENTS.")
    server = StdioServer(hutch, "--skill-dir", hutch.outside, era=era)
    prompts = {each["name"]: each for each in server.request("prompts/list")["result"]["prompts"]}
    assert prompts["greet"]["arguments"][0] == who
    assert "code-review" in prompts

    def get(name, **arguments):
        reply = server.request("prompts/get", name=name, arguments=arguments)
        return code_of(reply) or reply["result"]["messages"][0]["content"]["text"]

    assert 'Hail a="b"\nc.' in get("greet", who='a="b"\nc', how="")
    assert "Hi all." in get("greet", who="all", how="Hi")
    assert "Ponder the sea." in get("ponder", arguments="the sea")
    assert get("greet") == get("greet", who=7) == get("greet", who="a", when="b") == -32602
    assert get("absent") == -32602

    for typed, values in (("H", ["Hail"]), ("x", [])):
        reply = server.request(
            "completion/complete",
            ref={"type": "ref/prompt", "name": "greet"},
            argument={"name": "how", "value": typed},
        )
        assert reply["result"]["completion"]["values"] == values
    assert server.end() == []


@pytest.mark.once
@pytest.mark.parametrize(
    ("words", "cause"),
    [(["."], "only flags"), (["--no-token"], "--http"), (["--work-dir", "absent"], "absent")],
)
def test_a_bad_command_line_is_explained_on_stderr(hutch, words, cause):
    done = hutch.cli("mcp", *words)
    assert (done.returncode, done.stdout) == (125, "")
    assert cause in done.stderr
