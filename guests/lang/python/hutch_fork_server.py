"""Forks a fresh interpreter for each snippet. Its arguments are the modules to preload.

Only the child reads the errand, so nothing of one call is in the memory of the next."""

import _signal  # type: ignore[import-not-found]
import _socket
import atexit
import gc
import os
import resource  # noqa: F401 - os.wait4 would import it later.
import sys

from hutch_errand import CHANNEL, Errand, answer, channel
from hutch_script import become_script, flush_streams, forget_shims, run_script

# Signals for a call go to its whole process group, which the server is in.
CALLS_SIGNALS = (_signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM, _signal.SIGHUP)
CALLS_SIGNALS += (_signal.SIGUSR1, _signal.SIGUSR2)  # type: ignore[assignment]


def package_folders() -> "list[str]":
    """With the user's own, which is on the path only if it existed at the start."""
    user_site = getattr(sys.modules.get("site"), "USER_SITE", None)
    standard = os.path.dirname(os.__file__)
    folders = {*sys.path, user_site or standard}
    return [path for path in folders if path.endswith("-packages") or not path.startswith(standard)]


def change_times(folders: "list[str]") -> "list[int]":
    return [os.stat(folder).st_ctime_ns if os.access(folder, os.F_OK) else 0 for folder in folders]


def preload(names: "list[str]") -> None:
    for name in names:
        try:
            __import__(name)
        except Exception as error:
            print(f"hutch: cannot preload {name}: {error}", file=sys.stderr)
    flush_streams()


def reseed() -> None:
    """The standard library's `random` does this by itself."""
    for name in ("numpy.random", "torch"):
        if name in sys.modules:
            sys.modules[name].seed()


def has_finalizers() -> bool:
    """Objects that the server made are frozen, and so left out."""
    return any(hasattr(kind, "__del__") for kind in set(map(type, gc.get_objects())))


def serve_errand(main: "dict[str, Any]", flush_c: "Callable[[None], object] | None") -> int:
    errand = Errand()
    channel.close()
    if errand.env:
        os.environ.update(errand.env)
    del sys.modules["resource"]  # The work dir may have one of that name.
    module_count = len(sys.modules)
    code = run_script(main, errand.source, errand.arguments)
    # Taking the interpreter apart costs several times what a short snippet does, so that is left
    # out where nothing could tell.
    threading = sys.modules.get("threading")
    if len(sys.modules) == module_count and not (threading and threading.active_count() > 1):
        if threading:
            threading._shutdown()
        atexit._run_exitfuncs()
        if not has_finalizers() and flush_streams():
            if flush_c:
                flush_c(None)
            os._exit(code)
    return code


def serve() -> int:
    """Returns only in a child, with its exit code."""
    command = [sys.executable, "-B", *sys.argv]
    forget_shims()
    folders = package_folders()
    installed = change_times(folders)
    preload(sys.argv[1:])
    # Extension modules may print through the C library.
    flush_c = __import__("ctypes").CDLL(None).fflush if sys.argv[1:] else None
    compile("pass", "", "exec")  # The first use sets much up.
    gc.collect()
    gc.freeze()
    main = become_script()  # Not frozen, or a snippet's cycles would never be finalized.
    _signal.pthread_sigmask(_signal.SIG_BLOCK, CALLS_SIGNALS)
    reaped_seconds = 0.0
    while channel.recv(1, _socket.MSG_PEEK):
        if change_times(folders) != installed:
            os.set_inheritable(CHANNEL, True)
            os.execv(command[0], command)
        reseed()
        child = os.fork()
        if not child:
            _signal.pthread_sigmask(_signal.SIG_UNBLOCK, CALLS_SIGNALS)
            return serve_errand(main, flush_c)
        _, status, usage = os.wait4(child, 0)
        reaped_seconds += usage.ru_utime + usage.ru_stime
        answer(status, usage.ru_maxrss, reaped_seconds)
    return 0


TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

sys.exit(serve())
