"""Users' own Wasm tools, their manifests, and the check of their input."""

import json
import os
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, SECRET, write
from test_programs import go_builds_wasm
from test_wasm import wasi

OBJECT = {"type": "object"}


def tool_module(output, before=""):
    """Runs `before`, which may leave an errno in the reply's '?', then writes `output`."""
    data = "".join(f"\\{byte:02x}" for byte in output.encode())
    return f"""(module
  {wasi("fd_write", "i32 " * 4)} {wasi("path_create_directory", "i32 " * 3)}
  {wasi("path_filestat_get", "i32 " * 5)} {wasi("fd_filestat_set_times", "i32 i64 i64 i32")}
  (memory (export "memory") 1) (data (i32.const 16) "made.") (data (i32.const 1000) "{data}")
  (func (export "_start") {before}
    (i32.store (i32.const 0) (i32.const 1000))
    (i32.store (i32.const 4) (i32.const {len(output.encode())}))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"""


def add_tool(hutch, output='{"content": "ran"}', before="", schema=OBJECT, **fields):
    folder = hutch.home / ".config/hutch/tools/mine"
    write(folder / "tool.wat", tool_module(output, before))
    manifest = {"name": "mine", "description": "A tool.", "input_schema": schema} | fields
    return write(folder / "tool.json", json.dumps(manifest, indent=1))


def test_the_example_in_c_works(hutch):
    folder = shutil.copytree(ROOT / "examples/tools/line-count", hutch.outside / "tools/line-count")
    shutil.copy(BUILD / "tools/line_count.wasm", folder)
    write(hutch.work / "a.txt", "1\n2\n")
    flags = ["--tool-dir", folder.parent]
    assert hutch.tool("line-count", flags, file_path="a.txt")["content"] == "2 lines"
    refused = hutch.tool("line-count", flags, file_path=str(hutch.secret))
    assert (refused["is_error"], refused["denials"][0]["remedy"]) == (
        True,
        f"--allow-read {hutch.secret}",
    )
    assert "line-count   Counts the lines" in hutch.cli("tool", *flags, "--list").stdout


@pytest.mark.once
def test_the_example_in_go_works(hutch):
    if not go_builds_wasm():
        pytest.skip("Go builds for WASI from version 1.21")
    folder = shutil.copytree(ROOT / "examples/tools/find-todos", hutch.outside / "find-todos")
    target = os.environ | {"GOOS": "wasip1", "GOARCH": "wasm"}
    subprocess.run(
        ["go", "build", "-o", "tool.wasm", "main.go"], cwd=folder, env=target, check=True
    )
    write(hutch.work / "src/a.c", "int a;\n// TODO: more\n")
    reply = hutch.tool("find-todos", ["--tool-dir", folder], extension=".c")
    assert (reply["content"], reply["metadata"]) == ("src/a.c:2: // TODO: more", {"count": 1})


@pytest.mark.parametrize(
    ("attempt", "allowed"),
    [
        ("(call $path_create_directory (i32.const 3) (i32.const 16) (i32.const 4))", {"write"}),
        (
            "(call $fd_filestat_set_times (i32.const 3) (i64.const 0) (i64.const 0) (i32.const 4))",
            {"write"},
        ),
        (
            "(call $path_filestat_get (i32.const 3) (i32.const 0) "
            "(i32.const 20) (i32.const 1) (i32.const 64))",
            {"write", "read"},
        ),
    ],
    ids=["make a folder", "set a time", "look"],
)
def test_a_manifest_narrows_access_to_files(hutch, attempt, allowed):
    mark = f"(i32.store8 (i32.const 1013) (select (i32.const 78) (i32.const 89) {attempt}))"
    for files in ("none", "read", "write"):
        add_tool(hutch, '{"content": "?"}', mark, policy={"files": files})
        assert hutch.tool("mine")["content"][0] == ("Y" if files in allowed else "N"), files


@pytest.mark.parametrize(("own", "sandbox"), [("200ms", "1h"), ("1h", "200ms")])
def test_the_lower_of_two_limits_holds(hutch, own, sandbox):
    add_tool(hutch, before="(loop (br 0))", policy={"timeout": own})
    reply = hutch.tool("mine", ["--timeout", sandbox])
    assert (reply["status"], reply["is_error"], "200ms" in reply["content"]) == (
        "timeout",
        True,
        True,
    )


