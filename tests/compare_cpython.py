"""Runs a sample of CPython's own tests outside and inside a sandbox, and compares each case.

Both halves run as an ordinary user, with only a loopback, and with none of the machine's processes
or services in sight.
"""

import argparse
import fnmatch
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, ORDINARY_USER, ROOT

IS_ROOT = os.geteuid() == 0
MODULES = """
    asyncio multiprocessing_fork multiprocessing_spawn multiprocessing_forkserver subprocess socket
    signal os posix tempfile shutil pathlib glob fileio stat fcntl termios tty pty openpty mmap
    resource select selectors poll epoll threading thread fork1 wait3 wait4 popen pwd grp time
    locale faulthandler sqlite3 dbm_dumb mailbox concurrent_futures httpservers httplib ftplib ssl
    uuid platform getpass genericpath posixpath filecmp unicode_file zipimport py_compile
    cmd_line_script
""".split()  # noqa: SIM905
# These socket families cross network namespaces.
LEFT_OUT = [f"--ignore=*{family}*" for family in ("VSOCK", "QIPCRTR", "Bluetooth", "HyperV")]
# New kernels have no UDP-Lite, and the errors in these cases' threads crash CPython's test runner.
LEFT_OUT.append("--ignore=*UDPLITE*")
SECONDS_FOR_A_MODULE = 600
MODULES_AT_ONCE = 3  # The slow ones mostly sleep.


def isolated():
    """The start of a command line. As root, some tests would set the machine's clock or name."""
    enter, drop = ["--map-current-user", "--keep-caps"], ["--ambient-caps=-all"]
    if IS_ROOT:
        enter, drop = [], [f"--reuid={ORDINARY_USER}", f"--regid={ORDINARY_USER}", "--clear-groups"]
    enter += ["--net", "--ipc", "--pid", "--mount-proc", "--kill-child"]
    # The shell stays, to reap orphans.
    first = ["sh", "-c", 'ip link set lo up && mount -t tmpfs none /run && "$@"; exit', "sh"]
    return ["nice", "env", "--default-signal", "unshare", *enter, *first, "setpriv", *drop]


def read_outcomes(report):
    """A case with a failed subtest has no name in the report, so it counts as absent."""
    outcomes = {}
    for case in ElementTree.parse(report).iterfind(".//testcase[@name]"):
        tags = [child.tag for child in case]
        outcome = next((tag for tag in ("error", "failure", "skipped") if tag in tags), "passed")
        outcomes[case.get("name")] = outcome
    return outcomes


def run_module(options, module, side):
    """Maps each case to its outcome. A report that is already in the results folder is reused."""
    report = options.results / f"{side}-{module}.xml"
    if report.exists():
        return read_outcomes(report)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        work, home = Path(scratch, "work"), Path(scratch, "home")
        for folder in (Path(scratch), work, home):
            folder.mkdir(exist_ok=True)
            if IS_ROOT:
                os.chown(folder, ORDINARY_USER, ORDINARY_USER)
        sandbox = [options.hutch, "run", "--work-dir", ".", "--allow-read", options.prefix, "--"]
        suite = [options.python, "-m", "test", "-v", "--junit-xml", work / "report.xml"]
        suite += ["--timeout", str(SECONDS_FOR_A_MODULE), "--tempdir", work, *LEFT_OUT]
        with report.with_suffix(".log").open("wb") as log:
            subprocess.run(
                [*isolated(), *sandbox * (side == "inside"), *suite, f"test_{module}"],
                cwd=work,
                env={"HOME": str(home), "PATH": "/usr/bin:/bin:/usr/sbin", "LANG": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                check=False,
            )
        if not (work / "report.xml").exists():
            return {}
        shutil.copy(work / "report.xml", report)
    return read_outcomes(report)


def reason_for(case, known):
    for entry in known:
        if any(fnmatch.fnmatchcase(case, pattern) for pattern in entry["cases"]):
            return entry["reason"]
    return None


def compare(outside, inside):
    """Prints each difference under its reason, and returns how many have none."""
    known = tomllib.loads((ROOT / "tests/cpython_differences.toml").read_text())["difference"]
    groups = {}
    for case in sorted(outside.keys() | inside.keys()):
        there, here = outside.get(case, "absent"), inside.get(case, "absent")
        if there != here:
            line = f"  {case}: {there} outside, {here} inside"
            groups.setdefault(reason_for(case, known), []).append(line)
    for reason, lines in groups.items():
        print(reason or "NO KNOWN REASON", *lines, sep="\n")
    print(f"Outside: {dict(Counter(outside.values()))}\nInside: {dict(Counter(inside.values()))}")
    print(f"{sum(map(len, groups.values()))} cases differ.")
    return len(groups.get(None, []))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has its `test` package")
    parser.add_argument("modules", nargs="*", default=MODULES, help="without `test_`")
    parser.add_argument("--hutch", type=Path, default=BUILD / "bin/hutch")
    parser.add_argument("--results", type=Path, help="keep logs here, and reuse its reports")
    options = parser.parse_args()
    asking = "import sys, test.test_os; print(sys.executable, sys.base_prefix, sep='\\n')"
    answer = subprocess.run([options.python, "-c", asking], capture_output=True, check=False)
    if answer.returncode:
        parser.error(f"{options.python} has no `test` package; see docs/compatibility.md")
    options.python, options.prefix = os.fsdecode(answer.stdout).splitlines()
    options.results = options.results or Path(tempfile.mkdtemp(prefix="hutch-cpython-"))
    options.results.mkdir(parents=True, exist_ok=True)
    return options


def main():
    options = parse_options()
    outcomes, silent = {"outside": {}, "inside": {}}, []
    runs = list(itertools.product(options.modules, outcomes))
    with ThreadPoolExecutor(MODULES_AT_ONCE) as pool:
        reports = pool.map(lambda run: run_module(options, *run), runs)
        for (module, side), cases in zip(runs, reports, strict=True):
            print(f"test_{module}, {side}: {len(cases)} cases", file=sys.stderr, flush=True)
            outcomes[side] |= {f"{module}:{case}": outcome for case, outcome in cases.items()}
            if not cases:
                silent.append(f"{module} ({side})")
    unexplained = compare(outcomes["outside"], outcomes["inside"])
    print(f"{len(options.modules)} modules; the logs are in {options.results}.")
    if silent:
        print("No case ran in", ", ".join(silent))
    sys.exit(bool(unexplained or silent))


if __name__ == "__main__":
    main()
