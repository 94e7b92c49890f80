"""What several benchmarks need: a dataset from arrays, overdispersed counts and stopwatches."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from engine.data.dataset import Column, Dataset, Kind

MAIN = Path(__file__).parents[2] / "main.py"


def dataset_of(**columns):
    """Arrays become columns of numbers; a `Column` is taken as it is."""
    made = tuple(
        values if isinstance(values, Column) else Column(name, Kind.NUMBER, np.asarray(values, float))
        for name, values in columns.items()
    )
    return Dataset("simulated", made, np.arange(len(made[0].values)) + 2)


def nb2(rng, mean, alpha=0.7):
    return rng.poisson(mean * rng.gamma(1 / alpha, alpha, len(mean)))


def timed(work, *arguments):
    """The result, and the seconds that it took."""
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def run_python(folder, *arguments):
    """Wall seconds, peak megabytes (on Linux) and the output of a whole process."""
    # An installed app has its bytecode, whatever this shell says about writing it.
    cached = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    began, peak = time.perf_counter(), float("nan")
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([sys.executable, *arguments], stdout=output, env=cached)
        # A child's ru_maxrss starts from its parent's, so the child's own high-water mark is read instead.
        status = Path(f"/proc/{child.pid}/status")
        while child.poll() is None:
            if status.exists() and "VmHWM" in (text := status.read_text(encoding="utf-8")):
                peak = int(text.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        assert child.returncode == 0
        output.seek(0)
        return seconds, peak, output.read()
