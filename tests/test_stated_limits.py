"""The rows of docs/limits.md that no other test has: each holds at its limit, and is refused just
past it, under a cap on memory and CPU time. `make limits-proof` adds the costly ones."""

import json
import os
import time
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import wait_until, write
from stages import stage
from test_user_tools import OBJECT, add_tool
from wire import encode, handshake, message, tool_call

pytestmark = pytest.mark.hosts("user")  # The sanitizers reserve more than any cap.

KIB, MIB = 1 << 10, 1 << 20
IS_PROOF = "HUTCH_TEST_COSTLY" in os.environ
DEEP = ("d" * 250 + "/") * 10
HERE = ("--work-dir", ".")


def cap(hutch, memory=128 * MIB, seconds=10):
    """Holds for each process."""
    hutch.restricted = ["prlimit", f"--data={memory}", f"--cpu={seconds}", *hutch.restricted]


def said(hutch, *words, **options):
    done = hutch.cli(*words, **options)
    assert done.returncode in (0, 1, 125, 126), done.stderr
    return done.stdout[-4000:] + done.stderr[-4000:]


def nested(levels):
    return "[" * levels + "]" * levels


def sparse(path, size, start=b""):
    os.truncate(write(path, start), size)
    return path


def check(hutch, *flags):
    return said(hutch, "check", *HERE, *flags, ".")


def check_url(hutch, url):
    return said(hutch, "check", "--allow-host", "https://*:*", url)[-200:]


def long_url(start, filler, end=""):
    def ask(hutch, size):
        hutch.restricted += ["prlimit", f"--stack={512 * KIB}"]  # As in one of the gate's threads.
        url = (start + filler * size)[: size - len(end)] + end
        return check_url(hutch, url)

    return ask


def policy_file(hutch, size):
    return check(hutch, "--policy", write(hutch.scratch / "p.json", "{}".ljust(size)))


def list_values(hutch, count):
    return said(hutch, "run", *(f"--env=V{n}=x" for n in range(count)), "--", "echo", "ran")


def secret(hutch, size):
    hutch.env["TOKEN"] = "x" * size
    return said(hutch, "run", "--secret", "TOKEN@http://a.test", "--", "echo", "ran")


def hidden_files(hutch, count):
    for number in range(count):
        (hutch.work / f"{number}.key").touch()
    return check(hutch, "--hide", "*.key")


def repository(hutch, config=""):
    write(hutch.work / ".git/HEAD", "ref: refs/heads/trunk\n")
    write(hutch.work / ".git/config", config)
    return hutch.work / ".git"


def git_config(make):
    """A repository whose config cannot be read to its end is guarded whole."""

    def ask(hutch, size):
        repository(hutch, make(size))
        return said(hutch, "check", *HERE, "--write", ".git/HEAD")

    return ask


def submodule_folders(hutch, count):
    git_dir = repository(hutch)
    for number in range(count):
        (git_dir / f"modules/{number}").mkdir(parents=True, exist_ok=True)
    return check(hutch)


def list_tools(hutch):
    return said(hutch, "tool", "--list")


def manifest(**makers):
    def ask(hutch, size):
        add_tool(hutch, **{field: make(size) for field, make in makers.items()})
        return list_tools(hutch)

    return ask


def manifest_size(hutch, size):
    path = add_tool(hutch)
    write(path, path.read_text().ljust(size))
    return list_tools(hutch)


def deep_schema(levels):
    return OBJECT | ({"not": deep_schema(levels - 1)} if levels else {})


def tool_count(hutch, count):
    present = len(json.loads(hutch.cli("tool", "--json", "--list").stdout))
    for number in range(present, count):
        folder = hutch.home / f".config/hutch/tools/t{number}"
        fields = {"name": f"t{number}", "description": "A tool.", "input_schema": OBJECT}
        write(folder / "tool.json", json.dumps(fields))
        write(folder / "tool.wasm", "")
    return list_tools(hutch)


def reply_nesting(hutch, levels):
    add_tool(hutch, f'{{"content": "ran", "metadata": {{"a": {nested(levels - 2)}}}}}')
    return said(hutch, "tool", "mine")


