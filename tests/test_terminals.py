"""Terminals and Ctrl-C, one-shot and in a live sandbox."""

import os
import re
import shlex
import signal

import pytest
from boxes import Terminal, run_words
from harness import wait_until, write

CTRL_C, CTRL_D, CTRL_Z, ESCAPE = "\x03", "\x04", "\x1a", "\x1b"


@pytest.fixture(params=["one-shot", "live"])
def run(hutch, request):
    return list(map(str, run_words(hutch, request.param)))


def test_a_guest_on_a_terminal_gets_a_private_one(hutch, run):
    script = (
        "trap 'stty size' WINCH; trap 'exit 130' INT; echo $TERM $(tty) $(stty size); "
        "read line; stty -echo; echo got $line; while :; do sleep .02; done"
    )
    terminal = Terminal(hutch, *run, "bash", "-c", script)
    assert re.fullmatch(r"vt100 /dev/pts/\d+ 30 100\r\n", terminal.read_until("\n"))
    terminal.type("hi\r")
    assert terminal.read_until("got hi\r\n") == "hi\r\ngot hi\r\n"
    terminal.resize(40, 120)
    assert terminal.read_until("\n") == "40 120\r\n"
    terminal.type(CTRL_C)
    assert terminal.finish() == (130, 0)


def open_editor(hutch, run):
    write(hutch.work / "notes.txt", "first line\n")
    show_size = "set laststatus=2 statusline=%{&lines}x%{&columns}"
    terminal = Terminal(hutch, *run, "vim", "-Nnu", "NONE", "-c", show_size, "notes.txt")
    terminal.read_until("first line")
    assert terminal.is_raw()
    return terminal


def test_an_editor_follows_the_size_and_survives_ctrl_c(hutch, run):
    terminal = open_editor(hutch, run)
    terminal.read_until("30x100")
    terminal.type(CTRL_C)
    terminal.read_until("exit Vim")
    # Vim discards keys for a moment after Ctrl-C, and shows no sign when that is over.
    terminal.type_until(":echo 'lis' . 'tening'\r", "listening")
    terminal.resize(40, 120)
    terminal.read_until("40x120")
    terminal.type(f"osecond line{ESCAPE}:wq\r")
    assert terminal.finish() == (0, 0)
    assert (hutch.work / "notes.txt").read_text() == "first line\nsecond line\n"


@pytest.mark.once
def test_modes_are_restored_when_an_editor_is_killed(hutch, run):
    terminal = open_editor(hutch, run)
    terminal.type(":call system('kill -9 ' . getpid())\r")
    assert terminal.finish() == (128 + signal.SIGKILL, 0)


@pytest.mark.once
def test_modes_are_restored_when_hutch_is_asked_to_end(hutch, run):
    terminal = open_editor(hutch, run)
    terminal.process.terminate()
    assert terminal.finish() == (128 + signal.SIGTERM, 0)


@pytest.mark.parametrize("flags", [[], ["--json"]], ids=["with a private terminal", "without"])
def test_nothing_can_be_typed_into_the_callers_terminal(hutch, run, flags):
    code = """
import fcntl, os, termios
for way in (lambda: 0, lambda: 1, lambda: 2, lambda: os.open("/dev/tty", os.O_RDWR)):
    try:
        fcntl.ioctl(way(), termios.TIOCSTI, b"x")
        exit(1)
    except OSError:
        pass
"""
    assert Terminal(hutch, *run, *flags, "python3", "-c", code).finish() == (0, 0)


def test_without_a_private_terminal_a_guest_has_none(hutch, run):
    assert Terminal(hutch, *run, "--json", "sh", "-c", ": < /dev/tty").finish()[0] == 2
    assert Terminal(hutch, *run, "sh", "-c", ": < /dev/tty").finish()[0] == 0


@pytest.mark.once
def test_a_guest_without_a_terminal_still_gets_typed_lines(hutch, run):
    terminal = Terminal(hutch, *run, "--json", "cat")
    terminal.type(f"typed\r{CTRL_D}")
    terminal.read_until('"stdout":"typed\\n"')
    assert terminal.finish() == (0, 0)


def test_a_shell_inside_has_job_control(hutch, run):
    terminal = Terminal(hutch, *run, "--env", "PS1=inner> ", "bash", "--norc")
    assert "job control" not in terminal.read_until("inner> ")
    terminal.type("sh -c 'echo $((6 * 7)); exec cat'\r")
    terminal.read_until("42\r\n")
    terminal.type(CTRL_Z)
    assert "Stopped" in terminal.read_until("inner> ")
    terminal.type("fg\r")
    terminal.read_until("exec cat'\r\n")
    terminal.type("line\r")
    terminal.read_until("line\r\nline\r\n")
    terminal.type(CTRL_C)
    terminal.read_until("inner> ")
    terminal.type("exit $(($? - 100))\r")
    assert terminal.finish() == (30, 0)


