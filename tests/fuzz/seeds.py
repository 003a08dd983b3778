"""Where each fuzz target starts. An input that once found a fault stays here, with the reason."""

import base64
import json
import re
import struct
from pathlib import Path


def encoded(part):
    if isinstance(part, dict | list):
        part = json.dumps(part)
    return part.encode() if isinstance(part, str) else part


def parts(*items):
    return b"|~|".join(map(encoded, items))


POLICY = [
    parts(
        {
            "allowed_outbound_hosts": ["a.test", "*://*.b.test:*", "tcp://10.0.0.0/8:80..90"],
            "block_networks": ["private", "192.0.2.0/24", "2001:db8::/32"],
            "block_urls": ["a.test/admin/*/x", "https://*.b.test:8443"],
            "secrets": ["TOKEN@https://api.a.test"],
        },
        "https://u:p@A.test./admin/%2e%2e/y;z/x?q=1#f",
        "192.0.2.7",
        "http://c.b.test:81/a\\..\\b",
        "tcp://0xa.1:85",
    ),
    parts(
        {
            "allowed_outbound_hosts": ["https://*", "udp://[fd00::]/8:53", "http://localhost:80"],
            "block_urls": ["127.0.0.1/a"],
            "env": {"https_proxy": "http://p.test:3128", "no_proxy": ".a.test, 10.0.0.0/8,b:1"},
        },
        "https://[64:ff9b::a00:1]/",
        "::ffff:198.51.100.1",
        "https://x.a.test/é",
        "udp://[fd00::1]:53",
        "http://[::1]/a/b",
    ),
    parts(
        '\ufeff{"timeout": "1.5e1 ms", /* c */ "max_memory": "512MiB", "fuel": 1e9,\r\n'
        '"max_output": "none", "allow_process_spawn": false, "env": ["A=b", "PATH"],}'
    ),
    parts({"max_cpu_time": 2, "max_stack": "64K", "max_processes": 9, "max_file_size": "1G"}),
    parts({"work_dir": ".", "home": "AUTO", "stage": "s", "map_dirs": ["a::/b/../c::ro"]}),
    parts({"publish": [80, "81:82"], "enforcer": "landlock", "shell": "wasm", "preload": "a.b"}),
    parts({"allow_read": ["/a"], "hide": ["*.pem"], "audit_log": "l", "alow_sockets": []}),
]


def git_index(version, entries, extensions=b""):
    content = struct.pack(">4sII", b"DIRC", version, len(entries))
    previous = b""
    for mode, name in entries:
        entry = struct.pack(">24xI12x20sH", mode, b"h" * 20, len(name))
        if version == 4:
            content += entry + bytes([len(previous)]) + name + b"\0"
        else:
            content += entry + name + b"\0" * (8 - len(entry + name) % 8)
        previous = name
    return content + extensions + bytes(20)


GIT_CONFIG = """\
[core]\r
\trepositoryformatversion = 0 ; note
\tbare
\thooksPath = .husky/_
\tfsmonitor = true
[remote "o\\"x"] url = "https://a.test/\\t" \\
  more # note
\tfetch = +refs/heads/*:refs/remotes/o/*
[branch.main]
\tremote = origin
[submodule "s"]
\tupdate = !sh
[alias]
\tco = checkout
"""
ENTRIES = [(0o100644, b"a/file"), (0o160000, b"a/sub"), (0o160000, b"../out")]
GIT = [
    parts("c" + GIT_CONFIG),
    parts('c\ufeff[user]\nname = " A B "\nemail = a@a.test\n[extensions]\nworktreeConfig = true'),
    parts('n[includeIf "gitdir/i:~/"]\npath = ~/config\n[include]\npath = x\n[user]\nname = A\n'),
    parts(b"i" + git_index(2, ENTRIES), git_index(4, ENTRIES)),
    parts(b"i" + git_index(4, ENTRIES[:2], b"EOIE\0\0\0\x18" + bytes(24)), git_index(3, ENTRIES)),
    parts(b"i" + git_index(2, ENTRIES[:2], b"TREE\0\0\0\0")),
    parts(b"i" + git_index(4, ENTRIES[:2])),
    parts("pgitdir: ../.git/modules/a\r\n"),
]


