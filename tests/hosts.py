"""The hosts that tests run as on. Most withhold something, so `auto` picks another enforcer."""

import ctypes
import errno
import json
import os
from dataclasses import dataclass

from harness import BUILD, write

DOCKER_PROFILE = (
    BUILD
    / "deps/golang-github-docker-docker-dev/usr/share/gocode/src/github.com/docker/docker"
    / "profiles/seccomp/default.json"
)
DOCKER_CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "SETPCAP": 8,
    "NET_BIND_SERVICE": 10,
    "NET_RAW": 13,
    "SYS_CHROOT": 18,
    "MKNOD": 27,
    "AUDIT_WRITE": 29,
    "SETFCAP": 31,
}
ALLOW, ERRNO = 0x7FFF0000, 0x50000
OPERATORS = {"SCMP_CMP_NE": 1, "SCMP_CMP_EQ": 4, "SCMP_CMP_MASKED_EQ": 7}
NEW_MOUNT_CALLS = ["fsopen", "fsmount", "open_tree", "move_mount", "mount_setattr"]


class Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def write_filter(path, default, rules):
    """`rules` are (action, names, comparisons)."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(default))
    for action, names, comparisons in rules:
        array = (Comparison * len(comparisons))(*comparisons)
        for name in names:
            number = library.seccomp_syscall_resolve_name(name.encode())
            if number >= 0:
                assert not library.seccomp_rule_add_array(
                    context, action, number, len(array), array
                )
    with path.open("wb") as file:
        assert not library.seccomp_export_bpf(context, file.fileno())


def docker_rules():
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
    facts = {architecture, *(f"CAP_{name}" for name in DOCKER_CAPABILITIES)}
    for rule in json.loads(DOCKER_PROFILE.read_text())["syscalls"]:
        includes, excludes = (
            [set(names) for key, names in (rule.get(side) or {}).items() if key != "minKernel"]
            for side in ("includes", "excludes")
        )
        if all(facts & names for names in includes) and not facts & set().union(*excludes):
            comparisons = [
                Comparison(arg["index"], OPERATORS[arg["op"]], arg["value"], arg.get("valueTwo", 0))
                for arg in rule.get("args") or []
            ]
            action = ALLOW if rule["action"] == "SCMP_ACT_ALLOW" else ERRNO | rule["errnoRet"]
            yield action, rule["names"], comparisons


def prepare_hosts(folder):
    write(folder / "hutch-subprocess", NAMING_SCRIPT, 0o755)
    write_filter(folder / "docker", ERRNO | errno.EPERM, docker_rules())
    write_filter(
        folder / "no-mounts", ALLOW, [(ERRNO | errno.EACCES, ["mount", *NEW_MOUNT_CALLS], [])]
    )
    # No security module is at hand to favour bwrap, but it mounts by other calls than Hutch does.
    write_filter(folder / "only-bwrap", ALLOW, [(ERRNO | errno.EACCES, ["fsopen"], [])])


# What a test can need, and an enforcer lack. test_enforcers.py checks that no protection is lacking
# in silence.
WITH_DEPUTY = {"mounts", "stage", "udp", "sysv"}
ON_THE_HOSTS_ROOT = {"own_root", "map_dirs"}
SHARED = {"private_loopback", "private_tmp", "hidden_file_metadata", "hidden_process_ids"}
UNCONFINED = {"files", "guarded_files", "network", "processes_of_the_host", "process_limit"}
LACKS = {
    "namespaces": set(),
    "bubblewrap": WITH_DEPUTY,
    "landlock": WITH_DEPUTY | ON_THE_HOSTS_ROOT | SHARED,
    "subprocess": WITH_DEPUTY | ON_THE_HOSTS_ROOT | SHARED | UNCONFINED,
}
# Stands for `hutch` where the enforcer must be named.
NAMING_SCRIPT = """#!/bin/sh
command=$1 && shift && exec "${0%/*}/plain/bin/hutch" "$command" --enforcer subprocess "$@"
"""


@dataclass(frozen=True)
class Host:
    enforcer: str = "namespaces"
    as_root: bool = False
    sanitized: bool = False
    withheld: str | None = None  # A filter from prepare_hosts, or "-" for the uid map.

    def prefix(self, installs):
        """The words that make a command run as on this host."""
        if not self.withheld:
            return []
        kept = sum(1 << bit for bit in DOCKER_CAPABILITIES.values())
        rules = "-" if self.withheld == "-" else installs / self.withheld
        return [installs / "plain/tools/restrict", rules, str(kept)]


HOSTS = {
    "root": Host(as_root=True),
    "user": Host(),
    "sanitized": Host(sanitized=True),
    "docker": Host("landlock", as_root=True, withheld="docker"),
    "no_mounts": Host("landlock", sanitized=True, withheld="no-mounts"),
    "no_uid_map": Host("landlock", withheld="-"),
    "only_bwrap": Host("bubblewrap", withheld="only-bwrap"),
    "subprocess": Host("subprocess"),
}
