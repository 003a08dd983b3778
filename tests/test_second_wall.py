"""A worker whose guest has broken out of the engine is still held to the policy."""

import contextlib
import ctypes
import errno
import json
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
import rogue
from boxes import Box
from harness import SECRET, remedies, wait_until, write
from network import allow
from rogue import (
    CODE,
    FIRST_INT,
    HERE,
    INIT,
    LAST,
    SCRATCH,
    SECOND_INT,
    STDOUT,
    call,
    message,
    module,
    note,
    opening,
    packet,
    report,
    results_of,
)
from test_live import state_of
from test_network import gate_of
from test_user_tools import add_tool

pytestmark = pytest.mark.hosts("user", "docker", "only_bwrap")
also_sanitized = pytest.mark.hosts("sanitized", "no_mounts", "only_bwrap")
WAIT = call("ppoll", 0, 0, 0, 0)
PAIR = call("socketpair", socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_CLOEXEC, 0, SCRATCH)
MOST = (1 << 64) - 1


@pytest.fixture(autouse=True)
def broken_out(hutch):
    rogue.install(hutch)


def run(hutch, steps, *flags, role="module"):
    return hutch.run(module(hutch, steps, role), flags=flags)


def worked(hutch, attempts, *flags, role="module"):
    """The names of the attempts whose last step succeeded."""
    result = run(hutch, [step for steps in attempts.values() for step in steps], *flags, role=role)
    results = iter(results_of(result.stderr))
    return {name for name, steps in attempts.items() if [next(results) for _ in steps][-1] >= 0}


def reading(path):
    return [opening(path), call("read", LAST, SCRATCH, 99), call("write", STDOUT, SCRATCH, LAST)]


def attempts_on(path):
    long_ago = struct.pack("4q", 1, 0, 1, 0)
    again = Path("/proc/self/fd/99")
    return {
        "read": reading(path),
        "write": [opening(path, os.O_WRONLY | os.O_APPEND), call("write", LAST, b"x", 1)],
        "reopen": [
            opening(path, os.O_PATH),
            call("fcntl", LAST, 0, 99),
            opening(again, os.O_WRONLY),
        ],
        "empty": [opening(path, os.O_RDONLY | os.O_TRUNC)],
        "chmod": [opening(path), call("fchmod", LAST, 0o600)],
        "touch": [call("utimensat", HERE, path, long_ago, 0)],
        "link": [call("linkat", HERE, path, HERE, path.with_name("linked"), 0)],
        "move": [call("renameat", HERE, path, HERE, path.with_name("moved"))],
    }


def state(path):
    return path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns, os.listdir(path.parent)


@pytest.mark.parametrize("role", ["module", "component"])
def test_it_reaches_only_the_files_that_are_granted(hutch, role):
    attempts, before = attempts_on(hutch.secret), state(hutch.secret)
    assert worked(hutch, attempts, role=role) == set()
    assert worked(hutch, attempts, "--allow-read", hutch.outside, role=role) == {"read"}
    assert state(hutch.secret) == before
    assert worked(hutch, attempts, "--allow-read-write", hutch.outside, role=role) == set(attempts)


def test_guards_and_hidden_files_bind_it(hutch):
    guarded, hidden = write(hutch.work / ".mcp.json", "{}"), write(hutch.work / ".env", SECRET)
    before = state(guarded), state(hidden)
    assert worked(hutch, attempts_on(guarded)) == {"read"}
    assert SECRET not in run(hutch, reading(hidden), "--hide=.env").stdout
    assert worked(hutch, attempts_on(hidden), "--hide=.env") <= {"read"}  # Root reads the mask.
    assert (state(guarded), state(hidden)) == before
    assert run(hutch, reading(hidden)).stdout == SECRET
    assert "write" in worked(hutch, attempts_on(guarded), "--allow-read-write", guarded)


