"""What is left when a sandbox's init is killed from outside."""

import os
import signal
from pathlib import Path

import pytest
from harness import wait_until
from wire import Sleeper, StdioServer, text_of


def init_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


@pytest.mark.hosts("no_uid_map", "subprocess")
def test_without_a_namespace_guests_and_private_folders_go_too(hutch):
    stray = Sleeper()
    script = f"setsid {stray.command} & echo $TMPDIR; wait"
    caller = hutch.start([hutch.program, "run", "sh", "-c", script])
    private = Path(caller.stdout.readline().decode().strip())
    stray.wait_for_start()
    assert private.exists()
    os.kill(init_of(caller), signal.SIGKILL)
    assert (caller.wait(), private.parent.exists()) == (125, False)
    stray.wait_for_end()


@pytest.mark.hosts("no_uid_map")
def test_the_next_sandbox_removes_the_folders_of_a_killed_one_and_no_others(hutch):
    command = [hutch.program, "run", "sh", "-c", "echo $TMPDIR; cat"]
    killed, living = hutch.start(command), hutch.start(command)
    left, kept = (Path(each.stdout.readline().decode().strip()) for each in (killed, living))
    killed.send_signal(signal.SIGSTOP)
    os.waitpid(killed.pid, os.WUNTRACED)
    os.kill(init_of(killed), signal.SIGKILL)
    killed.kill()
    wait_until(lambda: hutch.ok("echo") and not left.parent.exists(), "the folders are removed")
    assert kept.exists()


@pytest.mark.hosts("user")
def test_a_server_says_why_it_ends(hutch):
    server = StdioServer(hutch)
    assert text_of(server.call("bash", command="echo alive")) == "alive\n"
    os.kill(init_of(server.process), signal.SIGKILL)
    assert (server.process.wait(), b"init was killed" in server.process.stderr.read()) == (
        125,
        True,
    )