def numbers(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def texts(*items):
    return numbers(len(items)) + b"".join(encoded(item) + b"\0" for item in items)


def packet(kind, body, descriptors=0, spilled=0):
    return struct.pack("<BII", descriptors, kind, spilled) + body


def note(kind, text):
    return packet(8, numbers(kind) + text.encode() + b"\0")


def report(outcome, failure=0, code=0):
    return packet(12, numbers(outcome, failure, code, 2, *[0] * 7))


NOTES = ["/hidden", "/../home/x", "/a b", "/../..", "/usr/bin/env", "/usr/new", "", "[::]:80"]
SETTINGS = b"timeout\0" + numbers(5) + b"env\0" + texts("A=b") + b"\0" + numbers(1)
PLUMBING = numbers(0, 2) + b"in\0" + numbers(1, 0, 0) + bytes(60)
JAIL = [
    parts(b"w\0", *(note(kind, text) for kind, text in enumerate(NOTES, 1)), report(0, code=1)),
    parts(b"w\1Read-only file system: '/hidden' ./x", note(0, "\x1b[2J"), report(2)),
    parts(b"w\0permission denied: /usr/bin; file too large", report(1, code=25)),
    parts(b"w\2not a git repository", note(0, "bad"), report(9, 1, 13)),
    parts(b"w\0", packet(10, b"https://a.test\0", 1), packet(7, b"", 7), report(5)),
    parts(b"w\0", note(12, "a.b"), packet(12, b"", 2, 1 << 20)),
    b"r" + bytes(176) + b"p\0" + texts("p", "a") + texts("A=b") + texts("/", "/w") + texts(),
    b"p/\0" + numbers(1) + b"/a\0/b\0" + numbers(0, 1, 0, 1) + b"g\0" + bytes(58),
    b"l" + numbers(0) + texts("sh", "-c") + PLUMBING + SETTINGS,
    b"l" + numbers(1) + b"c\0" + numbers(1) + b"x\0" + texts() * 2 + bytes(8) + PLUMBING + SETTINGS,
    b"tread\0" + numbers(2) + b"{}\0" + SETTINGS,
    parts(b"c\7abc", "defghijkl", "m"),
]


def rpc(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}) + "\n"


def tool(name, **arguments):
    return rpc("tools/call", name=name, arguments=arguments)


def session(output, *lines, version="2025-11-25"):
    return parts(b"s" + encoded(output), rpc("initialize", protocolVersion=version), *lines)


MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "progressToken": "p",
}
OUTPUT = {
    "content": "é" * 200,
    "is_error": True,
    "metadata": {"truncated": True},
    "images": [{"mime_type": "image/png", "data": "AA=="}, {}],
}
CANCEL = '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}'
HEADERS = "".join(
    f"{name}\0{value}\0"
    for name, value in {
        "Host": "[::1]:80",
        "Origin": "http://[::1]:80",
        "Authorization": "Bearer dummy-token",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2026-07-28 ",
        "Mcp-Method": "tools/call",
        "Mcp-Name": "=?base64?dA==?=",
    }.items()
)
MCP = [
    session("", rpc("tools/list"), '\r\n \n{"jsonrpc":"2.0",', '"id":"é","method":"ping"}'),
    session(b"\xff\xc3\0\n" * 99, tool("bash", command="ls"), tool("job", id=1, offset=2)),
    session("x", tool("bash", command="a", background=True), tool("job", id=1, action="wait")),
    session("x", tool("exec", language="c", code="", env={"A": "b"}, stdin=None, timeout_secs=1)),
    session(OUTPUT, tool("t", n=1), tool("skill", skill="s", args="a=1 b=2", other=1)),
    session("", tool("skill", skill="s", file="SKILL.md"), tool("skill", skill="list")),
    session("", rpc("prompts/list"), rpc("prompts/get", name="s", arguments={"a": "1"})),
    session("", rpc("completion/complete", ref={"name": "s"}, argument={"name": "b", "value": ""})),
    session("", f"[{tool('t').strip()},{CANCEL},1]", version="2025-03-26"),
    session("", '{"id":1,"result":1}\n', rpc("ping").replace("{}", "[" * 65 + "]" * 65)),
    session("", rpc("prompts/get", name="s", arguments={"a": ""}), rpc("").replace("1", "null")),
    parts("s", "x" * 400, "x" * 400, "\n" + rpc("server/discover", _meta=MODERN)),
    parts("h", HEADERS, rpc("tools/call", name="t", _meta=MODERN)),
]