def test_a_program_that_suspends_itself_goes_on(hutch, run):
    terminal = Terminal(hutch, *run, "sh", "-c", "kill -STOP 0; echo resumed")
    terminal.read_until("resumed")
    assert terminal.finish() == (0, 0)


@pytest.mark.once
def test_a_raw_mode_program_gets_every_key_and_a_long_paste(hutch, run):
    code = """
const keys = [];
process.stdin.setRawMode(true).on("data", (chunk) => {
    keys.push(chunk);
    if (!chunk.includes(255)) return;
    require("fs").writeFileSync("keys", Buffer.concat(keys));
    process.exit(0);
});
console.log("size", process.stdout.columns);
"""
    terminal = Terminal(hutch, *run, "node", "-e", code)
    terminal.read_until("100")
    keys = bytes(range(255)) * 1000 + b"\xff"
    with open(terminal.master, "wb", closefd=False) as keyboard:
        keyboard.write(keys)
    assert (terminal.finish(), (hutch.work / "keys").read_bytes()) == ((0, 0), keys)


@pytest.mark.once
def test_closing_the_terminal_hangs_the_guest_up(hutch, run):
    script = "trap 'touch tidied; exit 3' HUP; echo ready; while :; do sleep .02; done 2>&-"
    terminal = Terminal(hutch, *run, "sh", "-c", script)
    terminal.read_until("ready\r\n")
    os.dup2(terminal.slave, terminal.master)  # Closes it, and leaves the number taken.
    assert (terminal.process.wait(), (hutch.work / "tidied").exists()) == (3, True)


@pytest.mark.once
def test_a_call_in_the_background_leaves_the_keys_to_the_shell(hutch, run):
    terminal = Terminal(hutch, "bash", "--norc")
    terminal.read_until("outer> ")
    terminal.type(shlex.join([*run, "sh", "-c", "echo $((6 * 7)); read a; echo $a-back"]) + " &\r")
    terminal.read_until("42\r")
    terminal.type("echo $((7 * 8))\r")
    terminal.read_until("56\r\n")
    terminal.type("fg\r")
    terminal.read_until("-back'\r\n")
    terminal.type("came\r")
    terminal.read_until("came-back")
    terminal.read_until("outer> ")
    terminal.type("exit\r")
    assert terminal.finish() == (0, 0)


def loop_of(run, guest):
    return f"for i in 1 2; do {shlex.join([*run, 'sh', '-c', guest])}; echo $? >> codes; done"


@pytest.mark.parametrize("redirect", ["", "</dev/null"], ids=["with a private terminal", "without"])
def test_ctrl_c_ends_a_scripts_loop(hutch, run, redirect):
    terminal = Terminal(hutch, "bash", "-c", loop_of(run, "echo ready; exec sleep 99") + redirect)
    terminal.read_until("ready")
    terminal.type(CTRL_C)
    assert terminal.finish() == (-signal.SIGINT, 0)
    assert not (hutch.work / "codes").exists()


@pytest.mark.once
def test_a_loop_goes_on_if_its_guest_handles_ctrl_c(hutch, run):
    guest = "trap 'exit 130' INT; echo ready; while :; do sleep .02; done"
    terminal = Terminal(hutch, "bash", "-c", loop_of(run, guest))
    for _ in range(2):
        terminal.read_until("ready")
        terminal.type(CTRL_C)
    assert (terminal.finish(), (hutch.work / "codes").read_text()) == ((0, 0), "130\n130\n")


def test_a_guest_cannot_interrupt_its_caller_unasked(hutch, run):
    terminal = Terminal(hutch, "bash", "-c", loop_of(run, "kill -INT $$"))
    assert (terminal.finish(), (hutch.work / "codes").read_text()) == ((0, 0), "130\n130\n")


@pytest.mark.once
def test_an_interrupted_tool_call_dies_of_the_signal(hutch, run):
    call = ["bash", '{"command": "touch begun; sleep 99"}']
    process = hutch.start(["env", "--default-signal", run[0], "tool", *run[2:], *call])
    wait_until((hutch.work / "begun").exists, "the command has begun")
    os.kill(process.pid, signal.SIGINT)
    assert (b'"cancelled"' in process.stdout.read(), process.wait()) == (True, -signal.SIGINT)