@pytest.mark.once
@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"policy": {"allow_read": ["/"]}}, "can only narrow"),
        ({"policy": {"env": ["HOST_TOKEN"]}}, "can only narrow"),
        ({"policy": {"files": "all"}}, "none, read or write"),
        ({"policy": {"timeout": "soon"}}, "bad value 'soon'"),
        ({"polcy": {}}, "unknown field 'polcy'"),
        ({"name": "two words"}, "needs a name"),
        ({"name": "bash"}, "already a tool 'bash'"),
        ({"description": ""}, "needs a description"),
        ({"schema": {"type": "string"}}, '"type": "object"'),
        ({"schema": OBJECT | {"anyOf": []}}, "some clients drop"),
        ({"schema": OBJECT | {"properties": {"a": {"pattern": "x"}}}}, "cannot check 'pattern'"),
        ({"schema": OBJECT | {"$ref": "#/x", "x": {"pattern": "x"}}}, "cannot check 'pattern'"),
        ({"schema": OBJECT | {"properties": {"a": {"$ref": "https://a.test/s"}}}}, "$ref"),
    ],
)
def test_a_bad_manifest_is_an_error_that_names_it(hutch, fields, said):
    manifest = add_tool(hutch, **fields)
    done = hutch.cli("tool", "--list")
    assert (done.returncode, str(manifest) in done.stderr) == (125, True)
    assert said in done.stderr


@pytest.mark.once
def test_a_manifest_reads_the_same_however_it_was_saved(hutch):
    manifest = add_tool(hutch)
    saved = manifest.read_text().replace("\n", "\r\n").replace('"name"', '// A note.\r\n"Name"')
    manifest.unlink()
    write(
        manifest.with_name("Tool.JSON"), "\ufeff\r\n" + saved.replace("input_schema", "inputSchema")
    )
    assert hutch.tool("mine")["content"] == "ran"


@pytest.mark.once
@pytest.mark.parametrize(
    ("dialect", "said"),
    [
        ("https://json-schema.org/draft/2020-12/schema", "mine"),
        ("http://json-schema.org/draft-07/schema#", "mine"),
        ("http://json-schema.org/draft-04/schema#", "mine"),
        ("http://json-schema.org/draft-03/schema#", "$schema is not supported"),
    ],
)
def test_a_schema_in_a_dialect_with_other_meanings_is_refused(hutch, dialect, said):
    add_tool(hutch, schema=OBJECT | {"$schema": dialect})
    done = hutch.cli("tool", "--list")
    assert (said in done.stdout + done.stderr, done.returncode == 0) == (True, said == "mine")


@pytest.mark.once
@pytest.mark.parametrize("bound", [True, 1])
def test_an_exclusive_bound_must_be_a_number(hutch, bound):
    add_tool(hutch, schema=OBJECT | {"properties": {"n": {"exclusiveMinimum": bound}}})
    assert ("not true or false" in hutch.cli("tool", "--list").stderr) == (bound is True)


SCHEMA = OBJECT | {
    "required": ["name"],
    "additionalProperties": False,
    "$defs": {"tree": OBJECT | {"properties": {"left": {"$ref": "#/$defs/tree"}}}},
    "properties": {
        "name": {"type": "string", "maxLength": 2},
        "size": {"type": "integer", "minimum": 1, "exclusiveMaximum": 9},
        "tags": {"type": "array", "maxItems": 2, "items": {"enum": ["a", 1]}},
        "either": {"anyOf": [{"type": "null"}, {"const": True}]},
        "tree": {"$ref": "#/$defs/tree"},
    },
}


