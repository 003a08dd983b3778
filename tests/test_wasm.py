"""Wasm guests: files, limits and bad modules."""

import os

import pytest
from harness import SECRET, remedies, write

pytestmark = pytest.mark.behaviour


def command(body, before=""):
    return f'(module {before} (memory (export "memory") 1) (func $f (export "_start") {body}))'


def wasi(name, parameters):
    result = "" if name == "proc_exit" else "(result i32)"
    return (
        f'(import "wasi_snapshot_preview1" "{name}" (func ${name} (param {parameters}) {result}))'
    )


def probe(hutch, *words, flags=(), **options):
    return hutch.run(hutch.probe, *words, flags=flags, **options)


def test_a_guest_has_its_streams_environment_and_work_dir(hutch):
    result = probe(hutch, "cat", stdin="x" * 300_000)
    assert (result.stdout, result.isolation.wasm) == ("x" * 300_000, True)
    assert probe(hutch, "env", flags=["--env", "A=b"]).stdout == "A=b\n"
    assert probe(hutch, "write", "made", "text").exit_code == 0
    for name in ("made", "/made", hutch.work / "made"):
        assert probe(hutch, "cat", name).stdout == "text"


def test_the_work_dirs_host_name_does_not_shadow_an_entry(hutch):
    inner = write(hutch.work / str(hutch.work)[1:] / "file", "inner")
    write(hutch.work / "file", "outer")
    assert probe(hutch, "cat", inner.relative_to(hutch.work)).stdout == "inner"


@pytest.mark.needs("files")
def test_no_other_grant_shadows_an_entry_either(hutch):
    write(hutch.work / "data/secret.txt", "the work dir's")
    result = probe(hutch, "cat", "data/secret.txt", flags=["--map-dir", "../outside::/data"])
    assert (result.stdout, "another name" in result.notices[0]) == ("the work dir's", True)


def test_wasm_runs_under_the_callers_own_limits(hutch):
    script = 'ulimit -s 8192; "$0" run "$1" env; ulimit -f 8; "$0" run "$1" env; echo $?'
    assert hutch.host("bash", "-c", script, hutch.program, hutch.probe).stdout == "125\n"


@pytest.mark.needs("files")
def test_a_refused_path_is_a_denial_with_a_remedy_that_works(hutch):
    refused = probe(hutch, "cat", hutch.secret)
    assert (refused.exit_code, remedies(refused)) == (1, [f"--allow-read {hutch.secret}"])
    assert probe(hutch, "cat", hutch.secret, flags=remedies(refused)[0].split()).stdout == SECRET
    refused = probe(
        hutch, "write", hutch.outside / "new", "x", flags=["--allow-read", hutch.outside]
    )
    assert remedies(refused) == [f"--allow-read-write {hutch.outside}"]
    assert (
        probe(
            hutch, "write", hutch.outside / "new", "x", flags=remedies(refused)[0].split()
        ).exit_code
        == 0
    )
    assert (
        probe(hutch, "cat", "/data/secret.txt", flags=["--map-dir=../outside::/data::ro"]).stdout
        == SECRET
    )
    assert probe(hutch, "cat", "just/missing").denials == []


@pytest.mark.parametrize(
    "words",
    [
        ["raw", "../outside/secret.txt"],
        ["cat", "relative/secret.txt"],
        ["cat", "absolute/secret.txt"],
        ["stat", "relative/"],
        ["list", "relative/"],
        ["touch", "relative/secret.txt"],
        ["write", "relative/secret.txt", "x"],
        ["replace", "relative/secret.txt", "x"],
        ["mkdir", "relative/new"],
        ["unlink", "relative/secret.txt"],
        ["rename", "relative/secret.txt", "taken"],
        ["link", "relative/secret.txt", "taken"],
        ["symlink", "x", "relative/new"],
    ],
    ids=lambda words: " ".join(words[:2]),
)
def test_no_path_leaves_its_directory_even_where_the_jail_would_allow_it(hutch, words):
    (hutch.work / "relative").symlink_to("../outside")
    (hutch.work / "absolute").symlink_to(hutch.outside)
    refused = probe(hutch, *words, flags=["--allow-read-write", hutch.outside])
    assert (refused.exit_code, refused.stdout, len(refused.denials)) == (1, "", 1)
    assert (os.listdir(hutch.outside), hutch.secret.read_text()) == (["secret.txt"], SECRET)
    inside = [
        word.replace("../", "").replace("absolute", "outside").replace("relative", "outside")
        for word in words
    ]
    assert probe(hutch, *inside, work_dir=hutch.scratch).exit_code == 0


