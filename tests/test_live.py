"""Live sandboxes: hutch start, ps, allow, stop and --in."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from boxes import NAME, Box, listed
from harness import FINDS_RACES, ORDINARY_USER, SECRET, remedies, wait_until, write

WAITER = "echo ready; exec sleep 999"


@pytest.fixture
def box(hutch):
    return Box(hutch).start()


def begin(box, script=WAITER):
    """Starts a call, and waits for its first line."""
    client = box.hutch.start(["env", "--default-signal", *box.command("sh", "-c", script)])
    assert client.stdout.readline(), client.stderr.read()
    return client


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def init_of(box):
    return int(Path(f"/proc/{box.pid}/task/{box.pid}/children").read_text().split()[0])


@pytest.mark.needs("private_tmp", "private_loopback")
def test_files_and_jobs_last_between_calls_until_the_sandbox_stops(hutch, box):
    box.sh("echo home > ~/a; echo tmp > /tmp/b")
    serve = "cd /tmp; exec python3 -m http.server 8000 2> /dev/null"
    job = box.tool("bash", command=serve, background=True)["metadata"]["job"]
    fetch = "exec 3<> /dev/tcp/127.0.0.1/8000; printf 'GET /b HTTP/1.0\\n\\n' >&3; tail -n 1 <&3"
    wait_until(lambda: box.sh(fetch).stdout == "tmp\n", "the job serves the file")
    assert box.tool("read", file_path="~/a")["content"].endswith("home\n")
    assert box.tool("job", id=job)["metadata"]["running"]
    assert Box(hutch, "other").start().sh("cat ~/a /tmp/b").stdout == ""

    init = init_of(box)
    assert hutch.cli("stop", NAME).returncode == 0
    assert (list(listed(hutch)), state_of(init)) == (["other"], "Z")
    assert box.start().sh("cat ~/a /tmp/b").stdout == ""


def test_ps_describes_each_sandbox(hutch):
    assert (hutch.cli("ps").stdout, listed(hutch)) == ("", {})
    hutch.work = write(hutch.scratch / "odd\x1b\udcff/file", "").parent
    box = Box(hutch).start()
    box.tool("bash", command="sleep 999", background=True)
    begin(box)
    row = box.row()
    assert (row["kind"], row["calls"], row["jobs"]) == ("start", 1, 1)
    assert row["work_dir"] == f"{hutch.scratch}/odd\x1b\ufffd"
    heading, line = hutch.cli("ps").stdout.splitlines()
    assert heading.split()[:3] == ["NAME", "KIND", "PID"]
    assert (line.split()[:3], "\x1b" in line) == ([NAME, "start", str(box.pid)], False)


@pytest.mark.parametrize(
    "script",
    [
        "echo out; echo err >&2; exit 7",
        r"printf 'a\377\0'; kill -SEGV $$",
        "seq 400000",
        "sleep 999 & cat SECRET",
    ],
)
def test_a_result_is_that_of_a_one_shot_run(hutch, box, script):
    script = script.replace("SECRET", str(hutch.secret))
    results = [vars(result) for result in (box.sh(script), hutch.sh(script))]
    for result in results:
        assert result.pop("duration_ms") > 0
        assert result.pop("usage").peak_memory > 0
    assert results[0] == results[1]


def test_streams_are_those_of_a_one_shot_run(hutch, box):
    def shown(script):
        command = shlex.join(map(str, box.command()))
        return hutch.host("bash", "-c", "exec 2>&1; " + script.replace("HUTCH", command)).stdout

    data = os.urandom(5 << 20)
    write(hutch.work / "data", data)
    assert shown("cat data | HUTCH cat | cmp - data && HUTCH wc -c < data") == f"{len(data)}\n"
    assert shown("HUTCH sh -c 'echo 1; echo 2 >&2; echo 3'") == "1\n2\n3\n"
    assert shown("HUTCH sh -c 'echo 1; echo 2 >&2' 2> log; cat log") == "1\n2\n"
    assert shown("HUTCH yes | head -n 1; echo ${PIPESTATUS[0]}") == "y\n141\n"
    assert shown("HUTCH echo lost > /dev/full; echo $?").endswith("left on device\n125\n")
    assert shown("HUTCH wc -c <&-") == "0\n"
    loop = "while read n; do HUTCH echo $n; HUTCH sh -c 'read m; echo inner $m'; done"
    assert shown(f"seq 4 | {loop}; seq 4 > list; {loop} < list") == "1\ninner 2\n3\ninner 4\n" * 2
    shown(f"HUTCH sh -c 'echo planted > /dev/stdin' < {hutch.secret}")
    assert hutch.secret.read_text() == SECRET


def test_large_requests_and_results_arrive_whole(box):
    words = [letter * 100_000 for letter in "abc"]
    assert box.run("echo", *words).stdout == " ".join(words) + "\n"
    parameters = json.dumps({"file_path": "big", "content": "x" * (20 << 20)})
    assert box.hutch.cli("tool", "--in", NAME, "write", stdin=parameters).returncode == 0
    assert (box.hutch.work / "big").stat().st_size == 20 << 20


def test_a_module_is_found_from_the_clients_directory(hutch, box):
    write(hutch.outside / "empty.wat", '(module (func (export "_start")))')
    result = box.run("./empty.wat", cwd=hutch.outside)
    assert (result.exit_code, result.isolation.wasm) == (0, True)
    assert box.run("./empty.wat").exit_code == 127


def test_a_calls_flags_narrow_the_policy_for_that_call(hutch):
    box = Box(hutch).start("--timeout", "100", "--env", "A=sandbox", "--env", "B=sandbox")
    script = "echo $A $B $HOST_TOKEN"
    policy = write(hutch.scratch / "call.json", '{"env": {"B": "call"}}')
    flags = ["--policy", policy, "--env", "HOST_TOKEN"]
    assert box.sh(script, *flags).stdout == f"sandbox call {SECRET}\n"
    assert box.sh(script).stdout == "sandbox sandbox\n"
    assert box.sh("sleep 999", "--timeout", "50ms").status == "timeout"
    assert box.sh("echo 0123456789", "--max-output", "4").truncated
    assert "cannot widen timeout" in box.run("true", flags=["--timeout", "101"]).message
    assert "--allow-read when" in box.run("true", flags=["--allow-read", "/etc"]).message


def test_a_tool_calls_flags_bind_its_job_too(box):
    def job_says(*flags):
        started = box.tool("bash", flags, command="echo $A; /bin/echo child", background=True)
        return box.tool("job", id=started["metadata"]["job"], action="wait")["content"]

    assert job_says("--env", "A=given").startswith("given\nchild\n")
    assert "\nchild\n" not in job_says("--no-spawn", "--timeout", "100ms")
    assert box.tool("bash", ["--timeout", "50ms"], command="sleep 999")["status"] == "timeout"


def test_tools_are_listed_and_refused_as_without_a_live_sandbox(hutch, box):
    for words in (["--list"], ["--list", "--json"], ["nothing", "{}"], ["read", "{"]):
        inside, alone = hutch.cli("tool", "--in", NAME, *words), hutch.cli("tool", *words)
        assert inside.stdout or inside.stderr
        assert vars(inside) | {"args": 0} == vars(alone) | {"args": 0}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_client_reaches_the_guest(box, number):
    client = begin(box, "trap 'echo tidied; exit 3' INT TERM; echo; while :; do sleep .02; done")
    client.send_signal(number)
    assert (client.stdout.read(), client.wait()) == (b"tidied\n", 3)


@pytest.mark.once
def test_a_suspended_client_suspends_its_guest(box):
    client = begin(box)
    for number, letter in ((signal.SIGTSTP, "T"), (signal.SIGCONT, "S")):
        client.send_signal(number)
        wait_until(
            lambda letter=letter: box.sh("ps -C sleep,sh -o state=").stdout.strip() == letter,
            f"the guest's state is {letter}",
        )


def test_a_killed_client_ends_its_call_and_no_other(hutch, box):
    survivor = begin(box, "echo; read line; echo $line")
    call = json.dumps({"command": "sleep 999"})
    doomed = [begin(box), begin(box, "yes")]
    doomed.append(hutch.start([hutch.program, "tool", "--in", NAME, "bash", call]))
    wait_until(lambda: box.row()["calls"] == 4, "all calls run")
    for client in doomed:
        client.kill()
    wait_until(lambda: box.row()["calls"] == 1, "three calls have ended")
    assert box.run("pgrep", "sleep|yes").exit_code == 1
    assert survivor.communicate(b"alive\n")[0] == b"alive\n"


def test_many_calls_run_at_once_and_leave_nothing_behind(hutch, box):
    def descriptors():
        return len(os.listdir(f"/proc/{box.pid}/fd"))

    before = descriptors()
    clients = [hutch.start(box.command("cat")) for _ in range(30)]
    wait_until(lambda: box.row()["calls"] == len(clients), "all calls run")
    for number, client in enumerate(clients):
        assert client.communicate(b"%d" % number)[0] == b"%d" % number
    wait_until(lambda: descriptors() <= before, "the descriptors are closed")
    most = 6 + FINDS_RACES  # ThreadSanitizer has a thread of its own.
    wait_until(lambda: len(os.listdir(f"/proc/{box.pid}/task")) <= most, "the threads have left")


@pytest.mark.once
def test_stopping_ends_the_calls_under_way_though_a_client_stalls(hutch, box):
    waiter, stalled = begin(box), begin(box, "yes")
    assert hutch.cli("stop", NAME).returncode == 0
    assert (waiter.communicate()[1], waiter.returncode) == (
        b"hutch: the sandbox 'box' was stopped\n",
        125,
    )
    stalled.communicate()
    assert stalled.returncode == 125


@pytest.mark.parametrize("victim", ["server", "init"])
def test_a_crash_frees_the_name_and_leaves_nothing(hutch, box, victim):
    client, init = begin(box), init_of(box)
    os.kill(box.pid if victim == "server" else init, signal.SIGKILL)
    assert (b"has ended" in client.communicate()[1], client.returncode) == (True, 125)
    wait_until(lambda: state_of(init) + state_of(box.pid) == "ZZ", "both have ended")
    wait_until(lambda: not listed(hutch), "it is not listed")
    assert box.start().run("true").exit_code == 0


@pytest.mark.once
def test_a_suspended_sandbox_is_listed_and_can_be_resumed(hutch, box):
    os.kill(box.pid, signal.SIGSTOP)
    assert (box.row()["kind"], os.kill(box.pid, signal.SIGCONT)) == (None, None)
    assert box.row()["kind"] == "start"


@pytest.mark.once
def test_a_sandbox_that_runs_out_of_descriptors_says_so_and_recovers(hutch, box):
    def run_with(limit):
        hutch.host("prlimit", f"--pid={box.pid}", f"--nofile={limit}:")
        return box.run("true")

    highest = max(map(int, os.listdir(f"/proc/{box.pid}/fd")))
    results = [run_with(highest + spare) for spare in (*range(2, 9), 100)]
    assert results[-1].exit_code == 0
    assert {result.exit_code for result in results} == {0, 125}
    for result in results:
        assert result.exit_code == 0 or "fewer at once" in result.message


@pytest.mark.needs("own_root")
def test_a_removed_work_dir_is_explained(hutch, box):
    assert box.run("cat", "file").notices == []
    hutch.work.rmdir()
    write(hutch.work / "file", "new")
    assert "restart the sandbox" in box.run("cat", "file").notices[0]
    hutch.cli("stop", NAME)
    assert box.start().run("cat", "file").stdout == "new"


@pytest.mark.needs("own_root")
def test_a_granted_file_that_the_host_replaces_is_named_also_when_a_call_succeeds(hutch):
    notes = write(hutch.outside / "notes", "old")
    box = hutch.live(allow_read=[str(notes)])
    notes.write_text("changed")
    assert (box.run("cat", notes).stdout, box.run("true").notices) == ("changed", [])
    write(hutch.outside / "draft", "new").rename(notes)
    result = box.run("cat", notes)
    assert result.exit_code == 0 and f"replaced {notes}" in result.notices[0]


def test_a_sandbox_holds_none_of_its_starters_descriptors(hutch):
    near, far = os.pipe()
    Box(hutch).start(pass_fds=[far])
    os.close(far)
    with open(near, "rb") as pipe:
        assert pipe.read() == b""


@pytest.mark.once
def test_mistakes_are_explained(hutch, box):
    for words, explanation in [
        (["start", NAME], "is in use"),
        (["start", "new", "--work-dir", "missing"], "create it first"),
        (["start", "new", "--timeout", "soon"], "bad value"),
        (["start", "../new"], "cannot name a sandbox"),
        (["start", "n" * 64], "cannot name a sandbox"),
        (["start"], "hutch start NAME"),
        (["start", "new", "extra"], "hutch start NAME"),
        (["stop", "new"], "no sandbox 'new' is running"),
        (["stop", NAME, "--timeout", "1"], "takes only a name"),
        (["ps", "new"], "takes only --json"),
        (["run", "--in", "new", "true"], "'hutch start new'"),
        (["run", "--in", "", "true"], "cannot name a sandbox"),
        (["run", "--in", "--", "true"], "needs a value"),
        (["tool", "--in", NAME, "--work-dir", ".", "bash", "{}"], "the whole sandbox"),
        (["allow", NAME], "say what to allow"),
        (["allow", NAME, *remedies(box.run("cat", hutch.secret))[0].split()], "needs a restart"),
    ]:
        done = hutch.cli(*words)
        assert (done.returncode, explanation in done.stderr) == (125, True), done
    assert list(listed(hutch)) == [NAME]
    assert Box(hutch, "n" * 63).start().run("true").exit_code == 0


# Who may connect. These speak the protocol by hand, as a client that checks nothing would.

DESCRIBE = """
import socket, struct, sys
connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
connection.connect("\\0" + sys.argv[1])
try:
    connection.send(struct.pack("II", 67, 0))
