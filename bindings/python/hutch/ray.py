"""`hutch.map` on a Ray cluster. It needs the extra `hutch[ray]` on every node."""

import contextlib
import itertools
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any

import ray
from ray.util import ActorPool

from hutch import _native
from hutch._batch import Feed, Job, JobResult, Line, Order, run_jobs, to_result
from hutch._errors import InvalidError
from hutch._settings import Setting, to_pairs

__all__ = ["map"]


class _Worker:
    """Keeps one batch open, and runs one job at a time in it."""

    def __init__(self, settings: list[tuple[str, bytes]], language: str | None) -> None:
        self._settings, self._language = settings, language
        self._batch: _native.Batch | None = None
        # As in a local batch, jobs that all run away must not take the machine's memory.
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        share = memory // 2 // (os.cpu_count() or 1)
        self._usual_memory = None if "max_memory" in dict(settings) else share

    def _limit(self, job: Job) -> Job:
        if isinstance(job, Mapping) and job.get("max_memory") is None:
            return {**job, "max_memory": self._usual_memory}
        return job

    def run(self, chunk: list[tuple[int, Job]]) -> list[Line]:
        # Opened here, so that a bad policy is raised to the caller as what it is.
        self._batch = self._batch or _native.Batch([], self._settings, 1, self._language)
        jobs = ((index, self._limit(job)) for index, job in chunk)
        return list(run_jobs(self._batch, jobs, ordered=False))


def _run_chunks(
    new_actor: Callable[[], Any], most: int, chunks: Iterator[list[tuple[int, Job]]], order: Order
) -> Iterator[Line]:
    pool, busy = ActorPool([]), 0
    while True:
        while busy < most and not order.is_full() and (chunk := next(chunks, None)):
            if not pool.has_free():
                pool.push(new_actor())
            pool.submit(lambda actor, jobs: actor.run.remote(jobs), chunk)
            busy += 1
        # Their cores go to actors that still wait for one, as after a node's loss.
        while idle := pool.pop_idle():
            ray.kill(idle)
        if not busy:
            return
        busy -= 1
        for line in pool.get_next_unordered():
            yield from order.admit(line)


def map(
    jobs: Iterable[Job],
    *,
    actors: int | None = None,
    chunk_size: int = 32,
    language: str | None = None,
    ordered: bool = True,
    **settings: Setting,
) -> Generator[JobResult, None, None]:
    """As `hutch.map`, with one actor for each of the cluster's CPUs unless `actors` says otherwise.

    Ray restarts an actor that dies, and runs its chunk of jobs again. Each job gets one result."""
    if chunk_size < 1 or (actors is not None and actors < 1):
        raise InvalidError("chunk_size and actors count things; give 1 or more")
    feed, pairs = Feed(jobs), to_pairs(settings)
    if not ray.is_initialized():
        raise InvalidError("this process has not joined a Ray cluster; call ray.init() first")
    count = actors or max(1, int(ray.cluster_resources().get("CPU", 0)))
    # Until Ray finds a node dead, each failed try to reach it counts, so no number is enough.
    worker: Any = ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=-1)(_Worker)

    def results() -> Generator[JobResult, None, None]:
        chunks = iter(lambda: list(itertools.islice(feed.jobs, chunk_size)), [])
        with contextlib.ExitStack() as stack:

            def new_actor() -> Any:
                actor = worker.remote(pairs, language)
                stack.callback(ray.kill, actor)
                return actor

            for line in _run_chunks(new_actor, count, chunks, Order(ordered)):
                yield to_result(line)
        feed.finish()

    return results()
