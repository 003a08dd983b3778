"""Runs snippets one after another in one namespace, as a notebook's kernel does."""

import ast
import codeop
import importlib
import importlib.util
import linecache
import os
import resource
import signal
import site
import sys
import traceback

import hutch_figures
from hutch_errand import Errand, answer
from hutch_script import become_main, exit_code_of, flush_streams, forget_shims, without_shims

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

COROUTINE_FLAG = 0x80
LINE_BUFFERED = 1
ALLOW_AWAIT = getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0)


class Keeper:
    def __init__(self) -> None:
        self.namespace = become_main()
        self.pid = os.getpid()
        self.idle_streams = [os.dup(stream) for stream in range(3)]
        self.loop: AbstractEventLoop | None = None
        self.cells = 0
        self.compile = codeop.Compile()  # It remembers imports from __future__.
        self.compile.flags |= ALLOW_AWAIT

    def evaluate(self, tree: "ast.Module | ast.Expression", name: str) -> object:
        mode = "eval" if isinstance(tree, ast.Expression) else "exec"
        code = self.compile(tree, name, mode)  # type: ignore[arg-type]
        value = eval(code, self.namespace)
        if not code.co_flags & COROUTINE_FLAG:
            return value
        self.loop = self.loop or importlib.import_module("asyncio").new_event_loop()
        task = self.loop.create_task(value)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel()

    def run_cell(self, path: str) -> None:
        self.cells += 1
        name = f"<cell {self.cells}>"
        with open(path, "rb") as file:
            source = importlib.util.decode_source(file.read())
        lines = [line + "\n" for line in source.split("\n")]
        # With no time, the entry is never checked against a file.
        linecache.cache[name] = (len(source), None, lines, name)
        tree = compile(source, name, "exec", ast.PyCF_ONLY_AST | ALLOW_AWAIT, dont_inherit=True)
        shown = take_shown_expression(tree, lines)
        self.evaluate(tree, name)
        if shown:
            sys.displayhook(self.evaluate(shown, name))

    def run_errand(self, errand: Errand) -> int:
        """Returns the exit code."""
        try:
            try:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                self.run_cell(errand.source)
                hutch_figures.save_all()
            finally:
                signal.signal(signal.SIGINT, lambda *_: None)
        except SystemExit as request:
            return exit_code_of(request)
        except BaseException as error:
            flush_streams()
            traceback.print_exception(type(error), without_shims(error), error.__traceback__)
            return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
        return 0

    def serve_one(self) -> None:
        errand = Errand()
        outer_env = {name: os.environ.get(name) for name in errand.env}
        os.environ.update(errand.env)
        sys.argv = ["", *errand.arguments]
        renew_streams()
        find_new_packages()
        hutch_figures.begin_call(errand.scratch)
        code = self.run_errand(errand)
        flush_streams()
        if os.getpid() != self.pid:
            os._exit(code)
        hutch_figures.end_call()
        for name, value in outer_env.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        for stream, idle in enumerate(self.idle_streams):
            os.dup2(idle, stream)
        flush_streams()  # What a reader that left did not take must not reach the next.
        own, reaped = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        answer(code << 8, own.ru_maxrss, reaped.ru_utime + reaped.ru_stime)


def take_shown_expression(tree: ast.Module, lines: "list[str]") -> "ast.Expression | None":
    """Takes the last statement out of `tree`, if it is an expression with no semicolon after it."""
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr) or not last.end_lineno:
        return None
    if lines[last.end_lineno - 1].encode()[last.end_col_offset :].lstrip().startswith(b";"):
        return None
    tree.body.pop()
    return ast.Expression(last.value)


def renew_streams() -> None:
    """The last call's reader may hold input that it did not use, and a cell may close a stream."""
    for number, (name, settings) in enumerate(STREAMS.items()):
        if number == 0 or getattr(getattr(sys, name), "closed", False):
            setattr(sys, name, open(number, *settings, closefd=False))  # noqa: SIM115


def find_new_packages() -> None:
    importlib.invalidate_caches()
    user_site = site.USER_SITE if site.ENABLE_USER_SITE else None
    if user_site and user_site not in sys.path and os.path.isdir(user_site):
        # It comes before the system's packages, as it would have at the start.
        system = [sys.path.index(folder) for folder in site.getsitepackages() if folder in sys.path]
        sys.path.insert(min(system, default=len(sys.path)), user_site)
        site.addsitedir(user_site)


STREAMS = {
    name: (stream.mode, LINE_BUFFERED, stream.encoding, stream.errors)
    for name, stream in (("stdin", sys.stdin), ("stdout", sys.stdout), ("stderr", sys.stderr))
}
forget_shims()
hutch_figures.install()
# Otherwise the order of a cell's prints and its warnings would be lost.
sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
keeper = Keeper()
while True:
    keeper.serve_one()
