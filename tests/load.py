"""Holds Hutch under load, and prints what it uses at each tenth of the way. For `make load-test`.

HUTCH_TEST_SHARE=20 does a twentieth of it.
"""

import contextlib
import json
import os
import random
import re
import resource
import time
from collections import Counter
from pathlib import Path

from harness import TMP, write
from wire import MODERN, cancellation, encode, text_of, tool_call

SHARE = int(os.environ.get("HUTCH_TEST_SHARE", "1"))
CALLS, SANDBOXES, CALLS_AT_ONCE = 200_000 // SHARE, 500 // SHARE, 4
COLUMNS = ["Processes", "Threads", "Descriptors", "Memory, MiB"]


def as_usual():
    """The limit that a login shell has."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 4096))


def usage_under(tops):
    """One figure for each of the columns, of these processes and all below them."""
    totals, pending = [0] * len(COLUMNS), list(tops)
    while pending:
        folder = Path("/proc", str(pending.pop()))
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            threads = list((folder / "task").iterdir())
            pending += [pid for path in threads for pid in (path / "children").read_text().split()]
            memory = re.search(r"Pss: +(\d+)", (folder / "smaps_rollup").read_text())
            figures = [1, len(threads), (folder / "fd").stat().st_size, int(memory[1]) / 1024]
            totals = [total + figure for total, figure in zip(totals, figures, strict=True)]
    return totals


def print_row(*cells):
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|")


def percentiles(seconds):
    return [f"{sorted(seconds)[len(seconds) * part // 100] * 1000:.2f}" for part in (50, 99)]


def assert_flat(rows):
    """Pools of idle runners and threads swell and shrink, so halves of the run are compared."""
    for name, figures in zip(COLUMNS, zip(*rows, strict=True), strict=True):
        assert min(figures[5:]) <= 1.1 * max(figures[:5]), (name, figures)
        assert max(figures[5:]) <= 1.5 * max(figures[:5]), (name, figures)


def mix(n):
    """Each kind's share in a thousand, its tool and arguments, and a pattern for its reply."""
    line, text = n % 200 + 1, f"text {n}"
    return {
        "read": (290, {"file_path": "lines.txt", "offset": line, "limit": 1}, rf"line {line}\b"),
        "grep": (60, {"pattern": f"^file {n % 20}$", "path": "src"}, rf"^src/{n % 20}\.c\s*$"),
        "glob": (60, {"pattern": f"src/{n % 20}.*"}, rf"^src/{n % 20}\.c\s*$"),
        "write": (100, {"file_path": f"out/{n}", "content": text}, f"out/{n}"),
        "jsexec": (100, {"code": f"console.log({n} * 2)"}, f"^{n * 2}\n$"),
        "bash": (180, {"command": f"echo $(({n} + 1))"}, f"^{n + 1}\n$"),
        "bash cd": (10, {"command": f"cd {('/usr', '/etc')[n % 2]}; echo {n} | cat"}, f"^{n}\n"),
        "bash job": (3, {"command": f"echo {n}", "background": True}, "Started job"),
        "exec": (70, {"language": "python", "code": f"print({n} * 3)"}, f"^{n * 3}\n$"),
        "exec kept": (20, {"language": "python", "code": f"{n}", "keep_state": True}, f"^{n}\n$"),
        "read fails": (30, {"file_path": f"missing{n}"}, f"missing{n}"),
        "edit fails": (20, {"file_path": ".mcp.json", "old_string": "{}", "new_string": text}, "."),
        "bash fails": (25, {"command": f"echo {n}; cat $SECRET_FILE"}, f"^{n}\ncat: "),
        "exec fails": (10, {"language": "python", "code": f"raise KeyError({n})"}, f"Error: {n}"),
        "jsexec fails": (10, {"code": f"throw {n}"}, f"{n}"),
        "glob fails": (6, {"pattern": n}, "Bad parameters"),
        "bash times out": (2, {"command": "sleep 99", "timeout_secs": 0.005}, "time limit"),
        "exec times out": (
            1,
            {"language": "python", "code": "while 1: 0", "timeout_secs": 0.005},
            "time limit",
        ),
        "bash cancelled": (2, {"command": "sleep 99"}, None),
        "jsexec cancelled": (1, {"code": "for (;;);"}, None),
    }


class Client:
    """Keeps several calls under way, and checks each reply."""

    def __init__(self, hutch):
        self.work, self.waiting, self.doomed, self.seconds = hutch.work, {}, [], []
        command = [hutch.program, "mcp", "--work-dir", ".", f"--env=SECRET_FILE={hutch.secret}"]
        self.server = hutch.start(command, preexec_fn=as_usual)

    def send(self, body):
        self.server.stdin.write(encode(body) + b"\n")
        self.server.stdin.flush()

    def begin(self, number, kind):
        _, arguments, pattern = mix(number)[kind]
        request = tool_call(kind.split()[0], arguments, era=MODERN)
        self.send(request)
        if pattern:
            self.waiting[request["id"]] = kind, arguments, pattern, time.perf_counter()
        else:
            self.doomed.append(request)

    def cancel(self):
        while self.doomed:
            self.send(cancellation(self.doomed.pop()))

    def take_reply(self):
        reply = json.loads(self.server.stdout.readline())
        kind, arguments, pattern, began = self.waiting.pop(reply["id"])
        if "times out" not in kind:
            self.seconds.append(time.perf_counter() - began)
        must_fail = kind.endswith(("fails", "times out"))
        is_right = reply["result"]["isError"] == must_fail and re.search(pattern, text_of(reply))
        assert is_right, (kind, arguments, reply)
        if kind == "write":
            assert (self.work / arguments["file_path"]).read_text() == arguments["content"]
            (self.work / arguments["file_path"]).unlink()
        if reply["id"] % 8 == 0:
            self.cancel()


