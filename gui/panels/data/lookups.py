"""Work that reads whole columns, and so belongs on a job's thread: profiles, sorting and finding."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from engine.analyses.describe.run import bins
from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.recode import shown_as, take_codes
from engine.data.reading.cells import parse_cell
from engine.data.reading.table import cell_text
from engine.data.tally import Tally
from engine.errors import InputError
from engine.progress import Progress
from engine.wording import counted, quoted

_MOST_BARS = 24
_SAMPLE = 100_000


@dataclass(frozen=True, eq=False)
class Profile:
    """What a header shows."""

    missing: int
    bars: Floats
    """Heights from 0 to 1."""
    extent: str


@dataclass(frozen=True, eq=False)
class Order:
    column: Column
    descending: bool
    positions: Indices
    """The dataset position that each row of the table shows."""
    rows: Indices
    """The inverse: the table row of each dataset position."""


@dataclass(frozen=True)
class Match:
    row: int
    column: int
    number: int
    total: int


def profile(column: Column) -> Profile:
    values = column.values
    absent = int(np.isnan(values).sum())
    missing = absent - len(column.bad_cells)
    if absent == len(values):
        return Profile(missing, np.zeros(0), "")
    if len(values) > _SAMPLE:  # A sample draws the same few dozen pixels.
        values = values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]
    tally = Tally.of(values)
    if column.kind is Kind.CATEGORY:
        many = len(tally.values) > _MOST_BARS
        bars = np.sort(tally.frequencies)[::-1][:_MOST_BARS] if many else tally.frequencies
        extent = f"{counted(len(column.levels), 'level')}; the reference is {quoted(column.levels[0])}"
    else:
        bars = bins(tally, may_widen=False).frequencies  # Without an axis, unequal bins would mislead.
        low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
        extent = f"From {column.format(low)} to {column.format(high)}"
    return Profile(missing, bars / bars.max(initial=1), extent)


def sort_order(column: Column, descending: bool, progress: Progress) -> Order:
    """Ties keep the file's order. Either way round, bad cells and then missing ones come last."""
    keys = column.values
    if column.kind is Kind.CATEGORY:
        keys = take_codes(_level_ranks(list(column.levels)), keys)
    keys = keys * (-1.0 if descending else 1.0)
    keys[list(column.bad_cells)] = np.inf
    progress.check()
    with np.errstate(invalid="ignore"):
        small = keys.astype(np.int16)
    # NumPy sorts short integers by radix, several times faster.
    positions = np.argsort(small if np.array_equal(small, keys) else keys, kind="stable")
    progress.check()
    rows = np.empty_like(positions)
    rows[positions] = np.arange(len(positions))
    return Order(column, descending, positions, rows)


def _level_ranks(levels: Sequence[str]) -> Floats:
    def key(code: int) -> tuple[float, str]:
        with suppress(ValueError):
            return float(levels[code]), ""
        return np.inf, levels[code].casefold()

    return np.argsort(sorted(range(len(levels)), key=key)).astype(np.float64)


def find(
    dataset: Dataset, order: Order | None, text: str, start: int, backwards: bool, progress: Progress
) -> Match | None:
    """The first match from cell `start` on, counting cells as one reads, and round the end if need be."""
    width = len(dataset.columns)
    size = width * dataset.n_rows
    per_row = np.zeros(dataset.n_rows, dtype=np.int16)
    nearest: list[int] = []
    for place, column in enumerate(dataset.columns):
        progress.check()
        positions = np.flatnonzero(_matches(column, text))
        if len(positions):
            rows = positions if order is None else order.rows[positions]
            per_row[rows] += 1
            ahead = rows * width + (place - start)
            nearest.append(int(((-ahead if backwards else ahead) % size).min()))
    if not nearest:
        return None
    row, place = divmod((start + (-1 if backwards else 1) * min(nearest)) % size, width)
    position = row if order is None else int(order.positions[row])
    beside = sum(bool(_matches(column, text, position)[0]) for column in dataset.columns[: place + 1])
    return Match(row, place, int(per_row[:row].sum()) + beside, int(per_row.sum()))


def _matches(column: Column, text: str, only: int | None = None) -> Mask:
    """Text matches any part of a cell; a number, the value as shown; a date, any time on that day."""
    first = only or 0
    values = column.values if only is None else column.values[only : only + 1]
    wanted = cell_text(text).casefold()
    found = np.zeros(len(values), dtype=bool)
    if column.kind is Kind.CATEGORY:
        hits = [wanted in level.casefold() for level in column.levels]
        return take_codes(hits, values) == 1 if any(hits) else found
    with suppress(InputError):
        value = parse_cell(text, Kind.NUMBER if column.is_numeric else Kind.DATE)
        if column.kind is Kind.DATE and value % 1 == 0:
            found = (values >= value) & (values < value + 1)
        else:
            found = shown_as(values, value)
    bad = (row - first for row, cell in column.bad_cells.items() if wanted in cell.casefold())
    found[[row for row in bad if 0 <= row < len(values)]] = True
    return found
