"""WASI 0.2 components: streams, files, limits and bad components."""

import os
import pty

import pytest
from harness import SECRET, remedies, write

IMPORTS = """
  (import "wasi:cli/exit@0.2.12" (instance $exit
    (export "exit-with-code" (func (param "status-code" u8)))))
  (import "wasi:io/poll@0.2.0" (instance $poll
    (export "pollable" (type $pollable (sub resource)))
    (export "[method]pollable.block" (func (param "self" (borrow $pollable))))))
  (alias export $poll "pollable" (type $pollable))
  (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
    (export "pollable" (type $own (eq $pollable)))
    (export "subscribe-duration" (func (param "when" u64) (result (own $own))))))
  (core func $exit (canon lower (func $exit "exit-with-code")))
  (core func $block (canon lower (func $poll "[method]pollable.block")))
  (core func $timer (canon lower (func $clock "subscribe-duration")))"""


def command(body, before="(memory 1)", result=0, copies=1):
    """A component whose core module, made `copies` times, may call $exit, $timer and $block."""
    instances = "".join(
        f'(core instance $main{n} (instantiate $main (with "host" (instance $host))))'
        for n in range(copies)
    )
    return f"""(component {IMPORTS}
  (core instance $host
    (export "exit" (func $exit)) (export "block" (func $block)) (export "timer" (func $timer)))
  (core module $main
    (import "host" "exit" (func $exit (param i32)))
    (import "host" "block" (func $block (param i32)))
    (import "host" "timer" (func $timer (param i64) (result i32)))
    {before}
    (func $f {body})
    (func (export "run") (result i32) (call $f) (i32.const {result})))
  {instances}
  (func $run (result (result)) (canon lift (core func $main0 "run")))
  (instance $command (export "run" (func $run)))
  (export "wasi:cli/run@0.2.0" (instance $command)))"""


def test_a_component_exits_with_its_own_code(hutch):
    results = [
        hutch.wat(text)
        for text in (command(""), command("", result=1), command("(call $exit (i32.const 7))"))
    ]
    assert [(result.status, result.exit_code) for result in results] == [
        ("exited", 0),
        ("exited", 1),
        ("exited", 7),
    ]
    assert results[0].isolation.wasm


@pytest.mark.parametrize(
    ("name", "start"), [("A.WAT", "\ufeff;; (module)\r\n\r\n"), ("plain", ""), ("plain", "\ufeff")]
)
def test_text_components_run_however_they_were_saved(hutch, name, start):
    write(hutch.work / name, start + command("(call $exit (i32.const 7))").replace("\n", "\r\n"))
    assert hutch.run(f"./{name}").exit_code == 7


HOARD = "(loop (drop (call $timer (i64.const 0))) (br 0))"


@pytest.mark.parametrize(
    ("body", "flags", "status", "code", "said"),
    [
        ("(loop (br 0))", ["--timeout=300ms"], "timeout", 124, "--timeout"),
        ("(loop (br 0))", ["--max-cpu-time=200ms"], "cpu", 124, "--max-cpu-time"),
        ("(loop (br 0))", ["--fuel=1e6"], "fuel", 134, "--fuel"),
        ("(call $f)", [], "stack", 134, "--max-stack"),
        ("(call $f)", ["--max-stack=64M"], "stack", 134, "64M"),
        ("unreachable", [], "trapped", 134, "unreachable` instruction executed, in f"),
        ("(drop (i32.load (i32.const -4)))", [], "trapped", 134, "out of bounds"),
        ("(call $block (i32.const 99))", [], "trapped", 134, "unknown handle index 99, in f"),
        (HOARD, [], "trapped", 134, "resource table has no free keys"),
    ],
)
def test_each_ending_has_the_status_that_a_module_gets(hutch, body, flags, status, code, said):
    result = hutch.wat(command(body), *flags)
    assert (result.status, result.exit_code) == (status, code)
    assert said in result.message


def test_enough_fuel_and_stack_let_a_component_finish(hutch):
    descend = """(func $down (param i32)
        (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))"""
    text = command("(call $down (i32.const 200000))", descend)
    assert hutch.wat(text).status == "stack"
    result = hutch.wat(text, "--max-stack=32M", "--fuel=1e8")
    assert (result.status, 200_000 < result.usage.fuel < 10_000_000) == ("exited", True)


