"""Measures Hutch against its peers, interleaved, and prints Markdown. `make bench` runs it."""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HUTCH = str(ROOT / "build/bin/hutch")
WASMTIME = str(ROOT / "build/deps/wasmtime-cli/bin/wasmtime")
TABLE_HEAD = """\
| Case | Hutch, ms (median / p99) | Peer | Peer, ms | Ratio | Target |
| --- | --: | --- | --: | --: | --- |"""
EMPTY_MODULE = b"\0asm\1\0\0\0\1\4\1\x60\0\0\3\2\1\0\7\x0a\1\6_start\0\0\x0a\4\1\2\0\x0b"
EMPTY_COMPONENT = """(component
  (core module $main (func (export "run") (result i32) (i32.const 0)))
  (core instance $main (instantiate $main))
  (func $run (result (result)) (canon lift (core func $main "run")))
  (instance $command (export "run" (func $run)))
  (export "wasi:cli/run@0.2.0" (instance $command)))"""


@dataclass
class Case:
    name: str
    ours: list[str]
    peer_name: str
    peer: list[str]
    target: float | None
    rounds: int


def one_shot(work: Path, *argv: str) -> list[str]:
    return ["process", HUTCH, "run", "--work-dir", str(work), "--", *argv]


def live(work: Path, *argv: str, hide: Sequence[str] = ()) -> list[str]:
    return ["live", json.dumps({"work_dir": str(work), "hide": hide}), *argv]


@contextlib.contextmanager
def started(work: Path, *flags: str) -> Iterator[str]:
    """Yields the name of a sandbox of `hutch start`."""
    name = f"bench-{os.getpid()}"
    subprocess.run([HUTCH, "start", name, "--work-dir", work, *flags], check=True)
    try:
        yield name
    finally:
        subprocess.run([HUTCH, "stop", name], check=True)


def bubblewrap(work: Path, *argv: str) -> list[str]:
    words = [
        shutil.which("bwrap") or "bwrap",
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
    ]
    for folder in ("/usr", "/lib", "/lib64", "/bin"):
        words += ["--ro-bind", folder, folder]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    return ["process", *words, "--bind", str(work), str(work), *argv]


def wasmtime(work: Path, *argv: str) -> list[str]:
    return ["process", WASMTIME, "run", "--dir", f"{work}::/", *argv]


def build_wasm(name: str, work: Path) -> None:
    compiler = [str(ROOT / "deps/zig-cc"), "-target", "wasm32-wasi", "-O2", "-s"]
    source = ROOT / "bench/guests" / f"{name}.c"
    subprocess.run([*compiler, source, "-o", work / f"{name}.wasm"], check=True)


def build_guests(work: Path) -> None:
    (work / "empty.wasm").write_bytes(EMPTY_MODULE)
    (work / "component.wat").write_text(EMPTY_COMPONENT)
    for name in ("walk", "compute"):
        source = ROOT / "bench/guests" / f"{name}.c"
        subprocess.run(["cc", "-O2", source, "-o", work / name], check=True)
        build_wasm(name, work)


def make_tree(root: Path, files: int) -> None:
    for number in range(files):
        path = root / f"part{number // 1000}" / f"group{number // 50}" / f"file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("a line of text\n" * (number % 120 + 1))


def list_cases(scratch: Path, sandboxes: contextlib.ExitStack) -> list[Case]:
    work, repo = scratch / "work", scratch / "repo"
    work.mkdir()
    subprocess.run(["git", "init", "--quiet", repo], check=True)
    build_guests(work)
    make_tree(work / "tree", 10_000)
    true, python = "/bin/true", ("/usr/bin/python3", "-c", "pass")
    loop = "open('a', 'w')\nfor _ in range(5000): os.rename('a', 'b'); os.rename('b', 'a')"
    renames = (python[0], "-c", f"import os; os.chdir({str(work)!r}); {loop}")
    empty, compute = str(work / "empty.wasm"), str(work / "compute.wasm")
    component = str(work / "component.wat")
    walk = (str(work / "walk.wasm"), "tree")
    native_walk = ["process", str(work / "walk"), str(work / "tree")]
    native_compute = str(work / "compute")
    make_tree(scratch / "large", 100_000)
    hiding = live(scratch / "large", true, hide=[f"**/file{n}00?.txt" for n in range(1, 16)])
    run_in = ["process", HUTCH, "run", "--in", sandboxes.enter_context(started(work)), "--"]
    bwrap, wt = "bubblewrap", "wasmtime run"
    return [
        Case("`/bin/true`", one_shot(work, true), bwrap, bubblewrap(work, true), 0.5, 1000),
        Case(
            "`/bin/true`, git repository",
            one_shot(repo, true),
            bwrap,
            bubblewrap(repo, true),
            0.5,
            1000,
        ),
        Case(
            "`/bin/true`, 100,000 files",
            one_shot(scratch / "large", true),
            "an empty tree",
            one_shot(repo, true),
            None,
            200,
        ),
        Case("`/bin/true`, live", live(work, true), bwrap, bubblewrap(work, true), 0.2, 1000),
        Case(
            "The same, 100,000 files, 15 `hide` globs",
            hiding,
            "an empty tree",
            live(repo, true),
            None,
            1000,
        ),
        Case(
            "`/bin/true`, `--in NAME`", [*run_in, true], bwrap, bubblewrap(work, true), 0.35, 1000
        ),
        Case(
            "`python3 -c pass`",
            one_shot(work, *python),
            bwrap,
            bubblewrap(work, *python),
            None,
            200,
        ),
        Case(
            "Python renames a file 10,000 times, live",
            live(work, *renames),
            "no sandbox",
            ["process", *renames],
            None,
            10,
        ),
        Case("Empty module", one_shot(work, empty), wt, wasmtime(work, empty), 1, 1000),
        Case("Empty module, live", live(work, empty), wt, wasmtime(work, empty), 0.04, 1000),
        Case(
            "Empty component", one_shot(work, component), wt, wasmtime(work, component), None, 500
        ),
        Case(
            "Empty component, live", live(work, component), wt, wasmtime(work, component), None, 500
        ),
        Case("Wasm reads 10,000 files", one_shot(work, *walk), wt, wasmtime(work, *walk), 0.5, 20),
        Case("Wasm reads 10,000 files, live", live(work, *walk), "native C", native_walk, 1.3, 100),
        Case(
            "Native C reads them, live",
            live(work, *native_walk[1:]),
            "native C",
            native_walk,
            None,
            100,
        ),
        Case("Compute-bound Wasm", one_shot(work, compute), wt, wasmtime(work, compute), 1.03, 10),
        Case(
            "Compute-bound native",
            one_shot(work, native_compute),
            "no sandbox",
            ["process", native_compute],
            1.03,
            10,
        ),
    ]


