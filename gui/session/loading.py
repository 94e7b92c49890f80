"""Brings in the engine's heavy libraries behind the first window."""

import gc
import threading
from functools import cache

_loading = threading.Lock()


def is_loading() -> bool:
    return _loading.locked()


def load_engine() -> None:
    """For a job's thread. Two threads that import the same large package can see it half made."""
    with _loading:
        _import_once()


@cache
def _import_once() -> None:
    import matplotlib.backends.backend_agg  # noqa: F401

    gc.freeze()  # Libraries are never freed, and scanning them would slow every garbage collection.