@pytest.mark.needs("files")
def test_guards_bind_wasm_too(hutch):
    write(hutch.work / ".mcp.json", "{}")
    for words in (
        ["write", ".mcp.json", "x"],
        ["replace", ".mcp.json", "x"],
        ["unlink", ".mcp.json"],
        ["rename", ".mcp.json", "b"],
    ):
        assert remedies(probe(hutch, *words)) == [f"--allow-read-write {hutch.work}/.mcp.json"]
    assert (
        probe(hutch, "write", ".mcp.json", "x", flags=["--allow-read-write", ".mcp.json"]).exit_code
        == 0
    )


def test_a_large_directory_lists_whole(hutch):
    names = {f"{'n' * (number % 200)}{number}" for number in range(1500)}
    for name in names:
        write(hutch.work / name, "")
    result = probe(hutch, "list", ".")
    assert (result.exit_code, sorted(result.stdout.split())) == (0, sorted(names | {".", ".."}))


def test_replace_file_keeps_the_mode_and_the_link(hutch):
    target, locked = (
        write(hutch.work / "d/target", "old", 0o751),
        write(hutch.work / "locked", "old", 0o444),
    )
    (hutch.work / "link").symlink_to("d/target")
    assert probe(hutch, "replace", "link", "new").exit_code == 0
    assert (
        target.read_text(),
        target.stat().st_mode & 0o777,
        (hutch.work / "link").is_symlink(),
    ) == ("new", 0o751, True)
    assert (probe(hutch, "replace", "locked", "new").exit_code, locked.read_text()) == (1, "old")
    assert (
        probe(
            hutch, "replace", hutch.secret, "new", flags=["--allow-read-write", hutch.secret]
        ).exit_code
        == 0
    )
    assert hutch.secret.read_text() == "new"


@pytest.mark.parametrize("words", [["sleep"], ["cat"], ["cat", "fifo"]], ids=" ".join)
def test_a_timeout_ends_a_guest_that_waits_in_the_host(hutch, words):
    os.mkfifo(hutch.work / "fifo")
    probe(hutch, "env")
    process = hutch.start(
        [hutch.program, "run", "--work-dir=.", "--timeout=300ms", hutch.probe, *words]
    )
    assert process.wait() == 124
    assert process.stdout.read() == (b"asleep\n" if words == ["sleep"] else b"")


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
    ],
)
def test_each_ending_has_its_own_status(hutch, body, flags, status, code, said):
    result = hutch.wat(command(body), *flags)
    assert (result.status, result.exit_code) == (status, code)
    assert said in result.message


def test_enough_fuel_and_stack_let_a_guest_finish(hutch):
    descend = """(func $down (param i32)
        (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))"""
    module = command("(call $down (i32.const 200000))", descend)
    assert hutch.wat(module).status == "stack"
    result = hutch.wat(module, "--max-stack=32M", "--fuel=1e8")
    assert (result.status, 200_000 < result.usage.fuel < 10_000_000) == ("exited", True)


@pytest.mark.unsanitized
def test_past_the_memory_limit_growing_fails(hutch):
    result = probe(hutch, "grow", flags=["--max-memory", "64M"])
    assert (result.status, 60 << 20 < result.usage.peak_memory < 64 << 20) == ("exited", True)
    large = '(module (memory 2000) (func (export "_start")))'
    assert hutch.wat(large, "--max-memory=64M").status == "memory"
    assert hutch.wat(large, "--max-memory=256M").status == "exited"


