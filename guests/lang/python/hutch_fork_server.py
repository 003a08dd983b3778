"""Forks a fresh interpreter for each snippet. Its arguments are --cells, for a batch, and the
modules to preload.

Only the child reads the errand, so nothing of one call is in the memory of the next."""

import _signal  # type: ignore[import-not-found]
import _socket
import atexit
import gc
import os
import resource  # noqa: F401 - os.wait4 would import it later.
import sys

from hutch_errand import CHANNEL, FD_SIZE, REHEARSALS, Errand, answer, channel
from hutch_script import become_script, flush_streams, forget_shims, launcher, run_script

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


def rehearse() -> None:
    """The first runs of any code write to caches all over the interpreter's memory. In a child,
    each page that they touch would have to be copied."""
    streams = b"".join(stream.to_bytes(FD_SIZE, sys.byteorder) for stream in range(3))
    for _ in range(REHEARSALS):
        near, far = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        far.sendmsg(
            [b"\0".join([b"/dev/null", b"", b"", b"0", b""])],
            [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)],
        )
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, ())
        errand = Errand(near)
        near.close()
        far.close()
        run_script({"__loader__": launcher.__loader__}, errand.source, errand.arguments)
        exec(compile("print(str(6 * 7)[:0], end='')", "", "exec"), {})
        has_finalizers()
        flush_streams()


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
    in_cells = sys.argv[1:2] == ["--cells"]
    fork = __import__("hutch_cell").fork if in_cells else os.fork
    modules = sys.argv[1 + in_cells :]
    forget_shims()
    folders = [] if in_cells else package_folders()  # No job can install a package.
    installed = change_times(folders)
    preload(modules)
    # Extension modules may print through the C library.
    flush_c = __import__("ctypes").CDLL(None).fflush if modules else None
    gc.collect()
    gc.freeze()
    rehearse()
    gc.collect()
    gc.freeze()
    main = become_script()  # Not frozen, or a snippet's cycles would never be finalized.
    _signal.pthread_sigmask(_signal.SIG_BLOCK, CALLS_SIGNALS)
    reaped_seconds = 0.0
    while channel.recv(1, _socket.MSG_PEEK):
        if folders and change_times(folders) != installed:
            os.set_inheritable(CHANNEL, True)
            os.execv(command[0], command)
        if modules:
            reseed()
        child = fork()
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
