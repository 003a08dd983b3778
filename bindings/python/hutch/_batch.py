"""Many jobs on all cores, as docs/batch.md describes."""

import base64
import contextlib
import json
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from hutch import _native
from hutch._errors import InvalidError
from hutch._results import Result, Status, Usage, result_values
from hutch._settings import Setting, Word, to_files, to_pairs

Job: TypeAlias = str | Mapping[str, Any]
Line: TypeAlias = tuple[int, str]  # A job's index, and its result as JSON.

_MOST_HELD = 256 << 20


class Case(NamedTuple):
    passed: bool
    status: Status
    exit_code: int
    duration_ms: float
    usage: Usage


@dataclass
class JobResult(Result):
    index: int
    """The job's place among those that were given, from 0."""
    id: Any
    passed: bool
    tests_finished: bool | None
    cases: list[Case]

    @property
    def ok(self) -> bool:
        return self.passed

    def _explain(self) -> str:
        return f"job {self.index} did not pass: {super()._explain()}"


def to_result(line: Line) -> JobResult:
    fields = json.loads(line[1])
    values: tuple[Any, ...] = (
        *result_values(fields, fields["stdout"].encode(), fields["stderr"].encode()),
        line[0],
        fields.get("id"),
        fields["passed"],
        fields.get("tests_finished"),
        [
            Case(
                one["passed"],
                one["status"],
                one["exit_code"],
                one["duration_ms"],
                Usage(**one["usage"]),
            )
            for one in fields.get("cases", ())
        ],
    )
    return JobResult(*values)


def _to_json(value: object) -> object:
    """What has no meaning in a job becomes something that libhutch refuses, for that job alone."""
    if isinstance(value, (bytes, bytearray)):
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    # NumPy's numbers and arrays, which data frames hold.
    return value.tolist() if hasattr(value, "tolist") else {type(value).__name__: str(value)}


_encoder = json.JSONEncoder(default=_to_json, allow_nan=False)


def _encode(job: Job) -> bytes:
    try:
        if isinstance(job, Mapping) and isinstance(files := job.get("files"), Mapping):
            job = {**job, "files": {os.fsdecode(name): data for name, data in files.items()}}
        return _encoder.encode(job).encode()
    except (TypeError, ValueError, RecursionError) as failure:
        refused = {"code": "", f"this job is not JSON: {failure}": True}
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        if isinstance(job, Mapping):
            return _encoder.encode({"id": job.get("id"), **refused}).encode()
    return _encoder.encode(refused).encode()


class Feed:
    """Numbers the jobs. If their source fails, the feed ends, and `finish` raises that later, so
    that the results of the jobs before it are not lost."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        if isinstance(jobs, (str, bytes, Mapping)):
            raise InvalidError("map takes many jobs; put this one in a list")
        self._failure: Exception | None = None
        self.jobs = self._read(iter(jobs))

    def _read(self, jobs: Iterator[Job]) -> Iterator[tuple[int, Job]]:
        try:
            for index, job in enumerate(jobs):
                yield index, {"code": job} if isinstance(job, (str, bytes)) else job
        except Exception as failure:
            self._failure = failure

    def finish(self) -> None:
        if self._failure:
            raise self._failure


class Order:
    """Holds results back until those before them have come, if they are wanted in order."""

    def __init__(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self._held: dict[int, str] = {}
        self._next = self._size = 0

    def is_full(self) -> bool:
        return self._size >= _MOST_HELD

    def admit(self, line: Line) -> Iterator[Line]:
        if not self._is_wanted:
            yield line
            return
        self._held[line[0]] = line[1]
        self._size += len(line[1])
        while text := self._held.pop(self._next, None):
            self._size -= len(text)
            self._next += 1
            yield self._next - 1, text


def run_jobs(
    batch: _native.Batch, jobs: Iterator[tuple[int, Job]], ordered: bool
) -> Iterator[Line]:
    order, pending = Order(ordered), 0
    while True:
        while not order.is_full() and batch.room() and (job := next(jobs, None)):
            batch.add(job[0] + 1, _encode(job[1]))
            pending += 1
        if not pending:
            return
        number, text = batch.take()
        pending -= 1
        yield from order.admit((number - 1, text))


def map(
    jobs: Iterable[Job],
    *,
    policy: Word | Iterable[Word] = (),
    workers: int | None = None,
    language: str | None = None,
    ordered: bool = True,
    **settings: Setting,
) -> Generator[JobResult, None, None]:
    """Runs each job in a sandbox of its own, and yields one result for each.

    A job is code, or a mapping with the keys of docs/batch.md. Jobs are read as there is room for
    them. Closing the generator ends those that run."""
    feed = Feed(jobs)
    batch = _native.Batch(to_files(policy), to_pairs(settings), workers or 0, language)

    def results() -> Generator[JobResult, None, None]:
        with contextlib.closing(batch):
            for line in run_jobs(batch, feed.jobs, ordered):
                yield to_result(line)
        feed.finish()

    return results()
