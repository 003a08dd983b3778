"""How calls end, and that nothing outlives them."""

import os
import signal
from pathlib import Path

import pytest

pytestmark = pytest.mark.behaviour

# As a subreaper, this inherits whatever the killed caller leaves, and so can wait for all of it.
KILL_AT_EVERY_MOMENT = """
import ctypes, os, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
mounts = open("/proc/self/mountinfo").read()
for step in range(60):
    caller = subprocess.Popen(sys.argv[1:], start_new_session=True)
    time.sleep(step * step * 10e-6)
    (os.killpg if step % 2 else os.kill)(caller.pid, 9)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        pass
assert mounts == open("/proc/self/mountinfo").read()
"""


def test_the_exit_code_or_signal_comes_through(hutch):
    exited, killed = hutch.sh("exit 7"), hutch.sh("kill -SEGV $$")
    assert (exited.status, exited.exit_code, hasattr(exited, "message")) == ("exited", 7, False)
    assert (killed.status, killed.exit_code, "signal 11" in killed.message) == (
        "signaled",
        139,
        True,
    )
    assert os.listdir(hutch.work) == []


def test_a_call_ends_with_its_program_and_reports_leftovers(hutch):
    box = hutch.live()
    nap = f"sleep 1000.{hutch.scratch.stat().st_ino}"
    result = box.sh(f"{nap} & setsid {nap} & echo done")
    assert (result.status, result.stdout) == ("exited", "done\n")
    assert "killed 2 leftover processes" in result.notices[0]
    assert nap not in hutch.host("ps", "-eo", "args=").stdout


def test_a_leftover_that_never_rests_is_killed_too(hutch):
    result = hutch.sh("while :; do :; done & echo done")
    assert (result.stdout, "killed 1 leftover process" in result.notices[0]) == ("done\n", True)


@pytest.mark.parametrize("kind", ["native", "wasm"])
def test_a_killed_caller_leaves_nothing(hutch, kind):
    guest = (
        [hutch.probe, "sleep"] if kind == "wasm" else ["sh", "-c", "setsid sleep 1000 & sleep 1000"]
    )
    hutch.host("git", "init", "-q")
    before = set(hutch.scratch.rglob("*"))
    command = [hutch.program, "run", "--work-dir", ".", "--", *guest]
    hutch.host(
        "python3",
        "-c",
        KILL_AT_EVERY_MOMENT,
        *command,
        env=hutch.env | {"TMPDIR": str(hutch.outside)},
    )
    left = set(hutch.scratch.rglob("*")) - before
    assert all(path.suffix == ".cwasm" or path.name in (".cache", "hutch") for path in left)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_hutch_reaches_the_guest(hutch, number):
    script = "trap 'echo tidied; exit 3' INT TERM HUP; echo ready; while :; do sleep 0.05; done"
    process = hutch.start(
        [hutch.program, "run", "sh", "-c", script],
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    process.stdout.readline()
    process.send_signal(number)
    assert (process.stdout.read(), process.wait()) == (b"tidied\n", 3)


@pytest.mark.once
def test_a_guest_that_ignores_a_request_to_terminate_is_killed(hutch):
    process = hutch.start([hutch.program, "run", "sh", "-c", "trap '' TERM; echo; sleep 100"])
    process.stdout.readline()
    process.terminate()
    assert (process.stderr.read(), process.wait()) == (b"hutch: the call was cancelled\n", 143)


def test_a_signal_that_the_caller_ignores_is_not_ignored_inside(hutch):
    script = """trap '' INT PIPE; "$0" run -- grep -E '^Sig(Ign|Blk)' /proc/self/status"""
    assert hutch.host("bash", "-c", script, hutch.program).stdout.split()[1::2] == ["0" * 16] * 2


def test_the_death_of_init_is_an_error_and_ends_the_guest(hutch):
    process = hutch.start([hutch.program, "run", "sh", "-c", "echo; sleep 100"])
    process.stdout.readline()
    pid = process.pid
    while Path(f"/proc/{pid}/comm").read_text() != "hutch-init\n":
        pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
    os.kill(pid, signal.SIGKILL)
    assert (b"init was killed" in process.stderr.read(), process.wait()) == (True, 125)


@pytest.mark.once
def test_a_repeated_request_to_terminate_leaves_time_to_tidy_up(hutch):
    script = "trap 'trap \"\" TERM; echo; sleep 0.3; echo tidied' TERM; sleep 99 & echo; wait"
    process = hutch.start([hutch.program, "run", "sh", "-c", script])
    for _ in range(2):
        process.stdout.readline()
        process.terminate()
    assert process.stdout.read() == b"tidied\n"


@pytest.mark.once
def test_hutch_can_be_ended_while_its_reader_stalls(hutch):
    process = hutch.start([hutch.program, "run", "yes"])
    process.stdout.readline()
    hutch.host("sleep", "0.2")
    process.terminate()
    assert process.wait() == 143