except ConnectionError:
    pass
try:
    answer = connection.recv(4096)
except ConnectionResetError:
    answer = connection.recv(4096)
sys.stdout.buffer.write(answer)
"""

IMPOSTOR = """
import socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind("\\0" + sys.argv[1])
listener.listen()
print(flush=True)
print(listener.accept()[0].recv(4096))
"""

# Runs a command under a seccomp filter that allows everything.
FILTERED = """
import ctypes, os, struct, sys
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", 1, ctypes.addressof(allow)), 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


def address_of(box):
    own = {os.readlink(fd) for fd in Path(f"/proc/{box.pid}/fd").iterdir() if fd.exists()}
    rows = map(str.split, Path("/proc/net/unix").read_text(errors="replace").splitlines())
    return next(row[7][1:] for row in rows if len(row) == 8 and f"socket:[{row[6]}]" in own)


def strangers(hutch):
    """Ways to start a program as something other than the sandbox's owner."""
    ways = [["unshare", "--map-current-user"], ["python3", "-c", FILTERED]]
    if os.geteuid() == 0 and not hutch.user:
        ways.append(["setpriv", f"--reuid={ORDINARY_USER}"])
    return ways


def test_a_sandbox_answers_only_its_owner(hutch, box):
    ask = ["python3", "-c", DESCRIBE, address_of(box)]
    assert str(hutch.work) in hutch.host(*ask).stdout
    for way in strangers(hutch):
        answer = hutch.host(*way, *ask, cwd="/").stdout
        assert ("refuses this caller" in answer, str(hutch.work) in answer) == (True, False)