@pytest.mark.unsanitized
def test_the_memory_limit_is_on_all_of_a_components_memories(hutch):
    fill = """(local $page i32) (loop
        (local.set $page (memory.grow (i32.const 1)))
        (if (i32.eq (local.get $page) (i32.const -1)) (then (return)))
        (memory.fill (i32.shl (local.get $page) (i32.const 16)) (i32.const 1) (i32.const 65536))
        (br 0))"""
    result = hutch.wat(command(fill), "--max-memory=64M")
    assert (result.status, 54 << 20 < result.usage.peak_memory < 64 << 20) == ("exited", True)
    statuses = [
        hutch.wat(command("", "(memory 500)", copies=copies), "--max-memory=64M").status
        for copies in (1, 2)
    ]
    assert statuses == ["exited", "memory"]


def test_tables_are_capped(hutch):
    grow = "(call $exit (i32.eq (table.grow (ref.null func) (i32.const {})) (i32.const -1)))"
    texts = [command(grow.format(size), "(table 1 funcref)") for size in (1000, 5_000_000)]
    assert [hutch.wat(text).exit_code for text in texts] == [0, 1]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\0asm\x0d\0\1\0\xff", "not a valid Wasm component"),
        (b"\0asm\x0d\0\1\0", "must export wasi:cli/run"),
        (b"(component (core module", "neither a Wasm binary nor valid Wasm text"),
        (b'(component (import "missing" (func)))', "missing"),
    ],
)
def test_a_bad_component_gives_one_clear_message(hutch, content, said):
    done = hutch.cli("run", write(hutch.work / "bad.wasm", content))
    assert (done.returncode, done.stderr.count("\n")) == (126, 1)
    assert said in done.stderr


def test_an_argument_that_is_not_text_is_refused(hutch):
    path = write(hutch.work / "a.wat", command(""))
    assert hutch.run(path, "é").exit_code == 0
    result = hutch.run(path, os.fsdecode(b"\xff"))
    assert (result.exit_code, "not UTF-8" in result.message) == (126, True)


def test_each_call_gets_a_fresh_instance_of_what_the_file_now_holds(hutch):
    count = """(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 5)))
        (call $exit (i32.load (i32.const 0)))"""
    box = hutch.live()
    for text, code in ((command(count), 5), ("(module)", 0), (command("unreachable"), 134)):
        write(hutch.work / "count.wat", text)
        assert [box.run("count.wat").exit_code for _ in range(3)] == [code] * 3


def test_a_component_is_compiled_once(hutch):
    hutch.wat(command("", result=1))
    (entry,) = (hutch.home / ".cache/hutch").iterdir()
    before = entry.stat().st_ino
    assert (hutch.wat(command("", result=1)).exit_code, entry.stat().st_ino) == (1, before)
    entry.write_bytes(entry.read_bytes()[:-1])
    assert hutch.wat(command("", result=1)).exit_code == 1


def test_a_timeout_ends_a_component_that_sleeps(hutch):
    sleep = "(call $block (call $timer (i64.const {})))"
    assert hutch.wat(command(sleep.format(1000))).status == "exited"
    assert hutch.wat(command(sleep.format(10**12)), "--timeout=300ms").status == "timeout"


# The rest run a component that componentize-py has built.


def test_it_has_its_arguments_environment_and_streams(hutch, snippet):
    code = "print(sys.argv[2:], dict(os.environ), len(sys.stdin.read())); sys.stderr.write('e\\n')"
    result = snippet(code, "é", flags=["--env", "A=b=c"], stdin="x" * 300_000)
    assert (result.stdout, result.stderr) == ("['é'] {'A': 'b=c'} 300000\n", "e\n")


def test_it_can_wait_on_a_silent_stdin_and_the_timeout_still_holds(hutch, snippet):
    code = """
print(select.select([0], [], [], 0.01)[0], flush=True)
print(input(), flush=True)
input()"""
    process = hutch.start([hutch.program, "run", "--timeout=3s", snippet.path, code])
    assert process.stdout.readline() == b"[]\n"
    process.stdin.write(b"late\n")
    process.stdin.flush()
    assert (process.stdout.readline(), process.wait()) == (b"late\n", 124)


@pytest.mark.once
def test_it_knows_a_terminal(hutch, snippet):
    code = "open('told', 'w').write(str(sys.stdout.isatty()))"
    assert snippet(code).exit_code == 0
    assert (hutch.work / "told").read_text() == "False"
    near, far = pty.openpty()
    argv = ["setsid", "--ctty", hutch.program, "run", "--work-dir=.", snippet.path, code]
    assert hutch.start(argv, stdin=far, stdout=far, stderr=far).wait() == 0
    os.close(near)
    os.close(far)
    assert (hutch.work / "told").read_text() == "True"


