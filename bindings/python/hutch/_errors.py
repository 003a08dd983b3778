"""Exceptions. What becomes of a guest is a result; these mean that Hutch refused or failed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hutch._results import Outcome


class Error(Exception):
    """Its message names the cause and then the remedy."""

    @property
    def remedy(self) -> str:
        """What to change, or an empty text if nothing is known."""
        return str(self).partition("; ")[2]


class InvalidError(Error, ValueError):
    """Bad input, such as an unknown setting or a missing directory."""


class DeniedError(Error):
    """The policy forbids it."""


class LimitError(Error):
    """Past one of Hutch's stated limits."""


class UnsupportedError(Error):
    """This machine or this build cannot enforce or run it."""


class HostError(Error):
    """A system call or an allocation failed, or the sandbox has died."""


class CallError(Error):
    """A guest did not succeed. Only a result's `check` raises it."""

    def __init__(self, message: str, result: "Outcome") -> None:
        super().__init__(message, result)
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])

    @property
    def remedy(self) -> str:
        flags = " ".join(denial.remedy for denial in self.result.denials if denial.remedy)
        return flags or (self.result.message or "").partition("; ")[2]
