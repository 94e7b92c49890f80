"""Blocks of rows on a thread pool. NumPy releases the interpreter lock while it works on one."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from engine.arrays import Floats
from engine.progress import Progress

BLOCK_ROWS = 32_768
_THREADS = min(os.cpu_count() or 1, 8)

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def blocks(start: int, stop: int) -> list[slice]:
    """Equal slices of at most BLOCK_ROWS."""
    count = -(-(stop - start) // BLOCK_ROWS)
    edges = [start + (stop - start) * i // count for i in range(count)]
    return [slice(a, b) for a, b in zip(edges, [*edges[1:], stop], strict=False)]


def map_blocks(
    work: Callable[[Item], Outcome], items: Sequence[Item], n_rows: int, progress: Progress
) -> list[Outcome]:
    """In order, so that sums of the outcomes do not depend on the number of threads.

    Each thread takes the next item itself, and the caller is one of them: waking a thread is slow.
    """
    waiting, outcomes = iter(enumerate(items)), {}

    def take_turns() -> None:
        try:
            # Overflow at a trial point is expected; it shows as a likelihood that is not finite.
            with np.errstate(all="ignore"):
                for place, item in waiting:
                    progress.check()
                    outcomes[place] = work(item)
        except BaseException:
            deque(waiting, maxlen=0)  # so that the other threads stop too
            raise

    pool, n_helpers = _pool(), min(_THREADS, len(items)) - 1 if n_rows > BLOCK_ROWS else 0
    # The context takes the caller's Cancel along.
    helpers = [pool.submit(copy_context().run, take_turns) for _ in range(n_helpers)]
    try:
        take_turns()
    finally:
        # One that has not begun may be queued behind the caller itself.
        helpers = [helper for helper in helpers if not helper.cancel()]
        errors = [helper.exception() for helper in helpers]
    for error in filter(None, errors):
        raise error
    return [outcomes[place] for place in range(len(items))]


def in_blocks(work: Callable[[slice], Floats], n_rows: int, progress: Progress) -> Floats:
    """A number for each row. Found for all at once, every step on the way would need fresh memory."""
    values = np.empty(n_rows)

    def fill(rows: slice) -> None:
        values[rows] = work(rows)

    map_blocks(fill, blocks(0, n_rows), n_rows, progress)
    return values


@cache
def _pool() -> ThreadPoolExecutor:
    threadpool_limits(1, "blas")  # its own threads would only compete with ours
    return ThreadPoolExecutor(max(_THREADS - 1, 1), "countwise-blocks")
