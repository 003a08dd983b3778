"""The blocking interface."""

import json
import os
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from hutch import _native, _shapes
from hutch._calls import Cancellation, Output, OutputDecoder
from hutch._errors import InvalidError
from hutch._results import Result, ToolResult, tool_values
from hutch._settings import Setting, Word, to_files, to_pairs, to_words
from hutch._shapes import Message, Shape


def _hears_signals() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def _to_bytes(content: str | bytes) -> bytes:
    if isinstance(content, str):
        return content.encode(errors="surrogateescape")
    return content if isinstance(content, bytes) else memoryview(content).tobytes()


class Sandbox:
    """One jail, whose files last between its calls. Any number of threads may use it at once.

    `policy` names JSON files, and `settings` are the keys of docs/policy.md, applied on top."""

    instructions: str
    """Tells a model what the policy allows."""

    def __init__(self, policy: Word | Iterable[Word] = (), **settings: Setting) -> None:
        self._box = _native.Box(to_files(policy), to_pairs(settings))
        self._tools, self.instructions = self._box.describe()

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the calls that are running, and ends the jail with its jobs and private files."""
        self._box.close()

    def run(
        self,
        argv: Iterable[Word],
        *,
        stdin: str | bytes = b"",
        merge_output: bool = False,
        on_output: Callable[[Output], object] | None = None,
        cancel: Cancellation | None = None,
        **settings: Setting,
    ) -> Result:
        """Runs a native program or a Wasm module. `settings` add to `env` or narrow limits."""
        words = (to_words("argv", argv),)
        return _call(self._box.run, words, stdin, merge_output, on_output, cancel, settings)

    def exec(
        self,
        language: str,
        code: str | bytes,
        *,
        args: Iterable[Word] = (),
        compile_args: Iterable[Word] = (),
        keep_state: bool = False,
        stdin: str | bytes = b"",
        merge_output: bool = False,
        on_output: Callable[[Output], object] | None = None,
        cancel: Cancellation | None = None,
        **settings: Setting,
    ) -> Result:
        """Runs a snippet, as docs/exec.md describes."""
        words = to_words("args", args), to_words("compile_args", compile_args)
        snippet = (language, _to_bytes(code), *words, keep_state)
        return _call(self._box.exec, snippet, stdin, merge_output, on_output, cancel, settings)

    def tool(
        self,
        name: str,
        parameters: Mapping[str, Any] | None = None,
        /,
        *,
        cancel: Cancellation | None = None,
        **more: Any,
    ) -> ToolResult:
        """Calls a tool with `parameters` and `more`. Bad ones give a result with `is_error`."""
        text = json.dumps({**(parameters or {}), **more}, default=os.fspath)
        return self._tool(name, text, cancel)

    def _tool(self, name: str, parameters: str, cancel: Cancellation | None) -> ToolResult:
        encoded = parameters.encode(errors="surrogatepass")
        fields, images = self._box.tool(name, encoded, cancel, _hears_signals())
        return ToolResult(*tool_values(json.loads(fields), images))

    def _offer(self, only: Collection[str] | None) -> list[tuple[str, str, str]]:
        names = [name for name, _, _ in self._tools]
        wanted = names if only is None else [only] if isinstance(only, str) else only
        for name in wanted:
            if name not in names:
                raise InvalidError(f"there is no tool {name!r}; choose from {', '.join(names)}")
        return [tool for tool in self._tools if tool[0] in wanted]

    def tools(self, shape: Shape = "openai", *, only: Collection[str] | None = None) -> list[Any]:
        """The tools' definitions, for a request to a model."""
        return [_shapes.define(shape, *tool) for tool in self._offer(only)]

    def dispatch(
        self,
        call: object,
        *,
        only: Collection[str] | None = None,
        cancel: Cancellation | None = None,
    ) -> Message:
        """Carries out a model's tool call, and returns the answer in that call's shape.

        The model's mistakes are answered too, and not raised."""
        asked = _shapes.read_call(call)
        names = {_shapes.wire_name(name): name for name, _, _ in self._offer(only)}
        if asked.name not in names:
            refusal = f"There is no tool {asked.name[:128]!r}. The tools are: {', '.join(names)}."
            return _shapes.answer(asked, refusal)
        return _shapes.answer(asked, self._tool(names[asked.name], asked.parameters, cancel))

    def skill(self, name: str = "list", /, **arguments: object) -> str:
        """A skill's text, for a system prompt. Without a name, what skills there are."""
        result = self.tool("skill", skill=name, args=arguments)
        if result.is_error:
            raise InvalidError(result.content)
        return result.content

    def allow(self, **settings: Setting) -> None:
        """Adds to `allowed_outbound_hosts` or `publish`, also for calls that are running."""
        for key, value in to_pairs(settings):
            self._box.allow(key, value)


def _call(
    start: Callable[..., tuple[str, int, bytes, bytes]],
    what: tuple[object, ...],
    stdin: str | bytes,
    merge_output: bool,
    on_output: Callable[[Output], object] | None,
    cancel: Cancellation | None,
    settings: Mapping[str, Setting],
) -> Result:
    decoder = None if on_output is None else OutputDecoder(on_output)
    options = _to_bytes(stdin), to_pairs(settings), merge_output, decoder, cancel, _hears_signals()
    result = Result._unread(*start(*what, options))
    if decoder:
        decoder.finish()
    return result
