"""Which enforcer runs, what it refuses, and what `hutch doctor` says."""

import json
import re
import subprocess

import pytest
from harness import ROOT, SECRET
from hosts import HOSTS, SHARED, UNCONFINED

WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
libc.prctl(38, 1, 0, 0, 0)
libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)
os.execv(sys.argv[1], sys.argv[1:])
"""
# The sysctl is that of the namespace that this makes.
FEW_NAMESPACES = [
    "unshare",
    "-r",
    "sh",
    "-c",
    'echo $0 > /proc/sys/user/max_user_namespaces && exec "$@"',
]
# Each depends on the kernel or the file system.
VARYING_GAPS = {"new_sockets_in_granted_dirs", "memory_of_private_folders"}

every_host = pytest.mark.hosts(*HOSTS)


def attempt(hutch, host, *flags):
    command = [hutch.program, "run", "--json", "--work-dir", ".", *flags, "echo", "ran"]
    result = json.loads(hutch.host(*host, *command, check=False).stdout)
    assert (result["stdout"] == "ran\n") == (result["exit_code"] == 0)
    return result


@every_host
def test_the_result_names_the_enforcer_and_all_that_it_lacks(hutch):
    isolation = attempt(hutch, [])["isolation"]
    is_bare = hutch.enforcer == "subprocess"
    assert isolation["enforcer"] == hutch.enforcer
    assert isolation["class"] == ("subprocess_only" if is_bare else "os_enforced")
    assert set(isolation["unenforced"]) - VARYING_GAPS == hutch.lacks & (
        UNCONFINED if is_bare else SHARED
    )


@pytest.mark.hosts("user", "docker", "only_bwrap", "subprocess")
@pytest.mark.parametrize(
    ("need", "flag", "value"),
    [
        ("stage", "--stage", "draft"),
        ("map_dirs", "--map-dir", "../outside::/data"),
        ("udp", "--allow-host", "udp://a.test:7"),
        ("files", "--allow-read", "../outside"),
        ("guarded_files", "--hide", ".env"),
        ("guarded_files", "--audit-log", "log"),
        ("network", "--allow-host", "a.test"),
        ("network", "--block-network", "private"),
        ("network", "--block-url", "https://a.test/x"),
        ("network", "--secret", "HOST_TOKEN@a.test"),
        ("process_limit", "--max-processes", "9"),
        ("process_limit", "--no-spawn", None),
    ],
)
def test_a_setting_is_kept_or_refused_before_anything_runs(hutch, need, flag, value):
    result = attempt(hutch, [], flag, *[value] * bool(value))
    assert result["exit_code"] == (125 if need in hutch.lacks else 0), result
    if need in hutch.lacks:
        assert "enforcer cannot keep" in result["message"]
        assert flag in result["message"] or value in result["message"]


@pytest.mark.hosts("docker", "no_mounts", "no_uid_map", "only_bwrap")
def test_a_named_enforcer_is_never_swapped_for_another(hutch):
    refused = attempt(hutch, [], "--enforcer", "namespaces")
    assert (refused["exit_code"], "namespace" in refused["message"]) == (125, True)
    assert attempt(hutch, [], "--enforcer", hutch.enforcer)["exit_code"] == 0


@pytest.mark.once
def test_auto_goes_without_namespaces_once_they_are_used_up(hutch):
    chosen = [attempt(hutch, [*FEW_NAMESPACES, most])["isolation"]["enforcer"] for most in "09"]
    assert chosen == ["landlock", "namespaces"]


@pytest.mark.once
def test_auto_never_takes_subprocess(hutch):
    host = ["python3", "-c", WITHOUT_LANDLOCK]
    assert "Landlock" in attempt(hutch, host)["message"]
    assert attempt(hutch, host, "--enforcer", "subprocess")["exit_code"] == 0
    assert hutch.host(*host, hutch.program, "doctor", check=False).returncode == 1


@pytest.mark.hosts("subprocess")
def test_subprocess_clears_the_environment_and_confines_no_file(hutch):
    assert hutch.ok(f"echo -n $HOST_TOKEN; cat {hutch.secret}") == SECRET
    assert hutch.ok("echo -n $HOST_TOKEN", "--env", "HOST_TOKEN") == SECRET


@pytest.mark.hosts("root", "sanitized", "docker", "no_uid_map", "only_bwrap")
def test_doctor_tries_each_enforcer_and_feature(hutch, net):
    report = json.loads(hutch.host(hutch.program, "doctor", "--json").stdout)
    enforcers = {row["name"]: row for row in report["enforcers"] if row["works"]}
    ranking = ["namespaces", "bubblewrap", "landlock", "subprocess"]
    assert report["auto"] == hutch.enforcer
    assert list(enforcers) == ranking[ranking.index(hutch.enforcer) :], report
    assert set(enforcers["landlock"]["unenforced"]) >= SHARED
    assert {row["name"] for row in report["features"] if not row["works"]} == hutch.lacks & {
        "stage"
    }
    text = hutch.host(hutch.program, "doctor").stdout
    assert re.search(rf"^{hutch.enforcer} +in use", text, re.MULTILINE)
    assert "Not enforced: \n" not in text
    assert json.loads(hutch.cli("stage", "list", "--json").stdout) == []


@pytest.mark.hosts("docker")
def test_doctor_says_how_to_get_namespaces_in_a_container(hutch, net):
    assert "--security-opt seccomp=unconfined" in hutch.cli("doctor").stdout


@pytest.mark.once
def test_the_table_of_enforcers_comes_from_the_code(hutch):
    table = subprocess.check_output([hutch.program, "help", "enforcers"], text=True)
    assert "| `stage` | Kept | Refused" in table
    assert table in (ROOT / "docs/security.md").read_text(), (
        "paste `hutch help enforcers` into the page"
    )
