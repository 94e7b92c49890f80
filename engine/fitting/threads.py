"""Blocks of rows on a thread pool. NumPy releases the interpreter lock while it works on one."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from engine.progress import Progress

BLOCK_ROWS = 32_768
_MOST_THREADS = 8
_NAME = "countwise-blocks"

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
    """In order, so that sums of the outcomes do not depend on the number of threads."""

    def checked(item: Item) -> Outcome:
        progress.check()
        # Overflow at a trial point is expected; it shows as a likelihood that is not finite.
        with np.errstate(all="ignore"):
            return work(item)

    pool, is_inside = _pool(), threading.current_thread().name.startswith(_NAME)  # it would wait for itself
    if is_inside or n_rows <= BLOCK_ROWS or len(items) < 2:
        return list(map(checked, items))
    context = copy_context()  # so that the caller's Cancel reaches the pool's threads
    return list(pool.map(lambda item: context.copy().run(checked, item), items))


@cache
def _pool() -> ThreadPoolExecutor:
    threadpool_limits(1, "blas")  # its own threads would only compete with ours
    return ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), _NAME)
