"""Fuzzes each target in turn, or those that are named. What it grows and finds stays in FOLDER."""

import argparse
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from seeds import SEEDS

NOBODY = 65534
ENV = {
    "PATH": "/usr/bin",
    "HOME": "/hutch-fuzz/home",
    "ASAN_OPTIONS": "quarantine_size_mb=16:malloc_context_size=8:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def run_confined(program, arguments, inputs, kept=None, **options):
    """As an ordinary user with no network. Of the host's files it sees the system's programs and
    `inputs`, and can change only `kept`."""
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1"]
    for name in ("/usr", "/lib", "/lib64"):
        words += ["--ro-bind-try", name, name]
    words += ["--proc", "/proc", "--dir", "/dev", "--dev-bind", "/dev/null", "/dev/null"]
    words += ["--size", str(256 << 20), "--tmpfs", "/hutch-fuzz"]
    words += ["--ro-bind", program, "/bin/target", "--ro-bind", inputs, "/inputs"]
    words += ["--bind", kept, "/kept"] if kept else []
    words += ["--remount-ro", "/", "/bin/target", *arguments]
    if os.geteuid() == 0:
        options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    return subprocess.run(words, env=ENV, stdin=subprocess.DEVNULL, check=False, **options)


def write_inputs(folder, inputs):
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / str(number)).write_bytes(content)


def cpu_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(name, program, folder, seconds):
    """Returns whether it found nothing."""
    kept, log = folder / "kept", folder / "log"
    write_inputs(folder / "seeds", SEEDS[name])
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    if os.geteuid() == 0:
        for path in (kept, kept / "corpus"):
            os.chown(path, NOBODY, NOBODY)
    flags = [f"-max_total_time={seconds}", "-max_len=4096", "-timeout=10", "-print_final_stats=1"]
    flags += ["-entropic=0", "-artifact_prefix=/kept/", "/kept/corpus", "/inputs"]
    before = cpu_time()
    with log.open("wb") as output:
        done = run_confined(program, flags, folder / "seeds", kept, stdout=output, stderr=output)
    text = log.read_text(errors="replace")
    runs = ["0", *re.findall(r"number_of_executed_units: (\d+)", text)][-1]
    edges = ["0", *re.findall(r" cov: (\d+)", text)][-1]
    outcome = f"FAILED, see {log}" if done.returncode else "no finding"
    print(f"{name}: {cpu_time() - before:.1f} s of CPU, {runs} runs, {edges} edges, {outcome}")
    return not done.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("seconds", type=int)
    parser.add_argument("names", nargs="*", default=list(SEEDS))
    given = parser.parse_args()
    if unknown := set(given.names) - set(SEEDS):
        parser.error(f"no target {', '.join(unknown)}; there are {', '.join(SEEDS)}")
    passed = [
        fuzz(name, given.programs / f"fuzz_{name}", given.folder / name, given.seconds)
        for name in given.names
    ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
