"""A typed, immutable table."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.errors import InputError


class Kind(StrEnum):
    COUNT = "count"
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"


@dataclass(frozen=True, eq=False)
class Column:
    """One variable. Its array is shared between datasets and threads, so it is never written to."""

    name: str
    kind: Kind
    values: Floats
    """Numbers as they are, positions in `levels`, or days since 1970-01-01. NaN is missing."""
    levels: Sequence[str] = ()
    """A category's levels; the first is the default reference. A tuple, except for many identifiers."""
    bad_cells: Mapping[int, str] = field(default_factory=dict)
    """Text found among numbers or dates, by row position. It is NaN in `values` but not missing:
    the column cannot be analysed until the user corrects it or marks it missing."""
    label: str = ""
    """A longer description, as Stata, SPSS and SAS files carry."""
    doubts: tuple[str, ...] = ()
    """The topics of reading's questions about it, which wait until the column is used."""

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.COUNT, Kind.NUMBER)

    def text(self, row: int) -> str:
        """The cell as a user should see it; empty if it is missing."""
        value = self.values[row]
        return self.bad_cells.get(row, "") if np.isnan(value) else self.format(value)

    def format(self, value: float) -> str:
        if self.kind is Kind.CATEGORY:
            return self.levels[int(value)]
        if self.kind is Kind.DATE:
            moment = np.datetime64(round(value * 86_400), "s")
            return str(moment).replace("T00:00:00", "").replace("T", " ")
        return f"{value:.15g}"


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    columns: tuple[Column, ...]
    row_numbers: Indices
    """Each row's number as the user's spreadsheet program shows it."""
    included: Mask | None = None
    """The rows that pass the user's filter; None where there is no filter."""
    notes: tuple[str, ...] = ()
    """What reading or editing did that a reader of the results should know."""

    @property
    def passing(self) -> Mask:
        """The rows that pass the filter, which is all of them if there is none."""
        return np.ones(self.n_rows, bool) if self.included is None else self.included

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        by_folded = {known.casefold(): known for known in self.names}
        close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
        hint = f" Did you mean “{by_folded[close[0]]}”?" if close else ""
        raise InputError(f"The data have no column called “{name}”.{hint}")