def measure(case: Case) -> str:
    command = [
        str(ROOT / "build/tools/measure"),
        str(case.rounds),
        "::",
        *case.ours,
        "::",
        *case.peer,
    ]
    lines = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True
    ).stdout.splitlines()
    ours, peer = (sorted(int(line.split()[side]) / 1e6 for line in lines) for side in (0, 1))
    ratio = statistics.median(ours) / statistics.median(peer)
    target = "" if case.target is None else f"{case.target}" + " (missed)" * (ratio > case.target)
    shown = [f"{statistics.median(t):.3f} / {t[len(t) * 99 // 100]:.2f}" for t in (ours, peer)]
    return f"| {case.name} | {shown[0]} | {case.peer_name} | {shown[1]} | {ratio:.3f} | {target} |"


@contextlib.contextmanager
def busy_cores() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in cores]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def children_of(pid: int) -> list[int]:
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def idle_memory() -> float:
    """MiB of PSS in Hutch's three processes while a guest waits: the CLI, init and a runner."""
    command = [HUTCH, "run", "--", "/bin/sh", "-c", "echo ready; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cli:
        assert cli.stdout is not None
        cli.stdout.readline()
        (init,) = children_of(cli.pid)
        rollups = [
            Path(f"/proc/{pid}/smaps_rollup").read_text()
            for pid in (cli.pid, init, *children_of(init))
        ]
    return sum(int(text.split("\nPss:")[1].split()[0]) for text in rollups) / 1024


HOG = """
import mmap, os, struct, sys
counts = mmap.mmap(os.open("counts", os.O_RDWR), 0)
index = next((number for number in range(1, len(counts) // 8) if os.fork() == 0), 0)
kept = []
while len(kept) < 2048:
    kept.append(b"x" * (1 << 20))
    struct.pack_into("Q", counts, 8 * index, len(kept))
"""


def memory_at_kill(work: Path, processes: int) -> list[int]:
    """The MiB that guests had filled when a limit of 256 ended them, by their own count."""
    filled = []
    for _ in range(20):
        (work / "counts").write_bytes(bytes(8 * processes))
        command = [HUTCH, "run", f"--work-dir={work}", "--max-memory=256M", "/usr/bin/python3"]
        done = subprocess.run([*command, "-c", HOG], capture_output=True, check=False)
        assert done.returncode == 137, done.stderr
        filled.append(sum(memoryview((work / "counts").read_bytes()).cast("Q")))
    return sorted(filled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help="measure the cases whose name holds this"
    )
    parser.add_argument("--idle", action="store_true", help="leave out the run with busy cores")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as sandboxes:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        cases = [
            case for case in list_cases(Path(scratch), sandboxes) if arguments.only in case.name
        ]
        for busy in (False,) if arguments.idle else (False, True):
            print("\nAll cores busy\n" if busy else "\nIdle machine\n")
            print(TABLE_HEAD)
            with busy_cores() if busy else contextlib.nullcontext():
                for case in cases:
                    print(measure(case), flush=True)
                print()
                for processes in (1, 20) if arguments.only in "memory" else ():
                    filled = memory_at_kill(Path(scratch), processes)
                    print(
                        f"Under a limit of 256 MiB, {processes} process(es) had filled "
                        f"{filled[len(filled) // 2]} MiB (median), and at most {filled[-1]}."
                    )
    print(f"\nAn idle native sandbox holds {idle_memory():.2f} MiB (PSS); the target is 2.")


if __name__ == "__main__":
    main()
