"""What both scripts must read from the exported data, under names that are safe in both languages.

Columns are found by position, and a user's names never enter a script as they are, so none can act as code.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine.analyses.regression.over_time import derived_columns
from engine.analyses.regression.run import RegressionResult
from engine.data.dataset import Column, Kind
from engine.data.export import defused
from engine.formula.description import Factor
from engine.formula.design import CodedTerm, Levels

_LONGEST_NAME = 24
"""Stata allows 32 characters, and transformed variables need a suffix."""
_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA|NA_.*|stringsAsFactors"  # R
    r"|byte|double|float|int|long|str\d*|strL|using|with"  # Stata
    r"|v\d+|cw_.*"  # the scripts' own
)


@dataclass(frozen=True)
class Variable:
    name: str
    column: Column
    position: int
    """In the exported file, from 1."""
    levels: Levels | None = None
    """Set if it is used as a category."""

    @property
    def is_text(self) -> bool:
        return self.column.kind is Kind.CATEGORY or (
            self.column.kind is Kind.DATE and self.levels is not None
        )

    def level(self, code: int) -> str:
        """Its text in the exported file, or its number."""
        assert self.levels
        value = float(self.levels.values[code])
        return defused(self.column.format(value)) if self.is_text else repr(value).removesuffix(".0")


class Variables:
    def __init__(self, result: RegressionResult) -> None:
        self._dataset, self._levels = result.sample.dataset, result.preparation.estimator.designs.all_levels
        self._made: dict[tuple[str, bool | None], Variable] = {}
        own, derived = result.dataset.names, derived_columns(result.preparation.arranged)
        # The export's next columns mark the rows that pass the filter, and then those that were fitted.
        marks = (self._dataset.included is not None) + bool(derived)
        self.filter_position = len(own) + marks if marks else None
        self._names = (*own, *[None] * marks, *(column.name for column in derived[1:]))
        self.complete = [self.position(name) for name in result.sample.formula.columns(result.spec)]
        """The positions of the columns in which a missing value drops a row."""

    def __iter__(self) -> Iterator[Variable]:
        """Those that have been asked for."""
        return iter(self._made.values())

    def name(self, column: str, as_category: bool = False) -> str:
        return self.variable(column, as_category).name

    def variable(self, column: str, as_category: bool) -> Variable:
        if (column, as_category) not in self._made:
            self._made[column, as_category] = Variable(
                self._new_name(column),
                self._dataset.column(column),
                self.position(column),
                self._levels[column] if as_category else None,
            )
        return self._made[column, as_category]

    def group(self, column: str) -> str:
        """For a column whose values only tell groups apart, so that the cells' text will do."""
        if (column, None) not in self._made:
            own = replace(self._dataset.column(column), kind=Kind.CATEGORY)
            self._made[column, None] = Variable(self._new_name(column), own, self.position(column))
        return self._made[column, None].name

    def position(self, column: str) -> int:
        return self._names.index(column) + 1

    def of(self, term: CodedTerm, factor: Factor) -> str:
        return self.name(factor.column, factor in term.categories)

    def _new_name(self, column: str) -> str:
        plain = unicodedata.normalize("NFKD", column).encode("ascii", "ignore").decode()
        stem = re.sub(r"\W+", "_", plain).strip("_")[:_LONGEST_NAME]
        if not stem[:1].isalpha() or _RESERVED.fullmatch(stem):
            stem = f"x_{stem or self.position(column)}"
        taken = {variable.name for variable in self}
        candidates = (stem + (f"_{number}" if number > 1 else "") for number in range(1, len(taken) + 2))
        return next(name for name in candidates if name not in taken)