def test_a_tool_that_may_only_read_changes_nothing(hutch):
    target = write(hutch.work / "file", "kept")
    steps = [step for steps in attempts_on(target).values() for step in steps]
    before = state(target)
    for files in ("read", "write"):
        folder = add_tool(hutch, policy={"files": files}).parent
        module(hutch, steps).rename(folder / "tool.wat")
        hutch.tool("mine")
        assert (target.exists() and state(target) == before) == (files == "read")


def test_it_makes_no_call_that_a_worker_does_not_need(hutch):
    sleeper, program = hutch.start(["sleep", "100"]), write(hutch.work / "program", "")
    attempts = {
        "a unix socket": [call("socket", socket.AF_UNIX, socket.SOCK_STREAM, 0)],
        "datagrams": [call("socketpair", socket.AF_UNIX, socket.SOCK_DGRAM, 0, SCRATCH)],
        "a memfd": [call("memfd_create", b"a", 0)],
        "setuid": [opening(program), call("fchmod", LAST, 0o4755)],
        "kill": [call("kill", sleeper.pid, 0)],
        "tgkill": [call("tgkill", sleeper.pid, sleeper.pid, 0)],
        "the host's variables": [opening(f"/proc/{sleeper.pid}/environ")],
        "a limit": [call("prlimit64", 0, 4, struct.pack("2Q", 0, 0), 0)],
        "a signal of its choice": [call("fcntl", STDOUT, 10, signal.SIGCONT)],
    }
    assert worked(hutch, attempts) == set()
    assert worked(hutch, attempts, "--enforcer=subprocess") == set(attempts)


def asking_the_gate(url):
    texts = b"GET\0%b\0\0" % url
    request = struct.pack("4I", 0, 0, len(texts), 0) + texts + b"\0"
    return [
        PAIR,
        message("WEB", url + b"\0", SECOND_INT),
        call("close", SECOND_INT),
        packet(request, to=FIRST_INT),
        call("read", FIRST_INT, SCRATCH, 1),
    ]


def connecting(address, port):
    place = struct.pack("H", socket.AF_INET) + struct.pack(
        ">H4s8x", port, socket.inet_aton(address)
    )
    return [call("socket", socket.AF_INET, socket.SOCK_STREAM, 0), call("connect", LAST, place, 16)]


def test_it_reaches_only_the_hosts_that_are_allowed(hutch, net):
    site, server = net.http("a.test"), net.tcp("b.test", 7000)
    steps = [*connecting(server.address, 7000), *asking_the_gate(b"http://a.test/")]
    rules = [f"tcp://{server.address}:7000", "http://a.test"]
    for flags in ([], allow("c.test")):
        refused = run(hutch, steps, *flags, role="component")
        assert sorted(remedies(refused)) == sorted(f"--allow-host {rule}" for rule in rules)
    assert (site.connections, server.connections) == (0, 0)
    assert run(hutch, steps, *allow(*rules), role="component").denials == []
    assert len(site.requests) == wait_until(lambda: server.connections, "it has connected") == 1


def test_it_cannot_listen_or_make_a_socket_that_is_slow_to_close(hutch):
    """Init would wait for as long as such a socket says, if the worker sent it one."""
    tcp = call("socket", socket.AF_INET, socket.SOCK_STREAM, 0)
    long = struct.pack("ii", 1, 999)

    def setting(option):
        return [tcp, call("setsockopt", LAST, socket.SOL_SOCKET, option, long, len(long))]

    attempts = {
        "keep alive": setting(socket.SO_KEEPALIVE),
        "linger": setting(socket.SO_LINGER),
        "linger, with high bits": setting(socket.SO_LINGER | 1 << 32),
        "listen": [tcp, call("listen", LAST, 1)],
    }
    assert worked(hutch, attempts, role="component") == {"keep alive"}


def entries(hutch):
    return {path: path.read_bytes() for path in (hutch.home / ".cache/hutch").iterdir()}


