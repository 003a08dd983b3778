"""Drives the built `hutch` in a scratch home, as the user that a test is run for."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
ORDINARY_USER = 65534
FINDS_RACES = "HUTCH_TEST_RACES" in os.environ  # ThreadSanitizer's build stands for ASan's.
SECRET = "dummy-secret-3f9a"
TMP = "${TMPDIR:-/tmp}"  # For a guest's shell.
PATIENCE = int(
    os.environ.get("HUTCH_TEST_PATIENCE", "120")
)  # Seconds until a hung command fails its test.


def wait_until(condition, what):
    deadline = time.monotonic() + 20
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"still waiting until {what}"
        time.sleep(0.005)
    return outcome


def write(path, content, mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    if mode is not None:
        path.chmod(mode)
    return path


def parse_result(text):
    return json.loads(text, object_hook=lambda fields: SimpleNamespace(**fields))


def races_in(folder):
    """ThreadSanitizer misses the descriptors of raw system calls, and misjudges their reuse."""
    reports = "".join(path.read_text() for path in folder.glob("race.*")).split("=" * 18)
    return [text for text in reports if "WARNING" in text and "is file descriptor" not in text]


def remedies(result):
    return [denial.remedy for denial in result.denials]


class LiveSandbox:
    """A sandbox that stays open through the C API."""

    def __init__(self, hutch, policy):
        self.process = hutch.start([hutch.install / "tools/live_sandbox", json.dumps(policy)])
        assert self.process.stdout.readline() == b"open\n", self.process.stderr.read()

    def begin(self, *argv):
        self.process.stdin.write(json.dumps(list(map(os.fspath, argv))).encode() + b"\n")
        self.process.stdin.flush()

    def next_result(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return parse_result(line)

    def run(self, *argv):
        self.begin(*argv)
        return self.next_result()

    def sh(self, script):
        return self.run("bash", "-c", script)

    def begin_snippet(self, language, code, keep_state=False, stdin=None, **settings):
        fields = {"language": language, "code": code, "keep_state": keep_state, "stdin": stdin}
        fields["set"] = [text for pair in settings.items() for text in pair]
        self.process.stdin.write(json.dumps(fields).encode() + b"\n")
        self.process.stdin.flush()

    def exec(self, language, code, **options):
        self.begin_snippet(language, code, **options)
        return self.next_result()


class Hutch:
    """`work` is the current directory, and `outside` holds a secret that nothing grants."""

    def __init__(self, install, scratch, user):
        self.install, self.scratch, self.user = install, scratch, user
        self.program = install / "bin/hutch"
        self.probe = install.parent / "probe.wasm"
        self.home, self.work, self.outside = (
            scratch / name for name in ("home", "work", "outside")
        )
        self.work.mkdir()
        self.secret = write(self.outside / "secret.txt", SECRET)
        write(
            self.home / ".gitconfig",
            "[user]\nname = Test User\nemail = user@a.test\n[init]\ndefaultBranch = trunk\n",
        )
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "HOST_TOKEN": SECRET}
        if FINDS_RACES:
            self.env["TSAN_OPTIONS"] = f"exitcode=0 log_path={scratch}/race"
        self.hands_over = True
        self.started = []
        self.network = None
        self.enforcer, self.lacks, self.restricted = "namespaces", set(), []
        self.tidy_up = contextlib.ExitStack()

    def hand_over(self):
        """Gives the test's files to its user."""
        if self.user and self.hands_over:
            subprocess.run(
                ["chown", "-hR", f"{self.user}:{self.user}", self.scratch],
                capture_output=True,
                check=False,
            )

    def start(self, argv, **options):
        """Starts any program of the host."""
        self.hand_over()
        if argv[0] not in ("unshare", "nsenter"):
            argv = [*self.restricted, *argv]
        if self.network:
            argv = self.network.command(argv, options.get("cwd", self.work), self.user)
        elif self.user:
            options |= {"user": self.user, "group": self.user, "extra_groups": []}
        defaults = {"cwd": self.work, "env": self.env} | dict.fromkeys(
            ("stdin", "stdout", "stderr"), subprocess.PIPE
        )
        process = subprocess.Popen(list(map(os.fspath, argv)), **defaults | options)
        self.started.append(process)
        return process

    def host(self, *argv, stdin="", check=True, **options):
        """Runs any program of the host. `stdin` is text or bytes; the output is text."""
        process = self.start(argv, **options)
        streams = process.communicate(
            stdin if isinstance(stdin, bytes) else stdin.encode(), PATIENCE
        )
        stdout, stderr = ((stream or b"").decode(errors="surrogateescape") for stream in streams)
        assert not check or process.returncode == 0, stderr
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def cli(self, *words, **options):
        return self.host(self.program, *words, check=False, **options)

    def run(self, *argv, flags=(), work_dir=".", **options):
        """`hutch run --json`, with the result's fields as attributes."""
        flags = [*(["--work-dir", work_dir] if work_dir else []), *flags]
        done = self.cli("run", "--json", *flags, "--", *argv, **options)
        assert done.stdout, done.stderr
        result = parse_result(done.stdout)
        assert done.returncode == result.exit_code, done
        return result

    def sh(self, script, *flags, **options):
        return self.run("bash", "-c", script, flags=flags, **options)

    def python(self, code, *flags, **options):
        return self.run("python3", "-c", code, flags=flags, **options)

    def exec(self, language, code, *flags, **options):
        """`hutch exec --json`, with the result's fields as attributes."""
        words = ["exec", "--json", "--work-dir", ".", *flags, "--lang", language, "-c", code]
        return parse_result(self.cli(*words, **options).stdout)

    def ok(self, script, *flags, **options):
        """The output of a script that must succeed."""
        result = self.sh(script, *flags, **options)
        assert result.exit_code == 0, result
        return result.stdout

    def live(self, **policy):
        named = {"enforcer": "subprocess"} if self.enforcer == "subprocess" else {}
        return LiveSandbox(self, {"work_dir": "."} | named | policy)

    def wat(self, text, *flags, **options):
        """Runs a module in Wasm's text format."""
        return self.run(write(self.scratch / "module.wat", text), flags=flags, **options)

    def tool(self, name, flags=(), **parameters):
        """`hutch tool --json`, as a dictionary."""
        done = self.cli(
            "tool", "--json", "--work-dir", ".", *flags, name, stdin=json.dumps(parameters)
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def clean_up(self):
        self.tidy_up.close()
        for process in self.started:
            process.kill()
            process.wait()
            for stream in (process.stdin, process.stdout, process.stderr):
                if stream:
                    stream.close()
        races = races_in(self.scratch)
        subprocess.run(["chmod", "-R", "u+rwx", self.scratch], capture_output=True, check=False)
        subprocess.run(["rm", "-rf", self.scratch], check=True)
        assert not races, "".join(races)
