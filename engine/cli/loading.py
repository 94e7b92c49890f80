"""Loading the libraries that an analysis needs, which takes as long as reading a million rows."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from engine.process import SWITCH_SECONDS, libraries_loaded, skip_fortran_tools
from engine.progress import Progress

Result = TypeVar("Result")

_BYTES_A_SECOND, _LONGEST_HEAD_START = 1e9, 0.2


@cache
def load_engine() -> None:
    skip_fortran_tools()
    import engine.cli.analysing  # noqa: F401

    libraries_loaded()


def while_loading(
    work: Callable[[Progress], Result], size: int, progress: Progress, engine: bool = True
) -> Result:
    """Read a file of this size on another core while pandas loads, and then the `engine`."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(work, progress)
            import pandas  # noqa: F401 (first, or the engine could see it half made by the other thread)

            if engine:
                # Reading starts with work that needs the interpreter, as loading does. Parsing does not.
                wait([future], timeout=min(size / _BYTES_A_SECOND, _LONGEST_HEAD_START))
                load_engine()
            return future.result()
        except KeyboardInterrupt:
            progress.cancel()
            raise
        finally:
            sys.setswitchinterval(usual)
