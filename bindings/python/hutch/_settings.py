"""Turns keyword arguments into settings, as their flags would give them."""

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from hutch import _native
from hutch._errors import InvalidError

Word: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Value: TypeAlias = Word | int | float
Setting: TypeAlias = Value | Iterable[Value] | Mapping[str, Value] | None

_TAKES_ONE = {key for key, _, _, repeats in _native.SETTINGS if not repeats}
_BY_FLAG = {f"--{flag}": (key, value) for key, flag, value, _ in _native.SETTINGS}
_WORDS = (str, bytes, os.PathLike)


def _encode(key: str, value: object) -> bytes:
    if isinstance(value, bool):
        return b"true" if value else b"false"
    if isinstance(value, (int, float)):
        return (
            f"{value:f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
        ).encode()
    if not isinstance(value, _WORDS):
        raise InvalidError(f"{key} cannot be a {type(value).__name__}; give a string or a number")
    text = os.fsencode(value)
    if b"\0" in text:
        raise InvalidError(f"{key} cannot hold a NUL character; take it out")
    return text


def _variable(name: str, value: Value) -> bytes:
    if "=" in name:
        raise InvalidError(f"env: {name!r} is no name for a variable; leave out the '='")
    return _encode("env", name) + b"=" + _encode(f"env: {name}", value)


def to_pairs(settings: Mapping[str, Setting]) -> list[tuple[str, bytes]]:
    pairs: list[tuple[str, bytes]] = []
    for key, value in settings.items():
        if value is None:
            continue
        if isinstance(value, _WORDS) or not isinstance(value, Iterable):
            pairs.append((key, _encode(key, value)))
        elif key in _TAKES_ONE:
            raise InvalidError(f"{key} takes one value; give a string or a number")
        elif not isinstance(value, Mapping):
            pairs += ((key, _encode(key, item)) for item in value)
        elif key == "env":
            pairs += ((key, _variable(*item)) for item in value.items())
        else:
            raise InvalidError(f"{key} takes no mapping; give a list of strings")
    return pairs


def to_files(policy: Word | Iterable[Word]) -> list[bytes]:
    return [
        _encode("policy", path) for path in ([policy] if isinstance(policy, _WORDS) else policy)
    ]


def to_words(name: str, words: Iterable[Word]) -> list[bytes]:
    if isinstance(words, _WORDS):
        raise InvalidError(f"{name} is a list of words, and no shell splits it; write [{words!r}]")
    return [_encode(name, word) for word in words]


def from_flags(flags: str) -> dict[str, str]:
    """The settings in a remedy such as `--allow-host https://a.test`."""
    words = iter(shlex.split(flags)) if flags.startswith("--") else iter(())
    rows = (_BY_FLAG[word] for word in words if word in _BY_FLAG)
    return {key: value or next(words, "") for key, value in rows}
