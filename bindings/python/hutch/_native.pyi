from collections.abc import Callable
from typing import TypeAlias, final

from hutch._calls import Cancellation

Pairs: TypeAlias = list[tuple[str, bytes]]
# Stdin, settings, whether to merge output, who takes it, the token, whether to handle signals.
Options: TypeAlias = tuple[
    bytes, Pairs, bool, Callable[[int, bytes], object] | None, Cancellation | None, bool
]

VERSION: str
# The key, the flag, what the flag sets if it takes no value, and whether it repeats.
SETTINGS: list[tuple[str, str, str | None, int]]

def cancel(token: Cancellation, /) -> None: ...

@final
class Box:
    def __new__(cls, files: list[bytes], settings: Pairs, /) -> Box: ...
    def run(self, argv: list[bytes], options: Options, /) -> tuple[str, int, bytes, bytes]: ...
    def exec(
        self,
        language: str,
        code: bytes,
        args: list[bytes],
        compile_args: list[bytes],
        keep_state: bool,
        options: Options,
        /,
    ) -> tuple[str, int, bytes, bytes]: ...
    def tool(
        self, name: str, parameters: bytes, token: Cancellation | None, hears_signals: bool, /
    ) -> tuple[str, list[tuple[str, str]]]: ...
    def allow(self, key: str, value: bytes, /) -> None: ...
    def describe(self) -> tuple[list[tuple[str, str, str]], str]: ...
    def close(self) -> None: ...

@final
class Batch:
    def __new__(
        cls, files: list[bytes], settings: Pairs, workers: int, language: str | None, /
    ) -> Batch: ...
    def room(self) -> int: ...
    def add(self, number: int, job: bytes, /) -> None: ...
    def take(self) -> tuple[int, str]: ...
    def close(self) -> None: ...
