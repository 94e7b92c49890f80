"""What a user may say about how a file is read, and the question asked where reading cannot tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from engine.question import Answer, Question

DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy"]

FILE_PATTERNS = (
    *("*.csv", "*.tsv", "*.tab", "*.txt", "*.dat"),
    *("*.xlsx", "*.xlsm", "*.xlsb", "*.xls", "*.ods"),
    *("*.dta", "*.sav", "*.zsav", "*.por", "*.sas7bdat", "*.xpt", "*.parquet"),
)
SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
DECIMAL_NAMES: dict[DecimalMark, str] = {".": "point", ",": "comma"}
DATE_ORDER_NAMES: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first"}
NO_HEADER = 0


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the decision to the reader."""

    sheet: str | None = None
    header_row: int | None = None
    """The row of column names as a spreadsheet program numbers it, or `NO_HEADER`."""
    separator: str | None = None
    """One character. A space stands for any run of spaces."""
    decimal: DecimalMark | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    keep_totals: bool | None = None
    """Whether rows labelled as totals are observations."""
    na_is_level: bool | None = None
    """Whether NA among categories is a name, such as Namibia's code."""
    dash_is_zero: bool | None = None
    """Whether a dash among numbers is zero, as in official tables, or a missing value."""
    keep_case: bool = False
    """Keep apart levels that differ only in letter case, such as the genotypes Aa and aa."""


class Ambiguous(Question[ReadOptions]):
    """The file can be read in more than one way, and the results would differ."""

    def __init__(self, text: str, choices: Sequence[tuple[str, ReadOptions]], flags: str) -> None:
        super().__init__(text, [Answer(label, options) for label, options in choices])
        self._choices, self._flags = choices, flags

    def __str__(self) -> str:
        return f"{self.text} Say which with {self._flags}."

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Large workbooks are read in a child process, from which the question comes back pickled.
        return type(self), (self.text, self._choices, self._flags)
