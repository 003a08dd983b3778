"""Forks into the cell of a batch's job; see src/jail/init/cell.h."""

import os
import sys

from hutch_errand import REHEARSALS, channel, room_for

known_modules = set(sys.modules)
# The rest of ctypes would add to every fork.
from _ctypes import call_function, dlopen, dlsym  # noqa: E402

for name in set(sys.modules) - known_modules:
    del sys.modules[name]

NEW_MOUNTS, NEW_IPC, NEW_PIDS, NEW_NETWORK = 0x20000, 0x8000000, 0x20000000, 0x40000000
LANDLOCK_RESTRICT_SELF = 446
OWN_CAPABILITIES = (0x20080522).to_bytes(4, sys.byteorder) + bytes(4)
NO_CAPABILITIES = bytes(24)
ROOM_FOR_CELL = room_for(5)
WORK_DIR = os.getcwd()
libc = dlopen(None)  # type: ignore[arg-type]
setns, capset, syscall = (dlsym(libc, name) for name in ("setns", "capset", "syscall"))


def enter(mounts: int, network: int, ipc: int, ruleset: int) -> bool:
    return not (
        call_function(setns, (mounts, NEW_MOUNTS))
        | call_function(setns, (network, NEW_NETWORK))
        | call_function(setns, (ipc, NEW_IPC))
        | call_function(syscall, (LANDLOCK_RESTRICT_SELF, ruleset, 0))
    )


def fork() -> int:
    """As `os.fork`. If any step fails, no job runs."""
    _, rights, _, _ = channel.recvmsg(1, ROOM_FOR_CELL)
    pids, *rest = memoryview(rights[0][2]).cast("i")
    if call_function(setns, (pids, NEW_PIDS)):
        raise OSError("cannot enter the job's PID namespace")
    child = os.fork()
    if not child:
        if not enter(*rest) or call_function(capset, (OWN_CAPABILITIES, NO_CAPABILITIES)):
            os.kill(os.getpid(), 9)
        # A signal to the server's group would reach beyond the cell.
        os.setpgid(0, 0)
        os.chdir(WORK_DIR)
    for received in (pids, *rest):
        os.close(received)
    return child


# These change nothing here, and leave less for each child to do for the first time.
for _ in range(REHEARSALS):
    enter(-2, -2, -2, -2)
    os.setpgid(0, 0)
    os.chdir(WORK_DIR)
