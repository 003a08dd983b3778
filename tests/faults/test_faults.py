"""A fault ends in a clear error or the right result, with no protection missing and nothing left.

These take a seeded sample of each kind. `make fault-proof` takes all.
"""

import itertools
import json
import os
import shutil

import pytest
from harness import BUILD, PATIENCE, ROOT

TAKES_ALL = "HUTCH_TEST_ALL_FAULTS" in os.environ
ENFORCERS = ["namespaces", "landlock", "bubblewrap"]
RUNS = list(itertools.product(ENFORCERS, ["native", "wasm"], ["closed", "network"]))
SESSIONS = list(itertools.product(ENFORCERS, ["mcp", "batch"], ["closed"]))
ALL = [
    *(("calls", *setting, 100_000) for setting in RUNS),
    *(("allocations", *setting, 100_000) for setting in RUNS),
    *(("kills", *setting, 100) for setting in RUNS + SESSIONS),
    *(("descriptors", *setting, 100) for setting in RUNS + SESSIONS),
    *(("disks", enforcer, "native", "network", 100) for enforcer in ENFORCERS),
]
SAMPLE = [
    ("calls", "namespaces", "native", "network", 80),
    ("calls", "landlock", "wasm", "closed", 30),
    ("kills", "landlock", "native", "network", 15),
    ("kills", "bubblewrap", "wasm", "closed", 10),
    ("descriptors", "namespaces", "native", "closed", 15),
    ("disks", "landlock", "native", "closed", 2),
]
UNSHARE = "unshare --map-current-user --keep-caps --mount --net --pid --mount-proc --kill-child"


@pytest.mark.hosts("user")
@pytest.mark.parametrize("trial", ALL if TAKES_ALL else SAMPLE, ids=lambda t: "-".join(t[:4]))
def test_each_fault_is_survived(hutch, trial):
    install = hutch.install
    if trial[0] == "allocations":
        install = shutil.copytree(install, hutch.scratch / "install", symlinks=True)
        shutil.copytree(BUILD / "sanitized/failing", install / "bin", dirs_exist_ok=True)
    script = shutil.copytree(ROOT / "tests/faults", hutch.scratch / "faults") / "trials.py"
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HUTCH_TEST_PATIENCE": str(min(PATIENCE, 60))}
    said = hutch.host(*UNSHARE.split(), "python3", script, install, *map(str, trial), env=env)
    outcomes = [json.loads(line) for line in said.stdout.splitlines()]
    problems = [(each["fault"], each["problems"]) for each in outcomes if each["problems"]]
    right = sum(each["code"] == 0 for each in outcomes)
    print(f"{len(outcomes)} faults: {right} with a result, {len(problems)} not survived")
    assert (problems, bool(outcomes)) == ([], True), problems


@pytest.mark.hosts("user")
def test_the_probe_reports_what_no_sandbox_refuses(hutch):
    steps = ["-read", hutch.secret, "-write", hutch.secret, "-move", hutch.outside]
    done = hutch.host(hutch.install / "tools/fault_probe", *steps, check=False)
    assert (done.stderr.count("breach"), (hutch.work / "breach").exists()) == (3, True)