def sized(size, content):
    return len(content).to_bytes(size, "big") + content


def client_hello(name):
    extensions = b"\0\0" + sized(2, sized(2, b"\0" + sized(2, name))) + b"\0\x2b\0\3\2\3\4"
    hello = b"\3\3" + bytes(33) + sized(2, b"\x13\1") + b"\1\0" + sized(2, extensions)
    return b"\x16\3\1" + sized(2, b"\1" + sized(3, hello))


def web_request(method, url, headers, body):
    head = f"{method}\0{url}\0{headers}\0".encode()
    return b"w" + struct.pack("<4I", 1, 0, len(head), len(body)) + head + body


SECRET = "s3cr+t/&Va=lue_9"
PLACEHOLDER = "hutch-secret-KEY-placeholder"
BASIC = base64.b64encode(f"u:{PLACEHOLDER}".encode()).decode()
HOST = "HTTP/1.1\r\nHost: api.a.test\r\n"
CHUNKED = "Transfer-Encoding: chunked\r\n\r\n"
UPGRADE = "Connection: upgrade\r\nUpgrade: websocket\r\n\r\n"
GATE = [
    b"d\0\7\1\0\0\1" + bytes(6) + b"\1A\4test\0\0\1\0\1",
    b"d\0\7\1\0\0\1\0\0\0\0\0\1\x09localhost\0\0\1\0\1\0\0\x29\x10" + bytes(7),
    b"t\x80" + client_hello(b"A.test."),
    parts("ms3cr%2Bt%2f&V", "a=lue_9-overlaps s3cr&#43;t\\/&amp;", r"s3cr+t\/\u0026Va=lue_9"),
    parts(b"m" + base64.b64encode(b"x" + SECRET.encode()), " s3cr+t/&amp;Va&#x3d;lue_9"),
    parts(
        b"f\1\4s3", b"cr\x89\1p\x80\x7e\0", b"\x0c" + SECRET[4:].encode() + b"\x82\x7f" + bytes(8)
    ),
    parts(
        web_request("POST", "https://u:p@a.test/x", "Authorization: a\nHost: b\n", b"body"),
        "\7../y z",
        "\3//b.test:81/?q",
    ),
    parts(
        f"h\1>GET /é?q {HOST}Authorization: Basic {BASIC}\r\nX: {PLACEHOLDER}\r\n\r\n",
        f">POST http://www.a.test {HOST}X: {PLACEHOLDER}\r\n{CHUNKED}2\r\nab\r\n0\r\nT: 1\r\n\r\n",
        f">GET /a/..%2Fadmin {HOST}\r\n",
    ),
    parts(
        f"h\1>HEAD / {HOST}\r\nGET / {HOST}Accept-Encoding: gzip\r\n\r\n",
        f"<HTTP/1.1 200 {SECRET}\r\nContent-Length: 3\r\n\r\nHTTP/1.1 100 C\r\n\r\n",
        f"<HTTP/1.1 200 OK\r\n{CHUNKED}4\r\n{SECRET[:4]}\r\nc\r\n{SECRET[4:]}\r\n0\r\n\r\n",
        f"<HTTP/1.0 200 OK\nContent-Encoding: identity\nX: {SECRET}\n\n{SECRET[:4]}",
        f"<{SECRET[4:]}",
        "<",
    ),
    parts(
        f"h\1>GET / {HOST}{UPGRADE}",
        f"<HTTP/1.1 101 S\r\n{UPGRADE}\1\4{SECRET[:4]}",
        b"<\x89\1p\x80\x7e\0\x0c" + SECRET[4:].encode(),
        ">frame",
    ),
    parts(
        f"h\2>PUT /a {HOST}Proxy-A: b\r\nX: {PLACEHOLDER}\r\nContent-Length: 2\r\n\r\na",
        ">bOPTIONS * HTTP/1.0\r\n\r\n",
        "<HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx",
    ),
]

