"""What someone needs in order to get the same results again."""

import hashlib
import json
import platform
from collections.abc import Iterable, Iterator
from types import ModuleType

import numpy as np
import scipy

import engine
from engine.arrays import Indices
from engine.data.dataset import Dataset
from engine.report.document import Block, Paragraph, Subheading
from engine.wording import quoted

FORMULA = "Formula:"
_DIGITS = 16


def fingerprint(dataset: Dataset, names: Iterable[str], positions: Indices) -> str:
    """A digest of the values analysed. It ignores the file's format, and unused columns and rows."""
    digest = hashlib.sha256()
    for column in map(dataset.column, sorted(names)):
        values, levels = column.values[positions], list(column.levels)
        if levels:
            is_used = np.bincount(values.astype(np.intp), minlength=len(levels)) > 0
            levels = [level for level, used in zip(levels, is_used, strict=True) if used]
            values = np.cumsum(is_used, dtype=np.float64)[values.astype(np.intp)]
        digest.update(json.dumps([column.name, levels]).encode())
        digest.update((values + 0.0).astype("<f8").tobytes())  # adding zero turns −0 into 0
    return digest.hexdigest()[:_DIGITS]


def reproducibility_blocks(
    dataset: Dataset,
    names: Iterable[str],
    positions: Indices,
    seed: int,
    libraries: Iterable[ModuleType] = (),
    formula: str = "",
) -> Iterator[Block]:
    """`names` and `positions` are the columns and the complete rows that were used."""
    # A frozen app has its modules, but perhaps not their package metadata.
    versions = ", ".join(f"{module.__name__} {module.__version__}" for module in (np, scipy, *libraries))
    yield Subheading("Reproducibility")
    if formula:
        yield Paragraph(formula, FORMULA)
    yield Paragraph(
        f"Countwise {engine.__version__}, with Python {platform.python_version()}, {versions}. "
        f"Random seed: {seed}. Fingerprint of the values used from {quoted(dataset.name)}: "
        f"{fingerprint(dataset, names, positions)} (the first {_DIGITS} digits of their SHA-256)."
    )
