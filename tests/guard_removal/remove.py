"""Removes each guard in turn from a scratch copy of the tree, and expects a test to fail.

The tables beside this file have a row for each guard:

    old, new   The edit. `old` must stand once in the sources; white space does not count.
    file       Narrows the search to the paths that hold this text.
    test       The test that needs the guard; with its file and "::" if two have that name.
    cases      Picks some of its cases, as pytest's -k does.
    host       One of tests/hosts.py, by default "user".
    root       The tests run as root, though only of a user namespace.
    hog        The test may take much memory without the guard, so its address space is capped.
    survives   Why its test may pass here without it.

Before you pair a test with a row, read it: it must aim only at its own files and dummy secrets.
"""

import argparse
import collections
import functools
import os
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SCRATCH = ROOT / "build/guard-removal"
PROGRAMS = "hutch hutch-init hutch-gate hutch-http workers live_sandbox restrict rogue_worker"
# It runs first: an edit that keeps the enforcer from running guests proves nothing.
STILL_WORKS = "test_the_result_names_the_enforcer_and_all_that_it_lacks"
PATIENCE, HOG_CAP = 20, 2 << 30


class RowError(Exception):
    pass


@dataclass
class Row:
    name: str
    old: str
    test: str
    new: str = ""
    file: str = ""
    cases: str = ""
    host: str = "user"
    root: bool = False
    hog: bool = False
    survives: str = ""


def read_rows():
    return [
        Row(f"{table.stem}: {name}", **fields)
        for table in sorted(HERE.glob("*.toml"))
        for name, fields in tomllib.loads(table.read_text()).items()
    ]


