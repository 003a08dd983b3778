"""Measures `hutch mcp` on stdio against its peers, interleaved, and prints Markdown.

`deps/setup bench` installs the peers. Every reply is checked, outside the time that is taken."""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compare import HUTCH, ROOT, bubblewrap

NODE = shutil.which("node") or "node"
RIPGREP = shutil.which("rg") or "rg"
PACKAGES = ROOT / "build/deps/mcp-clients/node_modules"
FILE_SERVER = str(PACKAGES / "@modelcontextprotocol/server-filesystem/dist/index.js")
FILES_PER_MATCH = 500  # Few enough matches for one reply, so that both sides search everything.
WARM_UP_SHARE = 10

Sample = Callable[[], float]


@dataclass
class Case:
    name: str
    ours: Sample
    peer_name: str
    peer: Sample
    target: float | None
    rounds: int


def line_of(method: str, params: dict[str, object], **envelope: int) -> bytes:
    body = {"jsonrpc": "2.0", "method": method, "params": params, **envelope}
    return json.dumps(body).encode() + b"\n"


def milliseconds_since(start: int) -> float:
    return (time.perf_counter_ns() - start) / 1e6


class Server:
    """A server that has been greeted and has listed its tools."""

    def __init__(self, argv: list[str]) -> None:
        client = {"name": "bench", "version": "1"}
        greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        pipe, start = subprocess.PIPE, time.perf_counter_ns()
        self.process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin.fileno(), self.process.stdout.fileno()
        self.ask(line_of("initialize", dict(greeting), id=1))
        os.write(self.input, line_of("notifications/initialized", {}))
        listing = self.ask(line_of("tools/list", {}, id=2))
        self.start_time = milliseconds_since(start)
        assert json.loads(listing)["result"]["tools"]

    def ask(self, line: bytes) -> bytes:
        os.write(self.input, line)
        reply = b""
        while not reply.endswith(b"\n"):
            part = os.read(self.output, 1 << 16)
            assert part, f"{self.process.args!r} has ended"
            reply += part
        return reply

    def call(self, tool: str, expected: str, count: int = 1, **arguments: object) -> Sample:
        """Times a call whose text must hold `expected` that many times."""
        line = line_of("tools/call", {"name": tool, "arguments": arguments}, id=3)

        def sample() -> float:
            start = time.perf_counter_ns()
            reply = self.ask(line)
            taken = milliseconds_since(start)
            result: dict[str, Any] = json.loads(reply)["result"]
            assert not result.get("isError"), result
            assert result["content"][0]["text"].count(expected) == count, result
            return taken

        return sample

    def close(self) -> None:
        self.process.communicate()


def program(argv: list[str], expected: str, count: int = 1) -> Sample:
    """Times a program whose output must hold `expected` that many times."""

    def sample() -> float:
        source, sink = os.pipe()
        streams = [(os.POSIX_SPAWN_DUP2, sink, 1)]
        with open(source, "rb", buffering=0) as output:
            start = time.perf_counter_ns()
            pid = os.posix_spawn(argv[0], argv, {"PATH": "/usr/bin:/bin"}, file_actions=streams)
            os.close(sink)
            text = output.readall()
            _, status = os.waitpid(pid, 0)
            taken = milliseconds_since(start)
        assert status == 0 and text.decode().count(expected) == count, (argv, text)
        return taken

    return sample


def resident_mebibytes(pid: str) -> float:
    """Of a process and all below it. A page that several share counts for each."""
    folder = Path("/proc", pid)
    own = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    children = " ".join(path.read_text() for path in folder.glob("task/*/children"))
    return own + sum(map(resident_mebibytes, children.split()))


def on_fresh(argv: list[str], measure: Callable[[Server], float]) -> Sample:
    def sample() -> float:
        with contextlib.closing(Server(argv)) as server:
            return measure(server)

    return sample


def source_text(seed: int, lines: int) -> str:
    return "".join(
        f"    total_{n % 17} = weigh(items[{(seed + n) % 997}], offset + {n});\n"
        for n in range(lines)
    )


def make_sources(root: Path, files: int) -> None:
    subprocess.run(["git", "init", "--quiet", root], check=True)
    (root / ".gitignore").write_text("*.o\n/build/\n")
    for number in range(files):
        is_match = number % FILES_PER_MATCH == 0
        name = f"file{number}.{'rare.h' if is_match else 'c'}"
        path = root / f"part{number // 1000}" / f"group{number // 25}" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        ending = "return needle_4711(SEVENUP);\n" * is_match
        path.write_text(source_text(number, number % 150 + 1) + ending)


