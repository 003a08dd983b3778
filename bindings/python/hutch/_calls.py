"""What a caller holds while a call runs: the way to end it, and its output."""

import codecs
from collections.abc import Callable
from typing import Literal, NamedTuple

from hutch import _native


class Cancellation:
    """Ends the calls that it is given to, from any thread, also those that have not begun."""

    def __init__(self) -> None:
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True
        _native.cancel(self)


class Output(NamedTuple):
    """A piece of what a guest wrote."""

    stream: Literal["stdout", "stderr"]
    data: bytes
    text: str
    """A character whose bytes are split between pieces comes whole, with the later one."""


class OutputDecoder:
    def __init__(self, receive: Callable[[Output], object]) -> None:
        self._receive = receive
        self._decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in range(2)]

    def __call__(self, descriptor: int, data: bytes) -> None:
        """Empty data ends the stream."""
        text = self._decoders[descriptor - 1].decode(data, final=not data)
        if data or text:
            self._receive(Output("stdout" if descriptor == 1 else "stderr", data, text))

    def finish(self) -> None:
        self(1, b"")
        self(2, b"")