def reply_size(hutch, size):
    reply = '{"content": "ran"}'
    padding = f"""(drop (memory.grow (i32.const {size // 65536 + 1})))
        (memory.fill (i32.const 2000) (i32.const 32) (i32.const {size}))
        (i32.store (i32.const 0) (i32.const 2000))
        (i32.store (i32.const 4) (i32.const {size - len(reply)}))
        (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))"""
    add_tool(hutch, reply, padding)
    return said(hutch, "tool", "mine")


def tool(hutch, name, *flags, **parameters):
    return said(hutch, "tool", *HERE, *flags, name, stdin=json.dumps(parameters))


def parameters_size(hutch, size):
    return said(hutch, "tool", "bash", stdin='{"command": "echo ran"}'.ljust(size))


def kept_variables(hutch, size):
    code = {"language": "python", "code": "print('ran')"}
    return tool(hutch, "exec", **code, keep_state=True, env={"V": "x" * size})


def snippet_size(hutch, size):
    code = write(hutch.work / "code", "echo ran; exit\n".ljust(size))
    return said(hutch, "exec", "--lang", "command", code)


def skill_arguments(hutch, count):
    return said(hutch, "skill", "show", "code-review", *["x"] * count)


def skill_depth(hutch, levels):
    write(hutch.work / ("d/" * levels) / "SKILL.md", "---\nname: d\ndescription: Found.\n---\n")
    listed = said(hutch, "skill", "list", "--skill-dir", ".")
    (hutch.work / ("d/" * levels) / "SKILL.md").unlink()
    return listed


def glob(make):
    def ask(hutch, size):
        write(hutch.work / "found", "")
        return tool(hutch, "glob", pattern=make(size))

    return ask


def folder_depth(hutch, levels):
    path = write(hutch.work / ("d/" * (levels - 1)) / "found", "")
    listed = tool(hutch, "glob", pattern="found")
    path.unlink()
    return listed


def image_size(hutch, size):
    sparse(hutch.work / "a.png", size, b"\x89PNG\r\n\x1a\n")
    return hutch.tool("read", file_path="a.png")["content"]


def edited_size(hutch, size):
    write(hutch.work / "f", "old".ljust(size, "\n"))
    return tool(hutch, "edit", file_path="f", old_string="old", new_string="new")


def batch(hutch, line, *flags):
    return said(hutch, "batch", "--lang", "command", *flags, "-", stdin=line)


def job(**makers):
    def ask(hutch, size):
        fields = {field: make(size) for field, make in makers.items()}
        return batch(hutch, json.dumps({"code": ""} | fields), "-j1")

    return ask


def mcp(hutch, revision, body):
    return said(hutch, "mcp", stdin=b"\n".join(map(encode, [handshake(revision), body])))


def mcp_nesting(hutch, levels):
    return mcp(hutch, "2025-11-25", message("ping", {"a": json.loads(nested(levels - 2))}))


def mcp_batch(hutch, count):
    return mcp(hutch, "2025-03-26", [message("ping")] * count)


def background_jobs(hutch, count):
    calls = [tool_call("bash", {"command": "sleep 900", "background": True})] * count
    process = hutch.start([hutch.program, "mcp"])
    process.stdin.write(b"".join(encode(body) + b"\n" for body in [handshake(), *calls]))
    process.stdin.flush()
    replies = [process.stdout.readline().decode() for _ in range(1 + count)]
    process.communicate()
    return "".join(replies)


def module(make):
    def ask(hutch, size):
        text = f'(module {make(size)} (func (export "_start")))'
        return said(hutch, "run", "--json", write(hutch.work / "m.wat", text))

    return ask


def module_size(hutch, size):
    """All of it is one custom section, with an empty name."""
    length = bytes((size - 14) >> 7 * n & 127 | (n < 4) << 7 for n in range(5))
    path = sparse(hutch.work / "m.wasm", size, b"\0asm\1\0\0\0\0" + length)
    return said(hutch, "run", "--json", path)


class Row(NamedTuple):
    ask: object
    fits: int
    shows: str
    refusal: str
    past: int = 0
    """The size that is refused, where Hutch's own share makes the limit inexact."""
    memory: int = 128 * MIB


