"""Hutch runs programs, snippets and tools so that they can do only what one policy allows.

with hutch.Sandbox(work_dir=".", allowed_outbound_hosts=["https://a.test"]) as box:
    box.run(["make", "test"]).exit_code
    box.exec("python", "print(6 * 7)").stdout
    box.tool("grep", pattern="TODO").content
"""

from hutch._async_sandbox import AsyncSandbox
from hutch._batch import Case, Job, JobResult, map
from hutch._calls import Cancellation, Output
from hutch._errors import (
    CallError,
    DeniedError,
    Error,
    HostError,
    InvalidError,
    LimitError,
    UnsupportedError,
)
from hutch._native import VERSION
from hutch._results import Denial, Image, Isolation, Outcome, Result, ToolResult, Usage
from hutch._sandbox import Sandbox

__version__ = VERSION
__all__ = [
    "AsyncSandbox",
    "CallError",
    "Cancellation",
    "Case",
    "Denial",
    "DeniedError",
    "Error",
    "HostError",
    "Image",
    "InvalidError",
    "Isolation",
    "Job",
    "JobResult",
    "LimitError",
    "Outcome",
    "Output",
    "Result",
    "Sandbox",
    "ToolResult",
    "UnsupportedError",
    "Usage",
    "map",
]