def test_it_works_with_files(hutch, snippet):
    write(hutch.work / "given", "text")
    code = f"""
os.mkdir('d')
with open('d/a', 'w') as file:
    file.write(open('{hutch.work}/given').read())
with open('/d/a', 'a') as file:
    file.write('more')
    file.flush()
    os.fsync(file.fileno())
os.rename('d/a', 'd/b')
os.link('d/b', 'd/c')
os.symlink('b', 'd/link')
os.utime('d/b', (1, 2))
os.utime('d/link', (1, 2), follow_symlinks=False)
os.unlink('d/c')
os.truncate('given', 2)
os.mkdir('gone')
os.rmdir('gone')
print(sorted(os.listdir('d')), os.readlink('d/link'), os.stat('d/link').st_mtime)"""
    result = snippet(code)
    assert (result.stdout, result.stderr) == ("['b', 'link'] b 2.0\n", "")
    assert [(hutch.work / name).read_text() for name in ("d/b", "given")] == ["textmore", "te"]


def test_a_refused_path_is_a_denial_with_a_remedy_that_works(hutch, snippet):
    read = "print(open(sys.argv[2]).read(), end='')"
    refused = snippet(read, hutch.secret)
    assert (refused.exit_code, remedies(refused)) == (1, [f"--allow-read {hutch.secret}"])
    assert snippet(read, hutch.secret, flags=remedies(refused)[0].split()).stdout == SECRET
    change = "open(sys.argv[2], 'w').close()"
    refused = snippet(change, hutch.secret, flags=["--allow-read", hutch.outside])
    assert (hutch.secret.read_text(), len(refused.denials)) == (SECRET, 1)
    assert snippet(change, hutch.secret, flags=remedies(refused)[0].split()).exit_code == 0


@pytest.mark.once
@pytest.mark.parametrize(("path", "mode"), [("/usr/bin/env", "rb"), ("/.mcp.json", "a")])
def test_a_denial_takes_the_root_as_the_work_dir(hutch, snippet, path, mode):
    write(hutch.work / ".mcp.json", "{}")
    code = f"open(sys.argv[2], '{mode}').close()"
    (remedy,) = remedies(snippet(code, path))
    assert snippet(code, path, flags=remedy.split()).exit_code == 0


def test_guards_hidden_files_and_the_edge_of_a_directory_bind_it(hutch, snippet):
    write(hutch.work / ".mcp.json", "{}")
    write(hutch.work / "hidden", SECRET)
    (hutch.work / "link").symlink_to("../outside")
    code = """
for path, mode in ('.mcp.json', 'a'), ('hidden', 'r'), ('link/secret.txt', 'r'):
    try:
        with open(path, mode) as file:
            print(bool(file.read() if mode == 'r' else file.write(' ')))
    except OSError:
        print(False)"""
    flags = ["--hide=hidden", "--allow-read", hutch.outside]
    assert snippet(code, flags=flags).stdout.split() == ["False"] * 3
    (hutch.work / "link").unlink()
    write(hutch.work / "link/secret.txt", "inside")
    assert snippet(code, flags=["--allow-read-write=.mcp.json"]).stdout.split() == ["True"] * 3


def test_file_size_and_open_files_are_capped(hutch, snippet):
    code = """
files = []
with contextlib.suppress(OSError):
    while len(files) < 5000:
        files.append(os.open('/', os.O_RDONLY))
print(len(files))
os.close(files.pop())
open('big', 'wb', 0).write(b'x' * 1024)
open('big', 'ab', 0).write(b'x')"""
    result = snippet(code, flags=["--max-file-size=1K"])
    assert 4000 < int(result.stdout) < 4096
    assert (remedies(result), (hutch.work / "big").stat().st_size) == (["--max-file-size 2K"], 1024)


@pytest.mark.parametrize(
    ("files", "said"), [("write", "read\nwrote\ntouched\n"), ("read", "read\n"), ("none", "")]
)
def test_it_serves_as_a_tool_with_the_files_that_its_manifest_asks_for(hutch, snippet, files, said):
    snippet.install_as_tool("mine", files=files)
    write(hutch.work / "given", "read")
    code = """
with contextlib.suppress(OSError):
    print(open('given').read())
with contextlib.suppress(OSError):
    open('made', 'w').close()
    print('wrote')
with contextlib.suppress(OSError):
    os.utime('given', (1, 1))
    print('touched')"""
    assert hutch.tool("mine", code=code)["content"] == said
