"""What calls return. The fields are those of docs/cli.md."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeVar

from hutch._errors import CallError
from hutch._settings import from_flags

Status: TypeAlias = Literal[
    "exited",
    "signaled",
    "trapped",
    "timeout",
    "cpu",
    "memory",
    "fuel",
    "stack",
    "cancelled",
    "error",
]
Fields: TypeAlias = dict[str, Any]
Self = TypeVar("Self", bound="Outcome")


class Denial(NamedTuple):
    operation: str
    target: str
    reason: str
    remedy: str
    """The flag that would allow it, or empty."""

    @property
    def settings(self) -> dict[str, str]:
        """The remedy as keyword arguments for `Sandbox` or its `allow`."""
        return from_flags(self.remedy)


class Isolation(NamedTuple):
    class_name: str
    enforcer: str
    wasm: bool
    unenforced: list[str]


class Usage(NamedTuple):
    cpu_ms: float
    peak_memory: int
    fuel: int | None
    compile_cpu_ms: float | None = None


class Image(NamedTuple):
    mime_type: str
    data: str
    """In base64."""


@dataclass
class Outcome:
    status: Status
    exit_code: int
    message: str | None
    """Why it ended, unless it exited."""
    truncated: bool
    denials: list[Denial]
    notices: list[str]
    images: list[Image] = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status == "exited" and self.exit_code == 0

    def check(self: Self) -> Self:
        """Returns the result if it is `ok`, and otherwise raises `CallError`."""
        if not self.ok:
            raise CallError(self._explain(), self)
        return self

    def _explain(self) -> str:
        lines = [self.message or f"the guest exited with {self.exit_code}"]
        for operation, target, reason, remedy in self.denials:
            lines.append(f"refused to {operation} {target}: {reason}{remedy and '; add '}{remedy}")
        return "\n".join(lines)


@dataclass
class Result(Outcome):
    """Of a program or a snippet."""

    raw_stdout: bytes
    raw_stderr: bytes
    stdout_bytes: int
    stderr_bytes: int
    duration_ms: float
    isolation: Isolation
    usage: Usage
    step: Literal["compile", "run"] | None
    state: Literal["kept", "lost"] | None

    @classmethod
    def _unread(cls, fields: str, exit_code: int, stdout: bytes, stderr: bytes) -> "Result":
        """Reading all the fields takes a fifth as long as a small call, so it waits for a need."""
        result = cls.__new__(cls)
        vars(result).update(_fields=fields, raw_stdout=stdout, raw_stderr=stderr)
        if exit_code >= 0:
            result.status, result.exit_code = "exited", exit_code
        return result

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if fields := vars(self).get("_fields"):
                self.__init__(*result_values(json.loads(fields), self.raw_stdout, self.raw_stderr))
                vars(self).pop("_fields", None)
            return object.__getattribute__(self, name)

    @property
    def stdout(self) -> str:
        return self.raw_stdout.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.raw_stderr.decode(errors="replace")

    def _explain(self) -> str:
        # Quoted, so that a guest's escape sequences do not reach a terminal with the traceback.
        last_words = f"\nits stderr ends with {self.stderr[-500:]!r}" if self.raw_stderr else ""
        return super()._explain() + last_words


@dataclass
class ToolResult(Outcome):
    content: str
    """For a model to read: the output, then any status and denials in words."""
    is_error: bool
    metadata: dict[str, Any]

    @property
    def ok(self) -> bool:
        return not self.is_error

    def _explain(self) -> str:
        return f"the tool failed: {self.content[-1000:]!r}"


def outcome_values(fields: Fields, images: Sequence[Sequence[str]]) -> tuple[Any, ...]:
    return (
        fields["status"],
        fields["exit_code"],
        fields.get("message"),
        fields["truncated"],
        [Denial(**denial) for denial in fields["denials"]],
        fields["notices"],
        [Image(*image) for image in images],
    )


def result_values(fields: Fields, stdout: bytes, stderr: bytes) -> tuple[Any, ...]:
    isolation = fields["isolation"]
    images = [(image["mime_type"], image["data"]) for image in fields.get("images", ())]
    return (
        *outcome_values(fields, images),
        stdout,
        stderr,
        fields["stdout_bytes"],
        fields["stderr_bytes"],
        fields["duration_ms"],
        Isolation(
            isolation["class"], isolation["enforcer"], isolation["wasm"], isolation["unenforced"]
        ),
        Usage(**fields["usage"]),
        fields.get("step"),
        fields.get("state"),
    )


def tool_values(fields: Fields, images: Sequence[Sequence[str]]) -> tuple[Any, ...]:
    return (
        *outcome_values(fields, images),
        fields["content"],
        fields["is_error"],
        fields["metadata"],
    )