ALLOWED, PASSED, EXITED = "allowed:", '"passed":true', '"exited"'
BY_RULE = "allowed_outbound_hosts has"
CHEAP = {
    "policy": Row(policy_file, MIB, ALLOWED, "at most 1 MiB"),
    "list": Row(list_values, 4096, "ran", "at most 4096 values"),
    "path": Row(lambda h, n: check(h, "--hide", ("a/" * n)[:n]), 4095, ALLOWED, "too long"),
    "home": Row(lambda h, n: check(h, "--home", "a" * n), 64, ALLOWED, "up to 64"),
    "host": Row(
        lambda h, n: check_url(h, "https://" + "a." * 100 + "a" * (n - 200)),
        253,
        BY_RULE,
        "1 to 253",
    ),
    "label": Row(lambda h, n: check_url(h, f"https://{'a' * n}.test"), 63, BY_RULE, "1 to 63"),
    # uriparser has a function that calls itself for each of these parts.
    "url path": Row(long_url("https://a.test/", " "), 64 * KIB, BY_RULE, "64 KiB"),
    "url segments": Row(long_url("https://a.test", "/a"), 64 * KIB, BY_RULE, "64 KiB"),
    "url query": Row(long_url("https://a.test/?", " "), 64 * KIB, BY_RULE, "64 KiB"),
    "url user": Row(long_url("https://", "a", "@a.test"), 64 * KIB, BY_RULE, "64 KiB"),
    "url password": Row(long_url("https://a:", "1", "@a.test"), 64 * KIB, BY_RULE, "64 KiB"),
    "secret": Row(secret, 16 * KIB, "ran", "16,384 bytes"),
    "git config": Row(git_config(lambda n: "#" * n), MIB, ALLOWED, "read-only"),
    "git includes": Row(
        git_config(lambda n: "[include]\n" + "path=a\n" * n), 62, ALLOWED, "read-only"
    ),
    "git names": Row(
        git_config(lambda n: f'[a "{"x" * 100_000}"]\n' + "b\n" * n),
        80,
        ALLOWED,
        "read-only",
        400_000,
    ),
    "manifest": Row(manifest_size, MIB, "mine", "at most 1 MiB"),
    "tool name": Row(manifest(name=lambda n: "a" * n), 128, "A tool.", "1 to 128"),
    "manifest nesting": Row(
        manifest(schema=lambda n: OBJECT | {"const": json.loads(nested(n - 2))}),
        256,
        "mine",
        "at most 256 levels",
    ),
    "schema nesting": Row(manifest(schema=deep_schema), 64, "mine", "more than 64 deep"),
    "reply nesting": Row(reply_nesting, 64, '"ran"', "more than 64 levels"),
    "keep_state": Row(kept_variables, 63 * KIB, "ran", "at most 64 KiB", 64 * KIB),
    "skill arguments": Row(skill_arguments, 1024, "x x x", "at most 1024 arguments"),
    "skill depth": Row(skill_depth, 5, "Found.", "up to 5 folders down"),
    "glob": Row(
        glob(lambda n: "{found,".ljust(n - 1, "a") + "}"), 4096, "found", "longer than 4096"
    ),
    "glob braces": Row(
        glob(lambda n: "{found" + ",a" * (n - 1) + "}"), 999, "found", "more than 1000 patterns"
    ),
    "folders": Row(folder_depth, 200, "d/found", "cannot be read"),
    "image": Row(image_size, 3840 * KIB, "is an image (", "the limit is"),
    "job file name": Row(
        job(files=lambda n: {"a/" * 500 + "a" * (n - 1000): ""}), 1024, PASSED, "1,024 bytes"
    ),
    "argument": Row(job(args=lambda n: ["x" * n]), 128 * KIB - 1, PASSED, "Argument list too long"),
    "mcp nesting": Row(mcp_nesting, 64, '"result":{}', "at most 64 levels"),
    "mcp batch": Row(mcp_batch, 64, '"result":{}}]', "1 to 64 messages"),
    "wasm tables": Row(
        module(lambda n: "(table 1 funcref)" * n), 16, EXITED, "table count too high"
    ),
    "wasm table": Row(
        module(lambda n: f"(table {n} funcref)"), MIB, EXITED, "exceeds table limits"
    ),
    "wasm memories": Row(module(lambda n: "(memory 1)" * n), 16, EXITED, "memory count too high"),
}
COSTLY = {
    "guards": Row(hidden_files, 9900, ALLOWED, "more than 10000 paths", 10_001),
    "submodules": Row(submodule_folders, 4000, ALLOWED, "too many submodules", 4097),
    "tools": Row(tool_count, 1024, "A tool.", "more than 1024 tools"),
    "jobs": Row(background_jobs, 64, "Started job 64", "64 jobs are running"),
    "reply": Row(reply_size, 32 * MIB, '"ran"', "over 32 MiB", memory=256 * MIB),
    "parameters": Row(parameters_size, 64 * MIB, '"ran', "at most 64 MiB", memory=512 * MIB),
    "snippet": Row(snippet_size, 64 * MIB, "ran", "at most 64 MiB", memory=512 * MIB),
    "arguments": Row(
        job(language=lambda _: "wasm", code=lambda _: "(module)", args=lambda n: ["x" * n]),
        16 * MIB - KIB,
        PASSED,
        "at most 16 MiB",
        16 * MIB,
        256 * MIB,
    ),
    "edited file": Row(
        edited_size, 256 * MIB - 1, '"is_error":false', "256 MiB", memory=2048 * MIB
    ),
    "job": Row(
        lambda h, n: batch(h, '{"code": ""'.ljust(n - 1) + "}", "-j1"),
        256 * MIB,
        PASSED,
        "at most 256 MiB",
        memory=2048 * MIB,
    ),
    "module": Row(module_size, 512 * MIB - 1, EXITED, "under 512 MiB", memory=4096 * MIB),
}
ROWS = CHEAP | (COSTLY if IS_PROOF else {})


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_a_limit_holds_what_fits_and_refuses_more(hutch, row):
    cap(hutch, row.memory)
    at_the_limit = row.ask(hutch, row.fits)
    assert row.shows in at_the_limit and row.refusal not in at_the_limit
    assert row.refusal in row.ask(hutch, row.past or row.fits + 1)