@pytest.mark.once
@pytest.mark.parametrize(
    ("given", "said"),
    [
        (
            {"name": "éé", "size": 8.0, "tags": ["a", 1.0], "either": None, "tree": {"left": {}}},
            "ran",
        ),
        ({"name": "a", "size": None}, "ran"),
        ({}, 'needs the field "name"'),
        ({"name": None}, 'needs the field "name"'),
        ({"name": 1}, 'name must have the type "string"'),
        ({"name": "abc"}, "name must have a length of at most 2"),
        ({"name": "a", "size": 1.5}, '"integer"'),
        ({"name": "a", "size": 9}, "size must be less than 9"),
        ({"name": "a", "tags": ["a", "b"]}, 'tags[1] must be one of ["a",1]'),
        ({"name": "a", "either": False}, "either must fit one of"),
        ({"name": "a", "tree": {"left": {"left": 1}}}, "tree.left.left must have the type"),
        ({"name": "a", "extra": 1}, "extra is not allowed"),
        ('{"name": "a", "tree": ' + '{"left":' * 5000 + "{}" + "}" * 5001, "nested too deeply"),
        ('{"name": "a", "name": 1}', '"string"'),
        ("[]", 'the input must have the type "object"'),
        ("{", "not valid JSON"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_input_is_checked_before_the_tool_runs(hutch, given, said):
    add_tool(hutch, schema=SCHEMA)
    done = hutch.cli("tool", "mine", given if isinstance(given, str) else json.dumps(given))
    reply = json.loads(done.stdout)
    assert said in reply["content"]
    assert (reply["is_error"], done.returncode) == (said != "ran", int(said != "ran"))


@pytest.mark.parametrize(
    ("output", "before", "said"),
    [
        ("plain", "", "not a JSON object"),
        ("{}", "", 'no string "content"'),
        ("", "unreachable", "trapped"),
    ],
)
def test_a_tool_that_breaks_its_contract_is_an_error(hutch, output, before, said):
    add_tool(hutch, output, before)
    reply = hutch.tool("mine")
    assert (reply["is_error"], said in reply["content"]) == (True, True)


def test_a_long_reply_is_cut_and_says_so(hutch):
    add_tool(hutch, json.dumps({"content": "é" * 3000, "unknown": 1}))
    reply = hutch.tool("mine", ["--max-output", "1001"])
    assert (reply["truncated"], "truncated" in reply["content"], len(reply["content"]) < 700) == (
        True,
        True,
        True,
    )
    assert hutch.tool("mine")["content"] == "é" * 3000


def test_guests_cannot_change_a_tool(hutch):
    folder = shutil.move(add_tool(hutch).parent, hutch.work / "mine")
    change = "echo >> mine/tool.wat"
    assert hutch.tool("bash", ["--tool-dir", "mine"], command=change)["is_error"]
    assert not hutch.tool("bash", command=change)["is_error"]
    (hutch.home / ".config/hutch/tools/linked").symlink_to(folder)
    assert "guests could change" in hutch.tool("mine")["message"]
    assert hutch.tool("mine", ["--tool-dir", "mine"])["content"] == "ran"


def test_a_skills_script_runs_in_the_sandbox(hutch):
    folder = hutch.work / "skills/greet"
    write(folder / "SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nGreet $ARGUMENTS.\n")
    write(folder / "scripts/greet.sh", f"echo hello; cat {hutch.secret}; echo >> $0")
    (hutch.outside / "linked").mkdir()
    (hutch.outside / "linked/greet").symlink_to(folder)
    flags = ["--skill-dir", hutch.outside / "linked"]
    assert "Greet Ann." in hutch.tool("skill", flags, skill="greet", args="Ann")["content"]
    assert "greet" in hutch.tool("skill", flags, skill="list")["content"]
    assert (
        "echo hello"
        in hutch.tool("skill", flags, skill="greet", file="scripts/greet.sh")["content"]
    )
    shown = hutch.tool("bash", flags, command=f"sh {folder}/scripts/greet.sh")["content"]
    assert (shown.startswith("hello\n"), SECRET in shown, "Read-only" in shown) == (
        True,
        False,
        True,
    )
    assert hutch.tool("skill", skill="greet")["is_error"]


def test_the_skill_tool_shows_no_hidden_file(hutch):
    write(hutch.work / "skills/s/SKILL.md", "---\nname: s\ndescription: A skill.\n---\nText.\n")
    write(hutch.work / "skills/s/.env", SECRET)
    (hutch.work / "skills/s/link").symlink_to(".env")
    for file in (".env", "link"):
        flags = ["--skill-dir", "skills"]
        assert hutch.tool("skill", flags, skill="s", file=file)["content"] == SECRET
        assert (
            "hidden"
            in hutch.tool("skill", [*flags, "--hide", "**/.env"], skill="s", file=file)["content"]
        )


@pytest.mark.once
def test_a_skills_arguments_mean_the_same_as_text_and_as_an_object(hutch):
    def shown(args):
        return hutch.tool("skill", skill="weather-forecast", args=args)["content"]

    assert shown("city=New York days=2") == shown({"city": "New York", "days": 2})
    assert shown("Oslo") == shown({"city": "Oslo", "days": None})


def test_piped_calls_keep_their_order_and_are_answered_after_stdin_ends(hutch):
    calls = [("write", {"content": "v0"})]
    for number in range(10):
        calls += [
            ("edit", {"old_string": f"v{number}", "new_string": f"v{number + 1}"}),
            ("read", {}),
        ]
    greeting = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    server = hutch.start([hutch.program, "mcp", "--work-dir", "."])

    def send(number, method, params):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        server.stdin.write(json.dumps(request).encode() + b"\n")

    send(-1, "initialize", greeting)
    for number, (name, arguments) in enumerate(calls):
        send(number, "tools/call", {"name": name, "arguments": arguments | {"file_path": "f"}})
    server.stdin.flush()
    replies = [json.loads(server.stdout.readline()) for _ in range(len(calls) + 1)]
    texts = {reply["id"]: reply["result"]["content"][0]["text"] for reply in replies[1:]}
    assert all(f"v{number // 2}" in texts[number] for number in range(2, len(calls), 2)), texts
    send(99, "tools/call", {"name": "job", "arguments": {"id": 1}})
    server.stdin.close()
    assert "no job 1" in server.stdout.read().decode()