HOST_FUNCTIONS = re.findall(
    r'X\((\w+), "', (Path(__file__).parents[2] / "src/wasm/wasi/host.h").read_text()
)
# The guest's memory: a buffer's address and size, then at 48 a subscription, and at 128 the texts.
MEMORY_END = 1024 + 4096 + 8
TEXTS = ["file", "dir", "dir/new", "up/secret", "abs", "../secret", "dir/../up/", "link"]
MEMORY = struct.pack("<II16x6I8xB7xI", 600, 16, 128, 144, 0, 128, 4, 4, 1, 0).ljust(128, b"\0")
MEMORY += b"".join(text.encode().ljust(16, b"\0") for text in TEXTS)


def guest(*calls, built_in=0):
    """A text among the arguments becomes its address and size."""
    script = b""
    for name, *arguments in calls:
        script += bytes([HOST_FUNCTIONS.index(name)])
        for value in arguments:
            pair = (128 + 16 * TEXTS.index(value), len(value)) if value in TEXTS else (value,)
            script += struct.pack(f"<{len(pair)}h", *pair)
    return parts(bytes([built_in]) + MEMORY, script)


def path_calls(path, built_in=0):
    return guest(
        ("path_open", 3, 1, path, 0, 2, -1, 0, 512),
        ("fd_read", 5, 0, 1, 512),
        ("path_filestat_get", 3, 1, path, 512),
        ("path_filestat_set_times", 3, 1, path, 1, 2, 5),
        ("get_mode", 3, 1, path, 512),
        ("set_mode", 3, path, 0o700),
        ("create_file", 4, path, 0o600, 512),
        ("path_readlink", 3, path, 600, 99, 512),
        ("path_link", 3, 0, path, 4, "link"),
        ("replace_file", 3, path, 128, 9),
        ("path_symlink", path, 3, "link"),
        ("path_create_directory", 3, path),
        ("path_rename", 3, path, 4, "file"),
        ("path_remove_directory", 3, path),
        ("path_unlink_file", 3, path),
        built_in=built_in,
    )


WASI = [
    *map(path_calls, TEXTS),
    path_calls("abs", built_in=1),
    guest(
        ("path_open", 3, 0, "dir/new", 1, 66, 0, 1, 512),
        *[(name, 5, 0, 1, 512) for name in ("fd_write", "fd_seek", "fd_advise")],
        *[(name, 5, 0, 1, 2, 512) for name in ("fd_pwrite", "fd_pread")],
        *[(f"fd_{name}", 5, 4) for name in ("tell", "fdstat_set_flags", "filestat_set_size")],
        *[(f"fd_{name}", 5, 512) for name in ("fdstat_get", "filestat_get")],
        ("fd_allocate", 5, 0, 99),
        ("fd_fdstat_set_rights", 5, 2, 0),
        ("fd_renumber", 5, 1),
        ("fd_close", 1),
    ),
    guest(
        ("path_symlink", MEMORY_END - 4094, 4094, 3, "link"),
        ("replace_file", 3, "link", 0, 1),
        ("replace_file", 3, MEMORY_END - 6, 6, 0, 1),
        *[("path_open", 4, 1, MEMORY_END - size, size, 0, 2, 0, 0, 512) for size in (4090, 4096)],
        ("set_mode", 3, "dir", 0o500),
    ),
    guest(*[("fd_readdir", 3, 600, 60, cookie, 512) for cookie in (0, 3, 1, 0)]),
    guest(("args_get", 512, 600), ("poll_oneoff", 48, 600, 1, 512), ("http", 24, 0)),
    guest(
        ("fd_prestat_dir_name", 4, 600, 4),
        ("random_get", MEMORY_END - 4, 5),
        ("clock_time_get", 2, 0, 8),
    ),
]

