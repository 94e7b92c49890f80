"""Work on the pool of threads."""

import threading
import time

import numpy as np
import pytest

from engine.fitting.threads import BLOCK_ROWS, in_blocks, map_blocks
from engine.progress import Progress


def test_work_may_use_the_pool_itself_and_keeps_its_order():
    def products(a):
        return map_blocks(lambda b: a * b, range(3), 2 * BLOCK_ROWS, Progress())

    assert map_blocks(products, range(20), 2 * BLOCK_ROWS, Progress()) == [[0, a, 2 * a] for a in range(20)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_any_thread_reaches_the_caller_and_stops_the_rest(in_caller, monkeypatch):
    monkeypatch.setattr("engine.fitting.threads._THREADS", 2)
    caller, both_began, begun = threading.current_thread(), threading.Barrier(2, timeout=60), []

    def work(item):
        begun.append(item)
        if item < 2:
            both_began.wait()
        if (threading.current_thread() is caller) == in_caller:
            raise ValueError(item)
        time.sleep(0.01)

    with pytest.raises(ValueError, match=r"^[01]$"):
        map_blocks(work, range(10_000), 2 * BLOCK_ROWS, Progress())
    assert len(begun) < 10_000


@pytest.mark.parametrize("n_rows", [0, 1, BLOCK_ROWS, 3 * BLOCK_ROWS + 1])
def test_work_in_blocks_gives_each_row_its_own_number(n_rows):
    values = np.arange(float(n_rows))
    assert np.array_equal(in_blocks(lambda rows: 2 * values[rows], n_rows, Progress()), 2 * values)