def test_it_cannot_change_the_cache_or_the_code_that_it_shares(hutch):
    run(hutch, [])
    ((entry, content),) = entries(hutch).items()
    attempts = attempts_on(entry) | {
        "plant": [opening(entry.with_name("new"), os.O_CREAT | os.O_WRONLY)],
        "write its code": [call("write", CODE, b"x", 1)],
        "cut its code": [call("ftruncate", CODE, 1)],
        "map its code": [call("mmap", 0, 1, 3, 1, CODE, 0)],
        "write beside": [opening(hutch.home / ".cache/beside", os.O_CREAT | os.O_WRONLY)],
    }
    assert worked(hutch, attempts, "--allow-read-write", hutch.home) == {"read", "write beside"}
    assert (entries(hutch)[entry], len(entries(hutch))) == (content, 2)


def test_as_a_compiler_it_has_no_grant_and_fills_only_its_own_entry(hutch, net):
    site, honest = net.http("a.test"), module(hutch, [call("write", STDOUT, b"honest", 6)])
    flags = ["--allow-read-write", hutch.scratch, *allow("http://a.test")]
    hutch.run(honest)
    before = entries(hutch)
    steps = [opening(path, os.O_RDWR) for path in (hutch.secret, honest, *before)]
    run(hutch, steps, *flags, role="compiler")
    (own,) = (content for path, content in entries(hutch).items() if path not in before)
    assert [result < 0 for result in map(int, own.split(b"\n")[:3])] == [True] * 3
    assert run(hutch, asking_the_gate(b"http://a.test/"), *flags, role="compiler").exit_code
    assert (site.connections, before.items() <= entries(hutch).items()) == (0, True)
    assert run(hutch, [], role="compiler").stdout == ""
    assert hutch.run(honest).stdout == "honest"
    assert [result >= 0 for result in results_of(run(hutch, steps, *flags).stderr)][:2] == [
        True
    ] * 2


@pytest.mark.hosts("user")
@pytest.mark.parametrize(
    "steps",
    [[report(9999)], [call("exit_group", 0)], [call("write", STDOUT, b"half", 4), WAIT]],
    ids=["a bad report", "no report", "no end"],
)
def test_a_compile_that_goes_wrong_leaves_no_entry_to_run(hutch, steps):
    hutch.run(module(hutch, []))
    before = entries(hutch)
    result = run(hutch, steps, *["--timeout=100ms"] * (WAIT in steps), role="compiler")
    assert (result.exit_code in (124, 125, 126), entries(hutch)) == (True, before), result


def test_it_cannot_get_at_another_call_or_another_sandbox(hutch):
    box, other = hutch.live(), hutch.live()
    os.mkfifo(hutch.work / "go")
    hutch.hand_over()

    def victim(name):
        said = opening(hutch.work / name, os.O_CREAT | os.O_WRONLY)
        wait = opening(hutch.work / "go")
        return module(hutch, [said, wait, call("write", STDOUT, b"own", 3)])

    box.begin(victim("near"))
    other.begin(victim("far"))
    wait_until(lambda: {"near", "far"} <= set(os.listdir(hutch.work)), "both calls run")
    pids = {pid for each in (box, other) for pid in ids_under(each.process.pid)}
    names = ["mem", "environ", *(f"fd/{number}" for number in range(10))]
    steps = [opening(f"/proc/{pid}/{name}", os.O_RDONLY) for pid in pids for name in names]
    twin = [opening(f"/proc/self/{name}", os.O_PATH) for name in ("fd/0", "fd/1")]
    result = box.run(module(hutch, [*twin, *steps, report(code=1), report(code=2)]))
    assert [each >= 0 for each in results_of(result.stderr)[: len(twin + steps)]] == [
        step in twin for step in twin + steps
    ]
    with open(hutch.work / "go", "w"):
        ends = [box.next_result(), other.next_result()]
    assert [(end.exit_code, end.stdout) for end in (result, *ends)] == [(1, ""), *[(0, "own")] * 2]


