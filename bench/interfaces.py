"""Measures each tool through each interface, on this machine's own files, and prints Markdown.

The peer is bubblewrap around the program that people would use. Every reply is checked."""

import argparse
import contextlib
import ctypes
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

import compare
import hutch
from compare import HUTCH, ROOT

import mcp

SECONDS_A_CASE, FEWEST_ROUNDS = 2, 5
PAUSE = 0.04  # Lets one side's search for repositories end, which would slow the next side.
Parameters = dict[str, object]
Call = Callable[[], bytes]
Interface = Callable[[str, Parameters], Call]


@dataclass
class Case:
    name: str
    tool: str
    parameters: Parameters
    expected: str
    peer: list[str]
    peer_input: str = ""


def output_of(argv: list[str], stdin: bytes, work: Path) -> bytes:
    return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, cwd=work, check=True).stdout


def by_cli(work: Path) -> Interface:
    def prepare(tool: str, parameters: Parameters) -> Call:
        text = json.dumps(parameters).encode()
        return lambda: output_of([HUTCH, "tool", f"--work-dir={work}", tool], text, work)

    return prepare


def by_c_api(work: Path, stack: contextlib.ExitStack) -> Interface:
    library = ctypes.CDLL(str(ROOT / "build/lib/libhutch.so"))
    library.hutch_policy_new.restype = ctypes.c_void_p
    policy, toolbox = ctypes.c_void_p(library.hutch_policy_new()), ctypes.c_void_p()
    assert not library.hutch_policy_set(policy, b"work_dir", bytes(work), None)
    assert not library.hutch_toolbox_open(policy, ctypes.byref(toolbox), None)
    stack.callback(library.hutch_toolbox_close, toolbox)

    def prepare(tool: str, parameters: Parameters) -> Call:
        text = json.dumps(parameters).encode()

        def run() -> bytes:
            call, result = ctypes.c_void_p(), ctypes.POINTER(ctypes.c_char_p)()
            size = ctypes.c_size_t(len(text))
            library.hutch_tool_call_new(tool.encode(), text, size, ctypes.byref(call), None)
            assert not library.hutch_toolbox_run(toolbox, call, ctypes.byref(result), None)
            content: bytes = result[0]
            library.hutch_tool_result_free(result)
            library.hutch_tool_call_free(call)
            return content

        return run

    return prepare


def by_mcp(work: Path, stack: contextlib.ExitStack) -> Interface:
    argv = [HUTCH, "mcp", f"--work-dir={work}"]
    server = stack.enter_context(contextlib.closing(mcp.Server(argv)))

    def prepare(tool: str, parameters: Parameters) -> Call:
        line = mcp.line_of("tools/call", {"name": tool, "arguments": parameters}, id=3)
        return lambda: server.ask(line)

    return prepare


def by_python(work: Path, stack: contextlib.ExitStack) -> Interface:
    box = stack.enter_context(hutch.Sandbox(work_dir=work))

    def prepare(tool: str, parameters: Parameters) -> Call:
        def run() -> bytes:
            return box.tool(tool, parameters).content.encode()

        return run

    return prepare


def fill(work: Path) -> tuple[str, str]:
    """Makes a repository of the system's headers. Returns a small text and a large one."""
    shutil.copytree("/usr/include", work / "include", symlinks=True)
    small = Path("/usr/include/stdio.h").read_text()[:4000] + "\nMARK\n"
    sources = sorted(Path("/usr/lib/python3").parent.glob("python3*/**/*.py"))
    large = "".join(path.read_text(errors="replace") for path in sources)[: 8 << 20]
    large = large.replace("\r", "") + "\nMARK 7\n"
    (work / "small.txt").write_text(small)
    (work / "large.txt").write_text(large)
    (work / ".gitignore").write_text("*.txt\n*.out\n")
    script = "git init -q && git add . && git -c user.name=A -c user.email=a@a.test commit -qm one"
    subprocess.run(script, shell=True, cwd=work, check=True)
    os.sync()
    return small, large


def shell_cases() -> Iterator[Case]:
    for name, script in {
        "`echo`": "echo 42",
        "500 programs": "for n in {1..500}; do /bin/true; done; echo 42",
        "`git status`": "git status --short && echo 42",
        "`tar` of the headers into /tmp": "tar c include | tar x -C /tmp; rm -r /tmp/*/; echo 42",
        "2,000 renames": "python3 -c \"import os; open('a.out', 'w')\nfor _ in range(1000): "
        "os.rename('a.out', 'b.out'); os.rename('b.out', 'a.out')\"; echo 42",
        "64 MiB of output": "cat large.txt{,,,,,,,}; echo 42",
    }.items():
        yield Case(f"`bash`, {name}", "bash", {"command": script}, "42", ["bash", "-c", script])


