"""The interface for asyncio. Each call waits in a thread, without the GIL."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar

from hutch._calls import Cancellation, Output
from hutch._errors import InvalidError
from hutch._results import Result, ToolResult
from hutch._sandbox import Sandbox
from hutch._settings import Setting, Word
from hutch._shapes import Message, Shape

T = TypeVar("T")


class _Relay:
    """Hands a thread's output to the task that awaits the call, a piece at a time."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._pieces: asyncio.Queue[tuple[Output, Future[None]] | None] = asyncio.Queue()
        self._stopped: Future[None] = Future()

    def send(self, output: Output) -> None:
        taken: Future[None] = Future()
        self._loop.call_soon_threadsafe(self._pieces.put_nowait, (output, taken))
        wait([taken, self._stopped], return_when=FIRST_COMPLETED)

    async def deliver(self, call: asyncio.Future[Any], receive: Callable[[Output], object]) -> None:
        call.add_done_callback(lambda _: self._pieces.put_nowait(None))
        try:
            while piece := await self._pieces.get():
                if inspect.isawaitable(receipt := receive(piece[0])):
                    await receipt
                piece[1].set_result(None)
        finally:
            self._stopped.set_result(None)


class AsyncSandbox:
    """As `Sandbox`. Open it with `async with` or `await`. Cancelling a task ends its call."""

    def __init__(self, policy: Word | Iterable[Word] = (), **settings: Setting) -> None:
        self._open = partial(Sandbox, policy, **settings)
        self._sandbox: Sandbox | None = None
        # The loop's own pool would hold calls back once a few are running.
        self._threads = ThreadPoolExecutor(sys.maxsize, "hutch")

    @property
    def _box(self) -> Sandbox:
        if self._sandbox is None:
            raise InvalidError("the sandbox is not open; use 'async with' or 'await' on it")
        return self._sandbox

    async def __aenter__(self) -> "AsyncSandbox":
        if self._sandbox is None:
            self._sandbox = await self._start(self._open)
        return self

    def __await__(self) -> Generator[Any, None, "AsyncSandbox"]:
        return self.__aenter__().__await__()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._sandbox:
            await asyncio.shield(self._start(self._sandbox.close))

    def _start(self, work: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._threads.submit(work))

    async def _call(
        self, work: Callable[..., T], on_output: Callable[[Output], object] | None = None
    ) -> T:
        token = Cancellation()
        if on_output is not None:
            relay = _Relay()
            work = partial(work, on_output=relay.send)
        call = self._start(lambda: work(cancel=token))
        try:
            if on_output is not None:
                await relay.deliver(call, on_output)
            return await asyncio.shield(call)
        finally:
            if not call.done():
                token.cancel()
                await asyncio.wait([call])

    async def run(
        self,
        argv: Iterable[Word],
        *,
        on_output: Callable[[Output], object] | None = None,
        **options: Any,
    ) -> Result:
        """`on_output` runs in the awaiting task, and may be a coroutine function."""
        return await self._call(partial(self._box.run, argv, **_without_token(options)), on_output)

    async def exec(
        self,
        language: str,
        code: str | bytes,
        *,
        on_output: Callable[[Output], object] | None = None,
        **options: Any,
    ) -> Result:
        work = partial(self._box.exec, language, code, **_without_token(options))
        return await self._call(work, on_output)

    async def tool(
        self, name: str, parameters: Mapping[str, Any] | None = None, /, **more: Any
    ) -> ToolResult:
        return await self._call(partial(self._box.tool, name, {**(parameters or {}), **more}))

    async def dispatch(self, call: object, *, only: Collection[str] | None = None) -> Message:
        return await self._call(partial(self._box.dispatch, call, only=only))

    def tools(self, shape: Shape = "openai", *, only: Collection[str] | None = None) -> list[Any]:
        return self._box.tools(shape, only=only)

    def skill(self, name: str = "list", /, **arguments: object) -> str:
        return self._box.skill(name, **arguments)

    def allow(self, **settings: Setting) -> None:
        self._box.allow(**settings)

    @property
    def instructions(self) -> str:
        return self._box.instructions


def _without_token(options: dict[str, Any]) -> dict[str, Any]:
    if "cancel" in options:
        raise InvalidError("an AsyncSandbox takes no Cancellation; cancel the task instead")
    return options
