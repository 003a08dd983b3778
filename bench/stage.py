"""Measures stages against the size of their tree and against direct writes, and prints Markdown."""

import os
import subprocess
import tempfile
from pathlib import Path

import compare
from compare import HUTCH, Case

EDIT_TEN = "for n in 0 1 2 3 4 5 6 7 8 9; do echo more >> part0/group0/file$n.txt; done"
MAKEFILE = """\
program: $(patsubst %.c,%.o,$(wildcard *.c))
\tcc -o $@ $^
%.o: %.c shared.h
\tcc -O2 -MD -c $<
"""
UNIT = """\
#include "shared.h"
int {name}(int count, char **words) {{
    for (int i = 0; i < count; i++)
        printf("%zu %ld\\n", strlen(words[i]), strtol(words[i], NULL, {base}));
    return 0;
}}
"""


def staged(work: Path, *argv: str) -> list[str]:
    return ["process", HUTCH, "run", "--work-dir", str(work), "--stage", work.name, "--", *argv]


def diff(work: Path) -> list[str]:
    return ["process", HUTCH, "stage", "diff", work.name]


def make_repository(work: Path, files: int) -> Path:
    """Ten of its files are changed in a stage."""
    compare.make_tree(work, files)
    for words in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", "-C", work, *words], check=True)
    subprocess.run(staged(work, "sh", "-ec", EDIT_TEN)[1:], check=True)
    patch = subprocess.run(diff(work)[1:], check=True, stdout=subprocess.PIPE).stdout
    assert patch.count(b"\n+more\n") == 10
    return work


def make_project(work: Path) -> Path:
    work.mkdir()
    (work / "Makefile").write_text(MAKEFILE)
    headers = ("stdio.h", "stdlib.h", "string.h")
    (work / "shared.h").write_text("".join(f"#include <{name}>\n" for name in headers))
    for base, name in enumerate(["main", *(f"unit{n}" for n in range(29))], 2):
        (work / f"{name}.c").write_text(UNIT.format(name=name, base=base))
    return work


def list_cases(scratch: Path) -> list[Case]:
    large = make_repository(scratch / "large", 100_000)
    small = make_repository(scratch / "small", 100)
    build = ("sh", "-ec", "rm -f *.[od] program; make --silent -j2")
    return [
        Case(
            "Opening a stage, 100,000 files",
            staged(large, "/bin/true"),
            "100 files",
            staged(small, "/bin/true"),
            1.5,
            200,
        ),
        Case("`diff` of 10 files, of 100,000", diff(large), "100 files", diff(small), 1.5, 200),
        Case(
            "A C build of 30 files, staged",
            staged(make_project(scratch / "staged"), *build),
            "unstaged",
            compare.one_shot(make_project(scratch / "direct"), *build),
            1.1,
            20,
        ),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = f"{scratch}/data"
        cases = list_cases(Path(scratch))
        print(compare.TABLE_HEAD)
        for case in cases:
            print(compare.measure(case), flush=True)


if __name__ == "__main__":
    main()