def make_project(folder):
    write(folder / ".mcp.json", "{}")
    write(folder / ".git/HEAD", "ref: refs/heads/trunk\n")
    write(folder / ".git/config", "")
    for name in (".git/objects", ".git/hooks", ".git/refs"):
        (folder / name).mkdir()


def test_mixed_calls_through_one_server(hutch):
    make_project(hutch.work)
    write(hutch.work / "lines.txt", "".join(f"line {n}\n" for n in range(1, 201)))
    for n in range(20):
        write(hutch.work / f"src/{n}.c", f"file {n}\n")
    shares = {kind: share for kind, (share, *_) in mix(0).items()}
    kinds = random.Random(1).choices(list(shares), list(shares.values()), k=CALLS)
    client, rows, began = Client(hutch), [], time.monotonic()
    print()
    print_row("Calls", *COLUMNS, "Median, ms", "p99, ms")
    for number, kind in enumerate(kinds, 1):
        client.begin(number, kind)
        ends_tenth = number % (CALLS // 10) == 0
        while len(client.waiting) >= (1 if ends_tenth else CALLS_AT_ONCE):
            client.take_reply()
        if ends_tenth:
            client.cancel()
            rows.append(usage_under([client.server.pid]))
            print_row(number, *rows[-1], *percentiles(client.seconds))
            client.seconds.clear()
    print(f"{time.monotonic() - began:.0f} s for", dict(Counter(kinds)))
    assert client.server.communicate() == (b"", b"")
    assert (client.server.returncode, (hutch.work / ".mcp.json").read_text()) == (0, "{}")
    assert_flat(rows)


# The test's own process is large, and slow to start others.
ASKER = """
import subprocess, sys, time
hutch, script, at_once, *names = sys.argv[1:]
def begin(name):
    words = [hutch, "run", "--in", name, "sh", "-c", script]
    client = subprocess.Popen(words, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL)
    assert client.stdout.readline() == b"ready\\n", name
    return client
under_way = [begin(name) for name in names if at_once]
for name in names:
    began = time.perf_counter()
    output = (under_way.pop(0) if at_once else begin(name)).communicate()[0]
    print(time.perf_counter() - began, output.decode().strip())
"""


def ask_each(hutch, names, at_once=False):
    """Returns the seconds that each call took. Each shows that it has its own files and guards."""
    script = (
        f"echo ready; cat - name {TMP}/name; echo >>.mcp.json || cat {hutch.secret} || echo :kept"
    )
    said = hutch.host("python3", "-c", ASKER, hutch.program, script, "y" * at_once, *names).stdout
    seconds, outputs = zip(*map(str.split, said.splitlines()), strict=True)
    assert list(outputs) == [f"{name}{name}:kept" for name in names]
    return list(map(float, seconds))


def for_each(hutch, script, names, **options):
    return hutch.host("sh", "-ec", f"for name; do {script}; done", hutch.program, *names, **options)


def test_live_sandboxes_at_once(hutch):
    names = [f"load-{os.getpid()}-{n}" for n in range(SANDBOXES)]
    for name in names:
        make_project(write(hutch.work / name / "name", name).parent)
    hutch.hand_over()
    hutch.hands_over, rows = False, []
    hutch.tidy_up.callback(for_each, hutch, '"$0" stop $name || true', names)
    start = f"""
        "$0" start $name --work-dir $name
        "$0" run --in $name sh -c 'cp name {TMP}'
        "$0" tool --in $name read '{{"file_path": "name"}}' | grep -q $name"""
    print()
    print_row("Sandboxes", *(f"{column}, each" for column in COLUMNS), "Median, ms", "p99, ms")
    for tenth in range(10):
        first, count = (SANDBOXES * part // 10 for part in (tenth, tenth + 1))
        for_each(hutch, start, names[first:count], preexec_fn=as_usual)
        seconds = ask_each(hutch, [names[n % count] for n in range(SANDBOXES)])
        listed = json.loads(hutch.cli("ps", "--json").stdout)
        servers = [each["pid"] for each in listed if each["name"] in names]
        assert len(servers) == count
        rows.append([figure / count for figure in usage_under(servers)])
        print_row(count, *rows[-1], *percentiles(seconds))
    # A guard whose file the host replaces must come back, which takes a watch in each sandbox.
    for name in names:
        replacement = write(hutch.work / name / "new", "{}", 0o666)
        replacement.rename(replacement.with_name(".mcp.json"))
    ask_each(hutch, names, at_once=True)
    assert_flat(rows)
