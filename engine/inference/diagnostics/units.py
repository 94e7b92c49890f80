"""Is there a column that marks repeated units, such as patients or sites, whose rows are not independent?"""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from engine.arrays import Floats, Indices
from engine.data.dataset import Column, Kind
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import pearson_residuals
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.progress import Progress

_FEWEST_UNITS = 10
_FEWEST_ROWS_EACH = 1.5
_NOTABLE_CORRELATION = 0.01
_LARGEST_RESIDUAL = 3.0
_UNIT_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:p?id|subj(?:ect)?|patient|person|participant|household|family|site|plot|school|"
    r"clinic|hospital|firm|nest|animal|cluster|unit)(?:$|[^a-z]))|[a-z]I[Dd]$"
)


@dataclass(frozen=True)
class RepeatedUnit:
    column: str
    units: int
    rows_each: float
    correlation: float
    """Of the residuals of two rows of one unit."""
    p: float

    @property
    def rows_are_alike(self) -> bool:
        return self.p < MISFIT_LEVEL and self.correlation > _NOTABLE_CORRELATION


def repeated_unit(fit: Fit, used: Collection[str], progress: Progress) -> RepeatedUnit | None:
    """Of the columns that are not `used`, the likeliest: one whose rows are alike, or else a telling name."""
    sample, found = fit.sample, []
    residuals = None
    for column in sample.dataset.columns:
        progress.check()
        if column.name in used or (codes := _unit_codes(column, sample.positions)) is None:
            continue
        if residuals is None:  # clipped, so that a few wild counts do not decide
            residuals = pearson_residuals(fit).clip(-_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
        unit = _within_units(column.name, codes, residuals)
        if unit and (unit.rows_are_alike or _UNIT_NAME.search(column.name)):
            found.append(unit)
    # What matters is how much the errors are understated: the design effect. It is rounded so that of two
    # columns that name the same units, the first always wins.
    return max(
        found, key=lambda u: (u.rows_are_alike, round(u.correlation * (u.rows_each - 1), 6)), default=None
    )


def _unit_codes(column: Column, positions: Indices) -> Indices | None:
    """A code from 0 for each row, or −1 if it is missing; None if the column cannot name units."""
    is_named = bool(_UNIT_NAME.search(column.name))
    if column.kind is Kind.CATEGORY and len(column.levels) < _FEWEST_UNITS:
        return None
    if column.bad_cells or column.kind not in (Kind.CATEGORY, Kind.COUNT):
        return None
    values = np.nan_to_num(column.values[positions], nan=-1)
    if values.max() > 10 * len(column.values):
        if not is_named:
            return None
        values = np.where(values < 0, -1, np.unique(values, return_inverse=True)[1])
    codes = values.astype(np.intp)
    if column.kind is Kind.COUNT and not is_named:  # a measurement, unless it is laid out like a panel
        sizes = np.bincount(codes + 1)[1:]
        if not sizes.any() or np.ptp(sizes[sizes > 0]):
            return None
    return codes


def _within_units(name: str, codes: Indices, residuals: Floats) -> RepeatedUnit | None:
    """The intraclass correlation, by one-way analysis of variance."""
    codes, residuals = codes[codes >= 0], residuals[codes >= 0]
    sizes, sums = np.bincount(codes), np.bincount(codes, residuals)
    sizes, sums = sizes[sizes > 0], sums[sizes > 0]
    n, units = len(codes), len(sizes)
    if units < _FEWEST_UNITS or n < _FEWEST_ROWS_EACH * units:
        return None
    explained = float(np.sum(sums**2 / sizes))
    between = max(explained - float(sums.sum()) ** 2 / n, 0) / (units - 1)
    within = max(float(residuals @ residuals) - explained, 1e-12) / (n - units)
    typical_size = (n - float(sizes @ sizes) / n) / (units - 1)
    correlation = (between - within) / (between + (typical_size - 1) * within)
    return RepeatedUnit(
        name, units, n / units, correlation, float(fdtrc(units - 1, n - units, between / within))
    )