def test_what_a_guest_can_make_the_host_hold_is_capped(hutch):
    assert 4000 < int(probe(hutch, "hoard").stdout) < 4096
    grow = "(call $proc_exit (i32.eq (table.grow (ref.null func) (i32.const {})) (i32.const -1)))"
    table = wasi("proc_exit", "i32") + "(table 1 funcref)"
    assert [
        hutch.wat(command(grow.format(size), table)).exit_code for size in (1000, 5_000_000)
    ] == [0, 1]
    result = probe(hutch, "fill", "big", "5000", flags=["--max-file-size=1K"])
    assert (remedies(result), (hutch.work / "big").stat().st_size) == (["--max-file-size 2K"], 1024)


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("random_get", [0, 65536], 0),
        ("random_get", [1, 65536], 21),
        ("random_get", [-1, 2], 21),
        ("fd_write", [1, 65530, 1, 0], 21),
        ("fd_write", [1, 0, -1, 65534], 21),
        ("fd_write", [99, 0, 1, 0], 8),
        ("args_get", [65535, 0], 21),
        ("poll_oneoff", [0, 0, -1, 0], 28),
        ("path_create_directory", [3, 0, 65536], 37),
        ("path_create_directory", [3, 0, 2], 28),
    ],
)
def test_bad_arguments_to_the_host_are_errors(hutch, name, arguments, error):
    imports = wasi(name, "i32 " * len(arguments)) + wasi("proc_exit", "i32")
    values = " ".join(f"(i32.const {value})" for value in arguments)
    result = hutch.wat(command(f"(call $proc_exit (call ${name} {values}))", imports))
    assert (result.status, result.exit_code) == ("exited", error)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\0asm\1\0\0\0\xff", "not a valid Wasm module"),
        (b"", "neither a Wasm binary nor valid Wasm text"),
        (b"(module (func", "neither a Wasm binary nor valid Wasm text"),
        (b'(module (import "env" "missing" (func)))', "env::missing"),
        (f"(module {wasi('fd_close', 'i64')})".encode(), "fd_close"),
        (b'(module (func (export "other")))', "no _start"),
        (b'(module (import "\\1b[2J" "f" (func)))', "\\x1b[2J"),
    ],
)
def test_a_bad_module_gives_one_clear_message(hutch, content, said):
    done = hutch.cli("run", write(hutch.work / "bad.wasm", content))
    assert (done.returncode, done.stderr.count("\n")) == (126, 1)
    assert said in done.stderr


@pytest.mark.parametrize("saved", ["(module)", "\ufeff;; A note.\r\n\r\n" + command("nop")])
def test_text_modules_run_however_they_were_saved(hutch, saved):
    assert hutch.run(write(hutch.work / "A.WAT", saved)).exit_code == 0


@pytest.mark.needs("files")
def test_a_module_is_not_read_through_a_guests_link_or_a_hidden_name(hutch):
    (hutch.work / "link.wat").symlink_to(hutch.secret)
    write(hutch.work / "hidden.wat", SECRET)
    for name in ("link.wat", "hidden.wat"):
        result = hutch.run(name, flags=["--hide", "hidden.wat"])
        assert (result.exit_code, SECRET in result.message) == (126, False)
    assert SECRET in hutch.run("hidden.wat").message


def test_each_call_gets_a_fresh_instance_of_the_current_module(hutch):
    count = "(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const {})))"
    box = hutch.live()
    for step in (1, 2, 3):
        body = count.format(step) + "(call $proc_exit (i32.load (i32.const 0)))"
        write(hutch.work / "count.wat", command(body, wasi("proc_exit", "i32")))
        assert [box.run("count.wat").exit_code for _ in range(3)] == [step] * 3


@pytest.mark.needs("private_tmp")
def test_a_module_in_the_private_tmp_runs(hutch):
    box = hutch.live()
    box.sh("echo '(module (func (export \"_start\") unreachable))' > /tmp/module")
    assert box.run("/tmp/module").status == "trapped"


def test_replace_file_in_place_fails_whole_and_keeps_the_owner(hutch):
    flags = ["--allow-read-write", hutch.secret, "--max-file-size", "8"]
    assert probe(hutch, "replace", hutch.secret, "x" * 16, flags=flags).exit_code == 1
    assert hutch.secret.read_text() == SECRET
    if os.geteuid() == 0 and hutch.user is None:
        shared = write(hutch.work / "shared", "old", 0o666)
        os.chown(shared, 1234, 1234)
        assert probe(hutch, "replace", "shared", "new").exit_code == 0
        assert (shared.read_text(), shared.stat().st_uid, shared.stat().st_gid) == (
            "new",
            1234,
            1234,
        )
