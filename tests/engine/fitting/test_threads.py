"""Work on the pool of threads."""

from engine.fitting.threads import BLOCK_ROWS, map_blocks
from engine.progress import Progress


def test_work_may_use_the_pool_itself_and_keeps_its_order():
    def products(a):
        return map_blocks(lambda b: a * b, range(3), 2 * BLOCK_ROWS, Progress())

    assert map_blocks(products, range(20), 2 * BLOCK_ROWS, Progress()) == [[0, a, 2 * a] for a in range(20)]