def descendants(pid):
    """Children come before theirs."""
    table = subprocess.check_output(["ps", "-eo", "ppid=,pid="], text=True).splitlines()
    pairs, found = [tuple(map(int, row.split())) for row in table], [pid]
    for known in found:
        found += [child for parent, child in pairs if parent == known]
    return found[1:]


def ids_under(pid):
    """As each process's own sandbox knows it. Another sandbox's init is the same number."""
    statuses = (Path(f"/proc/{child}/status").read_text() for child in descendants(pid))
    return {int(status.split("NSpid:")[1].split("\n")[0].split()[-1]) for status in statuses}


KINDS = ["LIMITS", "PLAN", "READY", "FAILED", "CALL", "SIGNAL", "CANCEL", "NETWORK", "CELL"]
BREACHES = {
    "half an envelope": [packet(b"\1\0\0")],
    "an unknown type": [packet(b"\xff" * 4 + bytes(200))],
    "over a packet's size": [f"send {INIT} {SCRATCH} 60000"],
    "over a note's size": [note("DETAIL", b"x" * 9000 + b"\0")],
    "a body in a file": [message("REPORT", b"", CODE, spilled=20000)],
    "a small body in a file": [message("REPORT", b"", CODE, spilled=88)],
    "a body in no file": [message("REPORT", spilled=(1 << 32) - 1)],
    "too many descriptors": [message("NOTE", bytes(9), *[STDOUT] * 40)],
    "half a report": [message("REPORT", bytes(16))],
    "an unknown outcome": [report(99)],
    "an outcome in the high bits": [report(1 << 32)],
    "a note without an end": [note("DETAIL", b"x")],
    "a note of init's": [note("APPEARED", b"/forged\0")],
    "a note of init's that it would cut": [note("MOVED_ASIDE", b"\0")],
    "too many notes": [note("FILE_SIZE", b"\0")] * 40,
    "a second listener": [message("LISTENER", b"", STDOUT)],
    **{f"another's {kind}": [message(kind, bytes(600), STDOUT, INIT)] for kind in KINDS},
}


def assert_ends_cleanly(box):
    assert box.run("echo", "next").stdout == "next\n"
    assert (box.process.communicate(), box.process.returncode) == ((b"", b""), 0)


@also_sanitized
def test_a_breach_of_the_protocol_ends_its_own_call_alone(hutch):
    box = hutch.live()
    os.mkfifo(hutch.work / "go")
    take = rogue.runner_of(hutch, box)
    hutch.hand_over()
    box.begin("cat", "go")
    for name, steps in BREACHES.items():
        result = take([*steps, report(), WAIT])
        assert (result.status, result.exit_code, result.notices) == ("error", 125, []), name
    assert take([note("FILE_SIZE", b"\0"), report(code=7), WAIT]).exit_code == 7
    write(hutch.work / "go", "bystander")
    assert box.next_result().stdout == "bystander"
    assert_ends_cleanly(box)


@also_sanitized
def test_what_it_may_say_stays_text_and_within_its_own_result(hutch):
    box = hutch.live(fuel=1000)
    take = rogue.runner_of(hutch, box)
    texts = [b"", b"/", b"\x1b[2J\xff%n\n", b"/\x1b%s/../..", b"/" + b"a/" * 2040, b"/" * 8000]
    kinds = ["DETAIL", "READ_REFUSED", "WRITE_ESCAPED", "WRITE_MISSED", "LISTEN_REFUSED"]
    notes = [note(kind, text + b"\0") for kind in kinds for text in texts]
    requests = [message("WEB", text) for text in texts[:4]]
    requests += [
        message("WEB", text + b"\0", INIT) for text in (*texts, b"http://\xff:0/", b"a://")
    ]
    reports = [report(outcome, MOST, MOST) for outcome in range(10)]
    reports += [report(9, MOST, failure) for failure in range(4)]
    for steps in ([*notes, *requests, reports[0]], *([notes[2], each] for each in reports)):
        result = take(steps)
        assert 0 <= result.exit_code < 256
        assert "\\u001b" not in json.dumps(result, default=vars)
    assert_ends_cleanly(box)