def snippet_cases() -> Iterator[Case]:
    many = range(2000)
    compile_c = "cc -O2 -x c - -o /tmp/a -lm && /tmp/a"
    main = '#include <stdio.h>\nint main(void) { puts("42"); }\n'
    for language, peer, small, filler in (
        ("python", ["python3", "-"], "print(42)\n", "def f{0}(x):\n    return x * {0}\n"),
        ("javascript", ["node", "-"], "console.log(42)\n", "const f{0} = x => x * {0};\n"),
        ("c", ["sh", "-c", compile_c], main, "static int f{0}(int x) {{ return x * {0}; }}\n"),
    ):
        large = "".join(map(filler.format, many)) + small
        for size, code in (("one line", small), ("2,000 functions", large)):
            parameters: Parameters = {"language": language, "code": code}
            yield Case(f"`exec` {language}, {size}", "exec", parameters, "42", peer, code)
    for size, code in (
        ("one line", "console.log(42)"),
        (
            "JSON of 10,000 rows",
            "JSON.parse(JSON.stringify(Array(1e4).fill({a: 'b'})));" + "console.log(42)",
        ),
    ):
        yield Case(f"`jsexec`, {size}", "jsexec", {"code": code}, "42", ["node", "-"], code)


def file_cases(small: str, large: str) -> Iterator[Case]:
    for size, name, text in (("4 KiB", "small.txt", small), ("8 MiB", "large.txt", large)):
        start = max(1, text.count("\n") - 1000)
        mark = text.splitlines()[-1]
        reading: Parameters = {"file_path": name, "offset": start}
        yield Case(f"`read`, {size}", "read", reading, mark, ["tail", "-n", f"+{start}", name])
        writing: Parameters = {"file_path": "new.out", "content": text}
        put = ["sh", "-c", "cat >next.out && mv next.out new.out && echo new.out"]
        yield Case(f"`write`, {size}", "write", writing, "new.out", put, text)
        editing: Parameters = {
            "file_path": name,
            "old_string": f"\n{mark}",
            "new_string": f"\n{mark}!",
        }
        change = ["sh", "-c", f"sed -i 's/^{mark}/&!/' {name} && echo {name}"]
        yield Case(f"`edit`, {size}", "edit", editing, name, change)
    for size, path in (("one folder", "include/arpa"), ("the headers", "include")):
        listing: Parameters = {"pattern": "inet*.h", "path": path}
        yield Case(
            f"`glob`, {size}", "glob", listing, "inet.h", ["rg", "--files", "-g", "inet*.h", path]
        )
        for kind, pattern in (("a word", "inet_ntop"), ("a pattern", r"(?i)\binet_\w+ \(int")):
            search: Parameters = {"pattern": pattern, "path": path}
            yield Case(
                f"`grep` for {kind}, {size}", "grep", search, "inet.h", ["rg", "-l", pattern, path]
            )


def measure(case: Case, interfaces: list[Interface], work: Path) -> str:
    links = ["--ro-bind", "/etc/alternatives", "/etc/alternatives"]
    peer = compare.bubblewrap(work, *links, *case.peer)[1:]
    peer_input = case.peer_input.encode()
    calls = [prepare(case.tool, case.parameters) for prepare in interfaces]
    calls.append(lambda: output_of(peer, peer_input, work))
    sides: list[tuple[Call, list[float]]] = [(call, []) for call in calls]
    end, rounds = time.monotonic() + SECONDS_A_CASE, 0
    while rounds <= FEWEST_ROUNDS or time.monotonic() < end:
        turn = rounds % len(sides)
        for call, times in sides[turn:] + sides[:turn]:
            time.sleep(PAUSE)
            start = time.perf_counter_ns()
            output = call()
            times.append(mcp.milliseconds_since(start))
            assert case.expected.encode() in output, (case.name, output[:500])
        rounds += 1
    *ours, theirs = (statistics.median(times[1:]) for _, times in sides)
    ratios = " | ".join(f"{taken / theirs:.2f}" for taken in ours)
    return f"| {case.name} | {theirs:.1f} | {ratios} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", default=[""], help="parts of the cases' names")
    only = parser.parse_args().only
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
        os.environ.clear()
        os.environ.update(PATH="/usr/bin:/bin", HOME=f"{scratch}/home")
        work = Path(scratch, "work")
        os.mkdir(os.environ["HOME"])
        texts = fill(work)
        interfaces = [by_cli(work), *(by(work, stack) for by in (by_c_api, by_mcp, by_python))]
        print("| Case | Peer, ms | CLI | C API | MCP | Python |")
        print("| --- | --: | --: | --: | --: | --: |")
        for case in (*shell_cases(), *snippet_cases(), *file_cases(*texts)):
            if any(part in case.name for part in only):
                print(measure(case, interfaces, work), flush=True)


if __name__ == "__main__":
    main()
