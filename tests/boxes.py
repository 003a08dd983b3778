"""Live sandboxes that a test starts by name, and terminals to call them from."""

import contextlib
import fcntl
import json
import os
import select
import signal
import struct
import termios

from harness import parse_result

NAME = "box"


def listed(hutch):
    return {row["name"]: row for row in json.loads(hutch.cli("ps", "--json").stdout)}


class Box:
    """Calls into a live sandbox. Names count per home, so no two tests meet."""

    def __init__(self, hutch, name=NAME):
        self.hutch, self.name = hutch, name

    def start(self, *flags, **options):
        done = self.hutch.cli("start", self.name, "--work-dir", ".", *flags, **options)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        self.pid = self.row()["pid"]
        self.hutch.tidy_up.callback(end_process, os.pidfd_open(self.pid))
        return self

    def row(self):
        return listed(self.hutch)[self.name]

    def command(self, *words):
        return [self.hutch.program, "run", "--in", self.name, *words]

    def run(self, *argv, flags=(), **options):
        return self.hutch.run(*argv, flags=["--in", self.name, *flags], work_dir=None, **options)

    def sh(self, script, *flags, **options):
        return self.run("bash", "-c", script, flags=flags, **options)

    def exec(self, language, code, *flags, **options):
        words = ["exec", "--in", self.name, "--json", "--lang", language, *flags, "-c", code]
        return parse_result(self.hutch.cli(*words, **options).stdout)

    def tool(self, name, flags=(), **parameters):
        done = self.hutch.cli("tool", "--in", self.name, *flags, name, json.dumps(parameters))
        assert done.stdout, done.stderr
        return json.loads(done.stdout)


def end_process(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    os.close(pidfd)


def run_words(hutch, where):
    """The start of a command line that runs a program one-shot, or in a new live sandbox."""
    if where == "live":
        return Box(hutch).start().command()
    return [hutch.program, "run", "--work-dir", "."]


class Terminal:
    """Runs a command with a terminal of the test's as its controlling one."""

    def __init__(self, hutch, *command):
        self.master, self.slave = os.openpty()
        hutch.tidy_up.callback(os.close, self.master)
        hutch.tidy_up.callback(os.close, self.slave)
        self.resize(30, 100)
        self.modes = termios.tcgetattr(self.slave)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = hutch.start(
            ["env", "--default-signal", "setsid", "--ctty", *command],
            env=hutch.env | {"TERM": "vt100", "PS1": "outer> "},
            **streams,
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read_until(self, ending):
        shown = b""
        while not shown.endswith(ending.encode()):
            assert select.select([self.master], [], [], 60)[0], f"no {ending!r} in {shown!r}"
            shown += os.read(self.master, 1)
        return shown.decode(errors="replace")

    def type_until(self, keys, answer):
        shown = b""
        while answer.encode() not in shown:
            self.type(keys)
            while select.select([self.master], [], [], 0.1)[0]:
                shown += os.read(self.master, 4096)

    def is_raw(self):
        return not termios.tcgetattr(self.slave)[3] & termios.ICANON

    def finish(self):
        """Returns the exit code and how many bytes wait to be read as typed input."""
        while self.process.poll() is None:
            if select.select([self.master], [], [], 0.01)[0]:
                os.read(self.master, 4096)
        assert termios.tcgetattr(self.slave) == self.modes
        self.modes[3] &= ~termios.ICANON
        termios.tcsetattr(self.slave, termios.TCSANOW, self.modes)
        (typed,) = struct.unpack("i", fcntl.ioctl(self.slave, termios.FIONREAD, b"    "))
        return self.process.returncode, typed