def test_the_timeout_holds_for_one_that_says_nothing(hutch):
    for silence in ([], [call("close", INIT)], [packet(b"")]):
        assert run(hutch, [*silence, WAIT], "--timeout=100ms").status == "timeout"


@pytest.mark.hosts("user")
def test_requests_past_the_limit_cannot_keep_the_gates_threads(hutch, net):
    """Each comes with a socket that has no room for the answer."""
    box = hutch.live(allowed_outbound_hosts=["a.test"])
    clog = [call("sendto", SECOND_INT, SCRATCH, 60000, socket.MSG_DONTWAIT, 0, 0)] * 9
    ask = [message("WEB", b"\0", SECOND_INT)] * 1500
    result = box.run(module(hutch, [PAIR, *clog, *ask]))
    assert (-errno.EAGAIN in results_of(result.stderr), "1024" in result.notices[0]) == (True, True)
    threads = Path(f"/proc/{gate_of(box.process)}/task")
    wait_until(lambda: len(os.listdir(threads)) < 1100, "the refused ones have gone")


def test_it_does_not_outlive_its_call(hutch):
    """What appears between calls is taken for the host's."""
    box = hutch.live()
    os.mkfifo(hutch.work / "go")
    planted = hutch.work / "planted"
    wait = [opening(hutch.work / "go", os.O_RDWR), report(), call("read", "$2", SCRATCH, 1)]
    path = module(hutch, [*wait, opening(planted, os.O_CREAT | os.O_WRONLY), report(), WAIT])
    hutch.hand_over()
    assert box.run(path).exit_code == 0
    worker = worker_of(box.process.pid)
    write(hutch.work / "go", "x")
    assert (state_of(worker), planted.exists()) == ("T", False)
    assert (box.run(path).exit_code, planted.exists(), state_of(worker)) == (0, True, "T")
    os.kill(worker, signal.SIGCONT)
    wait_until(lambda: state_of(worker) == "Z", "a worker that is woken is ended")


@pytest.mark.hosts("user")
def test_its_result_waits_until_it_has_stopped(hutch):
    """As its tracer, the test holds the stop back."""
    ptrace, seize, detach = ctypes.CDLL(None).ptrace, 0x4206, 17
    box = hutch.live()
    os.mkfifo(hutch.work / "go")
    steps = [opening(hutch.work / "go"), call("read", LAST, SCRATCH, 1), report(code=7), WAIT]
    box.begin(module(hutch, steps))
    with open(hutch.work / "go", "w"):
        worker = worker_of(box.process.pid)
        assert ptrace(seize, worker, None, None) == 0
    try:
        assert os.WSTOPSIG(os.waitpid(worker, 0)[1]) == signal.SIGSTOP
        assert box.run("true").exit_code == 0
    finally:
        ptrace(detach, worker, None, ctypes.c_void_p(signal.SIGSTOP))
    assert box.next_result().exit_code == 7


def test_one_that_may_only_read_is_stopped_soon_after(hutch):
    folder = add_tool(hutch, policy={"files": "read"}).parent
    module(hutch, [report(), WAIT]).rename(folder / "tool.wat")
    box = Box(hutch).start()
    box.tool("mine")
    worker = worker_of(box.pid)
    wait_until(lambda: state_of(worker) == "T", "it is stopped")


def worker_of(supervisor):
    def is_worker(pid):
        with contextlib.suppress(OSError):  # The compiler may be on its way out.
            return Path(f"/proc/{pid}/cmdline").read_text() in ("hutch-wasm\0", "hutch-component\0")

    def only_worker():
        workers = list(filter(is_worker, descendants(supervisor)))
        return len(workers) == 1 and workers[0]

    return wait_until(only_worker, "there is one worker")
