"""confine.py CAP KEPT... -- COMMAND...: runs a command where it cannot touch this machine.

It runs as root, as process 1 of new mount, PID, network and IPC namespaces. The command runs as
an ordinary user, with CAP bytes of address space if that is not zero. All files are read-only, and
the home and the temporary folders are empty but for the KEPT folders.
"""

import ctypes
import os
import resource
import struct
import subprocess
import sys
from pathlib import Path

ORDINARY_USER = 65534
MOUNT_SETATTR, AT_RECURSIVE, READ_ONLY = 442, 0x8000, 1


def mount(*words, **options):
    subprocess.run(["mount", "--no-mtab", "--no-canonicalize", *words], check=True, **options)


def limit_processes():
    # Before Linux 6.14 the file is the machine's.
    if tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 14):
        Path("/proc/sys/kernel/pid_max").write_text("3000")
    else:
        resource.setrlimit(resource.RLIMIT_NPROC, (3000, 3000))


def close_files(kept):
    held = {folder: os.open(folder, os.O_PATH) for folder in kept}
    change = struct.pack("4Q", READ_ONLY, 0, 0, 0)
    size = ctypes.c_size_t(len(change))
    if ctypes.CDLL(None).syscall(MOUNT_SETATTR, -1, b"/", AT_RECURSIVE, change, size):
        sys.exit("cannot make the machine's files read-only")
    for folder in ("/tmp", "/var/tmp", "/run", "/dev/shm", Path.home()):
        mount("-t", "tmpfs", "-o", "size=2G", "tmpfs", folder)
    for folder, fd in held.items():
        os.makedirs(folder, exist_ok=True)
        mount("--bind", f"/proc/self/fd/{fd}", folder, pass_fds=[fd])
        os.close(fd)
    mount("-t", "devpts", "-o", "ptmxmode=0666", "devpts", "/dev/pts")
    # A jail may mount its own /proc only while one is wholly uncovered. Nobody can reach this one.
    os.mkdir("/run/closed", 0o700)
    os.mkdir("/run/closed/proc")
    for folder in ("/run/closed/proc", "/proc"):
        mount("-t", "proc", "proc", folder)
    mount("--bind", "-o", "ro", "/proc/sys", "/proc/sys")


def main():
    if os.getpid() != 1:
        sys.exit("confine.py runs only as process 1 of namespaces of its own")
    cap, *words = sys.argv[1:]
    limit_processes()
    close_files(words[: words.index("--")])
    if int(cap):
        resource.setrlimit(resource.RLIMIT_AS, (int(cap), int(cap)))
    child = subprocess.Popen(
        words[words.index("--") + 1 :],
        cwd=os.getcwd(),
        user=ORDINARY_USER,
        group=ORDINARY_USER,
        extra_groups=[],
    )
    while (ended := os.wait())[0] != child.pid:
        pass
    os._exit(os.waitstatus_to_exitcode(ended[1]) & 0xFF)


main()