def test_a_client_tells_an_impostor_nothing(hutch, box):
    pose = ["python3", "-c", IMPOSTOR, address_of(box)]
    hutch.cli("stop", NAME)
    for way in [[], *strangers(hutch)]:
        impostor = hutch.start([*way, *pose], cwd="/")
        impostor.stdout.readline()
        result = box.run("true", flags=["--env", "HOST_TOKEN"])
        heard = impostor.communicate()[0].decode()
        assert (SECRET in heard, "cannot use what listens" in result.message) == (
            not way,
            bool(way),
        )


def test_no_guest_can_connect_whatever_it_was_granted(hutch):
    box = Box(hutch).start("--allow-read", "/")
    address = address_of(box)
    client, ask = box.command("touch", "reached"), ["python3", "-c", DESCRIBE, address]
    assert "ConnectionRefused" in box.run(*ask).stderr
    assert "ConnectionRefused" in hutch.run(*ask, flags=["--allow-read", "/"]).stderr
    copy = hutch.work / "hutch"
    write(copy, hutch.program.read_bytes(), 0o755)
    assert "no sandbox 'box'" in box.run(copy, *client[1:], flags=["--env", "HOME"]).stderr
    assert "cannot grant" in hutch.run("true", flags=["--allow-socket", f"@{address}"]).message
    assert not (hutch.work / "reached").exists()
    hutch.host(*client)
    assert (hutch.work / "reached").exists()


@pytest.mark.parametrize("kind", [69, 70, 72, 999], ids=["run", "tool", "allow", "unknown"])
def test_a_malformed_request_gets_an_error(hutch, box, kind):
    code = """
import random, socket, struct, sys
random.seed(1)
for size in range(60):
    body = bytes(random.choice(b"\\0\\0\\0\\0\\0\\1\\2a\\xff") for _ in range(size * 3))
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect("\\0" + sys.argv[1])
        version = sys.argv[3].encode() + b"\\0" if size else b"old\\0"
        connection.send(struct.pack("II", int(sys.argv[2]), 0) + version + body)
        answer = connection.recv(4096)
        assert answer and (size or b"another version" in answer)
"""
    version = hutch.cli("--version").stdout.split()[1] + "/1"
    hutch.host("python3", "-c", code, address_of(box), str(kind), version)
    assert box.run("true").exit_code == 0
