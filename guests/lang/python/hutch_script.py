"""Runs a snippet as `python3 script.py` would, with the current directory to import from."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXITING_MODULES = ("unittest.main", "_sitebuiltins")

# The module that is running now must outlive its name.
launcher = sys.modules["__main__"]


def forget_shims() -> None:
    """Takes the shims' folder off the path, and their names out of the modules."""
    shims = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != shims]
    for name in [name for name in sys.modules if name.startswith("hutch_")]:
        del sys.modules[name]


def become_main() -> "dict[str, Any]":
    """Returns the variables of a new `__main__`."""
    main = sys.modules["__main__"] = type(sys)("__main__")
    vars(main).update(__builtins__=sys.modules["builtins"], __annotations__={})
    sys.path.insert(0, os.getcwd())
    return vars(main)


def become_script() -> "dict[str, Any]":
    main = become_main()
    main.update(__file__=None, __cached__=None, __loader__=launcher.__loader__)
    return main


def without_shims(error: BaseException) -> BaseException:
    frames = error.__traceback__
    shims = os.path.dirname(__file__)
    while frames and frames.tb_frame.f_code.co_filename.startswith(shims):
        frames = frames.tb_next
    return error.with_traceback(frames)


def exit_code_of(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return (request.code or 0) & 0xFF
    print(request.code, file=sys.stderr)
    return 1


def flush_streams() -> bool:
    """Returns whether all could be written."""
    try:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
    except Exception:
        return False
    return True


def mark_end_of_tests(source: bytes, path: str, request: "SystemExit | None") -> None:
    """Tests that a batch appended may exit, as unittest.main does; the code above them may not."""
    code, found, tests = source.rpartition(b"\n# hutch-tests ")
    if not found:
        return
    frames = without_shims(request).__traceback__ if request else None
    while frames:
        in_file = frames.tb_frame.f_code.co_filename == path
        in_tests = in_file and frames.tb_lineno > len(code.splitlines())
        if not in_tests and frames.tb_frame.f_globals.get("__name__") not in EXITING_MODULES:
            return
        frames = frames.tb_next
    os.write(2, b"\x1e" + tests.partition(b"\n")[0])


def run_script(main: "dict[str, Any]", path: str, arguments: "list[str]") -> int:
    """Returns the exit code."""
    sys.argv = [path, *arguments]
    main["__file__"] = main["__loader__"].path = path
    try:
        file = os.open(path, os.O_RDONLY)
        source = os.pread(file, os.lseek(file, 0, os.SEEK_END), 0)
        os.close(file)
        exec(compile(source, path, "exec", dont_inherit=True), main)
        mark_end_of_tests(source, path, None)
    except SystemExit as request:
        mark_end_of_tests(source, path, request)
        return exit_code_of(request)
    except BaseException as error:
        flush_streams()
        sys.excepthook(type(error), without_shims(error), error.__traceback__)
        if type(error) is not KeyboardInterrupt:
            return 1
        # Only if this one escapes does the interpreter end by the signal.
        sys.excepthook = lambda *_: None
        raise
    return 0


if __name__ == "__main__":
    forget_shims()
    sys.exit(run_script(become_script(), sys.argv[1], sys.argv[2:]))
