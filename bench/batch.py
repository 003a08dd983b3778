"""Measures `hutch batch` on small Python jobs against bubblewrap, and prints Markdown.

Both sides run the system's Python, with one job on each core."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import compare
from compare import HUTCH

CODE = "print(sum(range({})))"


def tree_of(pid: int) -> Iterator[int]:
    yield pid
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from tree_of(int(child))


def memory_of(root: int) -> float:
    """MiB of PSS in a process and all under it."""
    total = 0
    for pid in tree_of(root):
        with contextlib.suppress(OSError, IndexError):
            rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
            total += int(rollup.split("\nPss:")[1].split()[0])
    return total / 1024


def measure_hutch(work: Path, count: int) -> tuple[float, float]:
    """Returns jobs a second, and the median of the memory in the last half of the run."""
    jobs, results = work / f"jobs-{count}.jsonl", work / f"results-{count}.jsonl"
    jobs.write_text(
        "".join(json.dumps({"code": CODE.format(n % 100)}) + "\n" for n in range(count))
    )
    samples = []
    start = time.perf_counter()
    with subprocess.Popen([HUTCH, "batch", jobs, "-o", results], stderr=subprocess.DEVNULL) as cli:
        while cli.poll() is None:
            samples.append(memory_of(cli.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                cli.wait(0.25)
    rate = count / (time.perf_counter() - start)
    with results.open() as lines:
        outputs = {result["number"]: result["stdout"] for result in map(json.loads, lines)}
    assert outputs == {n + 1: f"{sum(range(n % 100))}\n" for n in range(count)}
    return rate, statistics.median(samples[len(samples) // 2 :])


def measure_bubblewrap(work: Path, count: int) -> float:
    peer = compare.bubblewrap(work, "/usr/bin/python3", "-c", CODE)[1:]
    command = ["xargs", f"-P{len(os.sched_getaffinity(0))}", "-I{}", *peer]
    numbers = "".join(f"{n % 100}\n" for n in range(count))
    start = time.perf_counter()
    subprocess.run(command, input=numbers, text=True, stdout=subprocess.PIPE, check=True)
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--peer-jobs", type=int, default=500, help="before and after each count")
    arguments = parser.parse_args()
    os.environ.clear()
    os.environ["PATH"] = "/usr/bin:/bin"
    print("| Jobs | Hutch, jobs/s | bubblewrap, jobs/s | Ratio | Hutch's memory, MiB |")
    print("| --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        before = measure_bubblewrap(work, arguments.peer_jobs)
        for count in arguments.counts:
            rate, memory = measure_hutch(work, count)
            after = measure_bubblewrap(work, arguments.peer_jobs)
            peer, before = statistics.harmonic_mean([before, after]), after
            row = f"| {count:,} | {rate:.0f} | {peer:.0f} | {rate / peer:.2f} | {memory:.1f} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
