"""Measures the landlock enforcer against its peers, and prints Markdown.

`sandlock` and `nono` are left out unless they are on the PATH.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from compare import HUTCH, TABLE_HEAD, Case, bubblewrap, make_tree, measure

SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/etc")


def hutch(work: Path, *argv: str, enforcer: str = "landlock") -> list[str]:
    return ["process", HUTCH, "run", "--enforcer", enforcer, "--work-dir", str(work), "--", *argv]


def sandlock(work: Path, *argv: str) -> list[str]:
    grants = [word for folder in SYSTEM for word in ("-r", folder)]
    return ["run", *grants, "-w", "/dev/null", "-w", str(work), "--", *argv]


def nono(work: Path, *argv: str) -> list[str]:
    return ["run", "--silent", "--block-net", "--allow", str(work), "--", *argv]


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


def list_cases(empty: Path, work: Path) -> list[Case]:
    true = "/bin/true"
    status = ("/usr/bin/env", "GIT_CONFIG_GLOBAL=/dev/null", "git", "-C", str(work), "status", "-s")
    build = ("/usr/bin/make", "-s", "-B", "-C", str(work), "CFLAGS=-O2 -fPIC")
    cases = [
        Case("`/bin/true`", hutch(empty, true), "bubblewrap", bubblewrap(empty, true), 0.3, 1000),
        Case(
            "`/bin/true`, the `bubblewrap` enforcer",
            hutch(empty, true, enforcer="bubblewrap"),
            "bubblewrap",
            bubblewrap(empty, true),
            None,
            300,
        ),
    ]
    for peer, most in ((sandlock, 1.0), (nono, 1.15)):
        if not (program := shutil.which(peer.__name__)):
            continue
        for name, place, argv, target, rounds in (
            ("`/bin/true`", empty, (true,), 0.5, 200),
            ("`git status`, 10,000 files", work, status, most, 100),
            ("A C build, 20 files", work, build, most, 15),
        ):
            theirs = ["process", program, *peer(place, *argv)]
            cases.append(Case(name, hutch(place, *argv), peer.__name__, theirs, target, rounds))
    return cases + [
        Case(name, hutch(work, *argv), "no sandbox", ["process", *argv], None, 15)
        for name, argv in (("`git status`, 10,000 files", status), ("A C build, 20 files", build))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="measure the rows that hold this")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as work:
        make_project(Path(work))
        print(TABLE_HEAD)
        for case in list_cases(Path(empty), Path(work)):
            if only in f"{case.name} {case.peer_name}":
                print(measure(case), flush=True)


if __name__ == "__main__":
    main()