def search_cases(server: Server, tree: Path, files: int) -> Iterator[Case]:
    matches, rounds = files // FILES_PER_MATCH, max(20, 400_000 // files)
    ripgrep = [RIPGREP, "-j1", "--no-config"]
    yield Case(
        f"`glob`, {files:,} files",
        server.call("glob", ".rare.h", matches, pattern="*.rare.h", path=str(tree)),
        "rg -j1",
        program([*ripgrep, "--files", "--glob", "*.rare.h", str(tree)], ".rare.h", matches),
        1,
        rounds,
    )
    for kind, pattern, target in (
        ("a literal", "needle_4711", 1.25),
        ("a regular expression with a literal", r"\bneedle_\d+\(", 2),
        ("a regular expression without one", r"[A-Z]{7}", None),
    ):
        yield Case(
            f"`grep` for {kind}, {files:,} files",
            server.call("grep", ".rare.h", matches, pattern=pattern, path=str(tree)),
            "rg -j1",
            program([*ripgrep, "-l", pattern, str(tree)], ".rare.h", matches),
            target,
            rounds,
        )


def list_cases(work: Path, stack: contextlib.ExitStack, sizes: list[int]) -> Iterator[Case]:
    page = work / "page.c"
    page.write_text(source_text(0, 200))
    commands = [HUTCH, "mcp", "--work-dir", str(work)], [NODE, FILE_SERVER, str(work)]

    def our_read(server: Server) -> Sample:
        return server.call("read", "weigh(", 200, file_path=str(page))

    def peer_read(server: Server) -> Sample:
        return server.call("read_text_file", "weigh(", 200, path=str(page))

    def memory(server: Server) -> float:
        return resident_mebibytes(str(server.process.pid))

    def memory_after(read: Callable[[Server], Sample]) -> Callable[[Server], float]:
        def measure(server: Server) -> float:
            read(server)()
            return memory(server)

        return measure

    def start_time(server: Server) -> float:
        return server.start_time

    peer_name = "server-filesystem"
    rows: list[tuple[str, Callable[[Server], float], Callable[[Server], float], float | None]] = [
        ("Start to tool list", start_time, start_time, 0.05),
        ("Resident memory when idle, MiB", memory, memory, 0.2),
        (
            "Resident memory after a `read`, MiB",
            memory_after(our_read),
            memory_after(peer_read),
            None,
        ),
        ("The first `read`", lambda new: our_read(new)(), lambda new: peer_read(new)(), None),
    ]
    for name, our_measure, peer_measure, target in rows:
        our_sample = on_fresh(commands[0], our_measure)
        yield Case(name, our_sample, peer_name, on_fresh(commands[1], peer_measure), target, 20)

    ours, peer = (stack.enter_context(contextlib.closing(Server(argv))) for argv in commands)
    yield Case("`read` of 200 lines", our_read(ours), peer_name, peer_read(peer), 0.5, 5000)
    confined_bash = bubblewrap(work, "/bin/bash", "-c", "true")[1:]
    yield Case(
        "`bash` running `true`",
        ours.call("bash", "\n", 0, command="true"),
        "bubblewrap",
        program(confined_bash, "\n", 0),
        0.5,
        1000,
    )
    code = "console.log(6 * 7)"
    node = program([NODE, "-e", code], "42")
    yield Case(
        "`jsexec` of one line", ours.call("jsexec", "42", code=code), "node -e", node, 0.1, 100
    )
    for files in sizes:
        tree = work / f"sources{files}"
        make_sources(tree, files)
        yield from search_cases(ours, tree, files)


def measure(case: Case) -> str:
    """The sides take turns to go first, and the first rounds only warm them up."""
    sides: list[tuple[Sample, list[float]]] = [(case.ours, []), (case.peer, [])]
    for number in range(-case.rounds // WARM_UP_SHARE, case.rounds):
        for sample, values in sides if number % 2 else reversed(sides):
            value = sample()
            if number >= 0:
                values.append(value)
    medians = [statistics.median(values) for _, values in sides]
    tails = [sorted(values)[len(values) * 99 // 100] for _, values in sides]
    ours, peer = (f"{median:.3f} / {tail:.2f}" for median, tail in zip(medians, tails, strict=True))
    ratio = medians[0] / medians[1]
    verdict = f"{case.target} (missed)" if case.target and ratio > case.target else case.target
    return f"| {case.name} | {ours} | {case.peer_name} | {peer} | {ratio:.3f} | {verdict or ''} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the cases' names")
    parser.add_argument(
        "--files", type=int, nargs="*", default=[2000, 100_000], help="the sizes of the trees"
    )
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
            os.environ[variable] = str(scratch / variable.lower())
        (scratch / "work").mkdir()
        print("| Case | Hutch, ms (median / p99) | Peer | Peer, ms | Ratio | Target |")
        print("| --- | --: | --- | --: | --: | --- |")
        for case in list_cases(scratch / "work", stack, arguments.files):
            if arguments.only in case.name:
                print(measure(case), flush=True)


if __name__ == "__main__":
    main()
