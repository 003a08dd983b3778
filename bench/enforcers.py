"""Measures the landlock enforcer against its peers, and prints Markdown.

The command `sandlock` is left out unless it is on the PATH.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nono_py
from compare import HUTCH, TABLE_HEAD, Case, bubblewrap, make_tree, measure
from python import SYSTEM, Call, nono_grants, timed

import mcp


def hutch(work: Path, *argv: str, enforcer: str = "landlock") -> list[str]:
    return ["process", HUTCH, "run", "--enforcer", enforcer, "--work-dir", str(work), "--", *argv]


def sandlock(work: Path, *argv: str) -> list[str]:
    grants = [word for folder in SYSTEM for word in ("-r", folder)]
    return ["run", *grants, "-w", "/dev/null", "-w", str(work), "--", *argv]


def by_nono(work: Path, *argv: str) -> Call:
    """Through its library, so that it pays for no start of a program of its own."""
    grants = nono_grants(str(work))
    grants.allow_file("/dev/null", nono_py.AccessMode.READ_WRITE)

    def call() -> bytes:
        done = nono_py.sandboxed_exec(grants, list(argv), env=[("PATH", "/usr/bin")])
        return b"42" if done.exit_code == 0 else done.stderr

    return call


def by_process(words: list[str]) -> Call:
    return lambda: b"42" + subprocess.check_output(words[1:])


def make_project(work: Path) -> None:
    make_tree(work / "tree", 10_000)
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "math"))
    for number in range(20):
        body = f'int f{number}(char *s) {{ return printf("%f", sqrt(atoi(s) + strlen(s))); }}\n'
        (work / f"part{number}.c").write_text(headers + body)
    (work / "Makefile").write_text(
        "export TMPDIR = $(CURDIR)\n"
        "all: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -shared $^ -o parts.so\n"
    )
    commit = "git init -q && git add -A && git -c user.name=a -c user.email=a@a.test commit -qm a"
    subprocess.run(commit, shell=True, cwd=work, check=True)


def list_rows(empty: Path, work: Path) -> Iterator[str]:
    true = "/bin/true"
    status = ("/usr/bin/env", "GIT_CONFIG_GLOBAL=/dev/null", "git", "-C", str(work), "status", "-s")
    build = ("/usr/bin/make", "-s", "-B", "-C", str(work), "CFLAGS=-O2 -fPIC")
    bare = bubblewrap(empty, true)
    yield measure(Case("`/bin/true`", hutch(empty, true), "bubblewrap", bare, 0.3, 1000))
    through_bwrap = hutch(empty, true, enforcer="bubblewrap")
    yield measure(Case("The same under `bubblewrap`", through_bwrap, "bubblewrap", bare, None, 300))
    for name, place, argv, rounds in (
        ("`/bin/true`", empty, (true,), 200),
        ("`git status`, 10,000 files", work, status, 20),
        ("A C build, 20 files", work, build, 5),
    ):
        ours, is_start = hutch(place, *argv), place == empty
        if program := shutil.which("sandlock"):
            theirs = ["process", program, *sandlock(place, *argv)]
            yield measure(Case(name, ours, "sandlock", theirs, 0.5 if is_start else 1, rounds))
        samples = timed(by_process(ours)), timed(by_nono(place, *argv))
        target = 0.5 if is_start else 1.15
        yield mcp.measure(mcp.Case(name, samples[0], "nono-py", samples[1], target, rounds))
        if not is_start:
            yield measure(Case(name, ours, "no sandbox", ["process", *argv], None, rounds))


def main() -> None:
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as work:
        make_project(Path(work))
        print(TABLE_HEAD)
        for row in list_rows(Path(empty), Path(work)):
            print(row, flush=True)


if __name__ == "__main__":
    main()
