"""Settings for the whole process, which make the window and the commands start and run faster."""

import gc
import os
import sys

SWITCH_SECONDS = 0.001 if sys.platform == "win32" else 0.0002
"""How long a thread that enters Python often, to paint or to parse, waits for a busy one to let go.

Windows waits in whole milliseconds, so anything less would have the threads spin.
"""
_REUSED_BYTES = 32_000_000
_OBJECTS_WHILE_LOADING, _OBJECTS_AFTERWARDS = 1_000_000, 2_000


def prepare_process() -> None:
    """Before NumPy is imported."""
    # Fits have their own threads, and OpenBLAS's would spin on the other cores while it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # glibc keeps freed memory for reuse, up to the largest piece freed so far. Otherwise every block
    # of rows would get fresh pages from the system, which adds a half to the time for reading.
    bytes(_REUSED_BYTES)
    gc.set_threshold(_OBJECTS_WHILE_LOADING)


def skip_fortran_tools() -> None:
    """SciPy imports all of NumPy's names. This one is never used, and is slower to load than SciPy itself."""
    import numpy as np

    vars(np).setdefault("f2py", None)


def libraries_loaded() -> None:
    """They are never freed, and scanning them would slow every garbage collection."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_AFTERWARDS)
