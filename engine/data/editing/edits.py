"""The changes that a user can make to the data."""

from dataclasses import dataclass
from typing import TypeAlias

from engine.data.dataset import Kind
from engine.data.editing.expression_syntax import quote_name
from engine.data.editing.grouping import GroupRows
from engine.data.editing.joining import BringColumns, Lookup
from engine.data.editing.stacking import StackColumns
from engine.data.reading.options import ANSWERS
from engine.wording import LONG_LIST, counted, joined


@dataclass(frozen=True)
class SetCell:
    column: str
    row: int
    """The row's number as the user sees it, from `Dataset.row_numbers`."""
    text: str

    @property
    def description(self) -> str:
        value = f"“{self.text}”" if self.text.strip() else "missing"
        return f"Set “{self.column}” in row {self.row} to {value}"


@dataclass(frozen=True)
class MarkBadMissing:
    column: str

    @property
    def description(self) -> str:
        return f"Treat the unreadable cells of “{self.column}” as missing"


@dataclass(frozen=True)
class DeclareMissing:
    column: str
    code: str

    @property
    def description(self) -> str:
        return f"Treat “{self.code}” in “{self.column}” as missing"


@dataclass(frozen=True)
class ChangeKind:
    column: str
    kind: Kind

    @property
    def description(self) -> str:
        return f"Treat “{self.column}” as a {self.kind}"


@dataclass(frozen=True)
class MergeLevels:
    """With one level, this renames it."""

    column: str
    levels: tuple[str, ...]
    into: str

    @property
    def description(self) -> str:
        if len(self.levels) == 1:
            return f"Rename the level “{self.levels[0]}” of “{self.column}” to “{self.into}”"
        levels = joined([f"“{level}”" for level in self.levels], most=LONG_LIST)
        return f"Merge the levels {levels} of “{self.column}” into “{self.into}”"


@dataclass(frozen=True)
class SetReference:
    column: str
    level: str

    @property
    def description(self) -> str:
        return f"Make “{self.level}” the reference level of “{self.column}”"


@dataclass(frozen=True)
class OrderLevels:
    """Levels that it does not name follow in their present order."""

    column: str
    levels: tuple[str, ...]

    @property
    def description(self) -> str:
        levels = joined([f"“{level}”" for level in self.levels], most=LONG_LIST)
        return f"Put the levels of “{self.column}” in the order {levels}"


@dataclass(frozen=True)
class SettleDoubt:
    """The answer to one of reading's questions about a column."""

    column: str
    topic: str
    answer: str

    def __post_init__(self) -> None:
        if self.answer not in ANSWERS.get(self.topic, ()):
            raise ValueError(f"“{self.answer}” is no answer about “{self.topic}”")

    @property
    def description(self) -> str:
        return f"In “{self.column}”, {ANSWERS[self.topic][self.answer]}"


@dataclass(frozen=True)
class ComputeColumn:
    """Adds a column, or replaces the expression of a computed one."""

    column: str
    expression: str

    @property
    def description(self) -> str:
        return f"Compute “{self.column}” as {self.expression}"


@dataclass(frozen=True)
class RemoveComputed:
    column: str

    @property
    def description(self) -> str:
        return f"Remove the column “{self.column}”"


@dataclass(frozen=True)
class FilterRows:
    """Replaces any earlier filter. An empty condition keeps every row."""

    condition: str

    @property
    def description(self) -> str:
        return f"Keep the rows where {self.condition}" if self.condition else "Remove the filter"


@dataclass(frozen=True)
class AddZeroRows:
    """Adds rows at the end, for the times at which the count in `column` was zero."""

    column: str
    time: str
    lookup: Lookup
    """The new rows, coded as the unedited columns are. Other columns are missing there."""
    series: str | None = None
    """Kept so that the rows can be found again for newer data."""

    @property
    def description(self) -> str:
        times = counted(self.lookup.table.n_rows, "time")
        return f"Add a row with a “{self.column}” of 0 for {times} that “{self.time}” skips"


ColumnEdit: TypeAlias = (
    SetCell
    | MarkBadMissing
    | DeclareMissing
    | ChangeKind
    | MergeLevels
    | SetReference
    | OrderLevels
    | SettleDoubt
)


@dataclass(frozen=True)
class Waiting:
    """An edit whose code, level or column the renewed data lack. It is kept, since the next file may not."""

    edit: ColumnEdit

    @property
    def column(self) -> str:
        return self.edit.column

    @property
    def description(self) -> str:
        return f"{self.edit.description}, where the data have that"


@dataclass(frozen=True)
class SetAside:
    """The record of an edit whose row was not found in the renewed data. It changes nothing."""

    what: str

    @property
    def description(self) -> str:
        return f"Not applied, since the newer data lack that row: {self.what}"


Reshaping: TypeAlias = GroupRows | StackColumns
TableEdit: TypeAlias = FilterRows | AddZeroRows | BringColumns | SetAside | Reshaping
Edit: TypeAlias = ColumnEdit | Waiting | ComputeColumn | RemoveComputed | TableEdit


def cut_into_bands(column: str, cuts: str, name: str = "") -> ComputeColumn:
    """`cuts` are the numbers at which bands begin, as typed."""
    listed = ", ".join(cuts.replace(",", " ").replace(";", " ").split())
    return ComputeColumn(name or f"{column}_band", f"bands({quote_name(column)}, {listed})")