def test_a_link_that_leads_back_through_itself_is_given_up(hutch):
    cap(hutch)
    (hutch.work / ".mcp.json").symlink_to(".mcp.json/../.mcp.json")
    assert hutch.ok("echo ran") == "ran\n"


@pytest.mark.parametrize(
    "path",
    ["a/" * 250_000 + "..", f"{DEEP}d" + "/../d" * 20_000],
    ids=["missing", "there and back"],
)
def test_a_long_path_in_a_git_file_takes_little_memory(hutch, path):
    cap(hutch, 32 * MIB)
    repository(hutch)
    hutch.host("mkdir", "-p", f"{DEEP}d")
    write(hutch.work / ".gitmodules", f'[submodule "a"]\npath = {path}\n')
    assert ALLOWED in check(hutch)


def test_many_secrets_take_little_memory(hutch):
    cap(hutch, 64 * MIB)
    hutch.env["TOKEN"] = "a-dummy-secret"
    flags = [f"--secret=TOKEN@http://h{number}.test" for number in range(4096)]
    assert '"ran' in tool(hutch, "bash", *flags, command="echo ran")


def test_many_nulls_take_little_time(hutch):
    cap(hutch)
    nulls = "".join(f'"k{number}": 0, "args": null, "file": null, ' for number in range(150_000))
    assert "code-review" in said(hutch, "tool", "skill", stdin=f'{{{nulls} "skill": "list"}}')


def test_a_diff_of_large_git_files_takes_little_time(hutch):
    settings = "[a]\n" + "".join(f"k={number}\n" for number in range(100_000))
    write(repository(hutch, settings) / "logs/HEAD", "an old line\n" * 10_000)
    hutch.ok("seq 500000 >.git/logs/HEAD; git config -f .git/config user.name Ann", "--stage", "s")
    cap(hutch)
    assert "user.name" in stage(hutch, "diff", "s")


@pytest.mark.skipif(not IS_PROOF, reason="costly; run 'make limits-proof'")
def test_an_mcp_client_that_does_not_read_is_held_back(hutch):
    most, count = 512, 600
    process = hutch.start([hutch.program, "mcp", *HERE])
    threads = Path(f"/proc/{process.pid}/task")
    process.stdin.write(encode(handshake()) + b"\n")
    for number in range(count):
        call = tool_call("bash", {"command": f"head -c 30000 /dev/zero; : >{number}"})
        process.stdin.write(encode(call) + b"\n")
        process.stdin.flush()
        done = hutch.work / str(number)
        wait_until(lambda done=done: done.exists() or len(os.listdir(threads)) > most, "it runs")
    time.sleep(3)  # In this time, a server without the limit would run the rest.
    assert len(os.listdir(hutch.work)) <= most
    assert all(b'"result"' in process.stdout.readline() for _ in range(1 + count))