SKILL = """\
---
name: s
description: >
  Use when: asked
args:
  - {name: a, required: yes, description: "An \\u00e9"}
  - &b b
  - *b
metadata:
  args.c.default: 1
---

{{ a }} {{c}} {{d}} $ARGUMENTS
"""
SCHEMA = {
    "type": "object",
    "required": ["a"],
    "properties": {
        "a": {"type": ["string", "null"], "minLength": 1, "enum": ["é", {"k": [1]}]},
        "b": {"type": "array", "items": {"$ref": "#/$defs/n"}, "maxItems": 3},
        "c": {"type": "integer", "oneOf": [{"const": 1}, {"not": {"minimum": 0}}]},
    },
    "additionalProperties": False,
    "$defs": {"n": {"anyOf": [{"exclusiveMaximum": 2.5}, {"$ref": "#"}]}},
}
MANIFEST = {"name": "t", "description": "d", "input_schema": SCHEMA}
SKILLS = [
    parts("s" + SKILL, "a=1", "free text"),
    parts(b"s" + SKILL.encode("utf-16"), "SKILL.md"),
    parts("s---\nname: Other\ndescription: Use when: a colon\n  goes on\n...\nText", "../s"),
    # A repair that is misplaced behind a wide character must not double its quotes for ever.
    parts("s---\nargs:\n  \u0820- {name: a, required: yes}\n---\n"),
    parts(b"t" + encoded(MANIFEST), {"a": "é", "b": [1, 2], "c": 1.0}, OUTPUT),
    parts(b"t" + encoded(MANIFEST | {"input_schema": {"type": "object", "$ref": "#"}}), {}),
    parts(b"t" + encoded(MANIFEST), {"a": "é", "c": None}, "no JSON"),
    parts(b"t" + encoded(MANIFEST | {"policy": {"files": "read", "max_output": 9}}), {"b": 1}),
]


def steps(*items):
    """See stage.c. A step that has no content is just a text."""
    return parts(
        *(part for item in items for part in (item if type(item) is tuple else (item, "")))
    )


ID = "a" * 40
TREE = [("fa/b", "1\n2\n3"), ("fc", "x"), ("ll", "../kept"), "de/f"]
CHANGES = [("Fa/b", "1\n3\n"), ("Fc/\n", b"\0"), ("Fl/x", "y"), "We", ("Ln", "..")]
REPOSITORY = [
    ("f.git/HEAD", "ref: refs/heads/a\n"),
    ("f.git/config", "[core]\nbare = false\n"),
    ("f.git/packed-refs", f"{ID} refs/heads/a\n"),
    ("f.git/index", git_index(2, ENTRIES[:1])),
    ("F.git/logs/HEAD", f"{ID} {ID} A <a> 1 +0000\tcommit: One\n"),
    ("F.git/refs/heads/a", "b\n"),
    ("F.git/packed-refs", f"{ID} refs/tags/t\n"),
    ("F.git/objects/aa/b", "o"),
    ("F.git/index", git_index(4, ENTRIES[:2])),
]
STAGE = [
    steps(*TREE, "Dc", "Dl", *CHANGES, "?", "="),
    steps(*TREE, "Oa", ("Fa/z", "z"), ("Me", "700"), "-a/b", "=", "+a", "<"),
    steps(*TREE, *CHANGES, ("fa/b", "host"), "?", "+", ("+", "force"), "rn", "<", "-"),
    steps(*TREE, *CHANGES, ("!", b"\4\0\0"), "+", ("!1", b"\x08../kept\0"), ("<", "force")),
    steps(*TREE, *CHANGES, "+", "^", ("!22", b"\x60"), "+", "<", ("!333", b"\0002"), "?"),
    steps(*TREE, ("ma/b", "0"), ("Fc", "x"), ("Mc", "755"), ("Fn/o", ""), ("Mn", "0"), "?", "="),
    steps(*REPOSITORY, ("Fw/.git", "gitdir: ../.git"), ("L.git/hooks", "../w"), "?", "+w"),
    steps(("Fr/HEAD", ID), ("Fr/commondir", "../s"), ("fr/hooks/update", ""), "Ds/refs", "?"),
    steps(*REPOSITORY, ("F.git/config", "[user]\nname = A\n"), "?", "="),
    steps(("Fs/.git/hooks/pre-commit", "x"), ("Fs/.git/HEAD", ID), ("Ft/.git", "gitdir: s"), "?"),
]

SEEDS = {
    "policy": POLICY,
    "git": GIT,
    "jail": JAIL,
    "mcp": MCP,
    "gate": GATE,
    "wasi": WASI,
    "skills": SKILLS,
    "stage": STAGE,
}