def run(*argv, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    return subprocess.run(argv, cwd=SCRATCH, errors="replace", check=False, **streams, **options)


def copy_tree():
    """Leaves what is unchanged alone, so that the build is incremental."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    names = {name for name in names if (ROOT / name).is_file()}
    for top in {name.split("/")[0] for name in names}:
        for copy in (SCRATCH / top).rglob("*"):
            if copy.is_file() and str(copy.relative_to(SCRATCH)) not in names:
                copy.unlink()
    for name in names:
        copy = SCRATCH / name
        if not copy.exists() or copy.read_bytes() != (ROOT / name).read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)


def configure():
    """Only the host's programs are built anew; the Wasm guests are the usual build's."""
    shutil.copytree(ROOT / "build/share", SCRATCH / "build/share", dirs_exist_ok=True)
    (SCRATCH / "build/tools").mkdir(exist_ok=True)
    for module in (ROOT / "build/tools").glob("*.wasm"):
        shutil.copy(module, SCRATCH / "build/tools")
    if not (SCRATCH / "build/deps").exists():
        (SCRATCH / "build/deps").symlink_to(ROOT / "build/deps")
    options = ["-DHUTCH_HOST=ON", "-DHUTCH_PROGRAMS=ON", "-DHUTCH_OPTIMIZE=-O0;-w"]
    run("cmake", "-G", "Ninja", "-B", "build", *options).check_returncode()


def build():
    if (done := run("ninja", "-C", "build", *PROGRAMS.split())).returncode:
        raise RowError(f"it does not compile:\n{done.stdout[-2000:]}")


@functools.cache
def sources():
    paths = [path for top in ("src", "guests/lang") for path in (SCRATCH / top).rglob("*.*")]
    named = {str(path.relative_to(SCRATCH)): path for path in paths}
    return {name: path.read_text() for name, path in named.items() if "macos" not in name}


def edit_of(row):
    """The file, and its text without the guard."""
    pattern = re.compile(r"\s*".join(map(re.escape, re.findall(r"\w+|\S", row.old))))
    found = [
        (SCRATCH / name, text[: match.start()] + row.new + text[match.end() :])
        for name, text in sources().items()
        if row.file in name
        for match in pattern.finditer(text)
    ]
    if len(found) != 1:
        raise RowError(f"its old text stands {len(found)} times in the sources")
    return found[0]


def node_of(test):
    file, _, name = test.rpartition("::")
    paths = (SCRATCH / "tests").rglob(file or "test_*.py")
    found = [path for path in paths if f"def {name}(" in path.read_text()]
    if len(found) != 1:
        raise RowError(f"{len(found)} tests are named {test}")
    return f"{found[0].relative_to(SCRATCH)}::{name}"


def run_tests(rows, *options):
    """The rows agree in host, root and hog. Returns a line for each failure."""
    host, nodes = rows[0].host, [node_of(test) for test in (STILL_WORKS, *(r.test for r in rows))]
    chosen = [f"{row.test.split('::')[-1]} and ({row.cases or 'test_'})" for row in rows]
    deps = ROOT / "build/deps"
    kept = {SCRATCH, deps, Path(sys.base_prefix), *(each.resolve() for each in deps.iterdir())}
    done = run(
        *("unshare", "--mount-proc", "--pid", "--net", "--ipc", "--kill-child", sys.executable),
        *(HERE / "confine.py", str(HOG_CAP * rows[0].hog), *sorted(kept), "--"),
        *(["unshare", "--map-root-user"] if rows[0].root else []),
        *("build/deps/test-tools/bin/pytest", "-q", "--tb=no", "-p", "no:cacheprovider", *options),
        *("-k", " or ".join([STILL_WORKS, *chosen]), *dict.fromkeys(nodes)),
        env={
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "COLUMNS": "300",
            "HUTCH_TEST_HOSTS": host,
            "HUTCH_TEST_PATIENCE": str(PATIENCE),
        },
    )
    failures = re.findall(r"^(?:FAILED|ERROR) \S+?::(.*)", done.stdout, re.MULTILINE)
    if done.returncode != bool(failures) or re.search(r"^1 passed", done.stdout, re.MULTILINE):
        raise RowError(f"its test did not run:\n{done.stdout[-2000:]}")
    return failures


def check_unedited(rows):
    build()
    by_host = collections.defaultdict(list)
    for row in rows:
        by_host[row.host, row.root, row.hog].append(row)
    if failures := [line for group in by_host.values() for line in run_tests(group)]:
        sys.exit("These fail with every guard in place:\n" + "\n".join(failures))


def try_without(row):
    """Returns how the test failed, or None."""
    path, edited = edit_of(row)
    whole = path.read_text()
    try:
        path.write_text(edited)
        build()
        failures = run_tests([row], "--exitfirst")
    finally:
        path.write_text(whole)
    if failures and failures[0].startswith(STILL_WORKS):
        raise RowError("no guest runs with this edit")
    return failures[0] if failures else None


def judge(row, only_match):
    try:
        if only_match:
            edit_of(row), node_of(row.test)
            return "applies", ""
        if failure := try_without(row):
            return "caught", failure
        return ("survived", row.survives) if row.survives else ("SURVIVED", "")
    except RowError as error:
        return "ERROR", str(error)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only the rows whose name holds one of these")
    parser.add_argument("--match", action="store_true", help="only see that the rows still apply")
    asked = parser.parse_args()
    rows = [row for row in read_rows() if any(word in row.name for word in asked.words or [""])]
    if not rows or not (asked.match or os.geteuid() == 0):
        sys.exit("Run this as root, to confine the tests." if rows else "No row has such a name.")
    os.umask(0o022)
    copy_tree()
    if not asked.match:
        configure()
        check_unedited(rows)
    counts = collections.Counter()
    for row in rows:
        verdict, detail = judge(row, asked.match)
        counts[verdict] += 1
        if verdict != "applies":
            print(f"{verdict:8} {row.name}\n{'':8} {detail}".rstrip(), flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    sys.exit(any(verdict.isupper() for verdict in counts))


if __name__ == "__main__":
    main()
