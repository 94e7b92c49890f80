"""What a user may say about how a file is read, and the question asked where reading cannot tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from engine.question import Answer, Question

DecimalMark: TypeAlias = Literal[".", ","]

FILE_PATTERNS = (
    *("*.csv", "*.tsv", "*.tab", "*.txt", "*.dat"),
    *("*.xlsx", "*.xlsm", "*.xlsb", "*.xls", "*.ods"),
    *("*.dta", "*.sav", "*.zsav", "*.por", "*.sas7bdat", "*.xpt"),
)
SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
DECIMAL_NAMES: dict[DecimalMark, str] = {".": "point", ",": "comma"}
NO_HEADER = 0
# For each topic, which is also the name of its option: the words that answer it, and what they mean.
ANSWERS = {
    "totals": {"drop": "leave them out as summaries", "keep": "keep them as observations"},
    "tables": {"first": "read only the first table", "all": "read it all as one table"},
    "decimal": {"point": "read a decimal point", "comma": "read a decimal comma"},
    "date-order": {"dmy": "read the day first", "mdy": "read the month first", "ymd": "read the year first"},
    "case": {
        "merge": "merge levels that differ only in case",
        "keep": "keep capitals and small letters apart",
    },
    "na": {"missing": "read NA and the like as missing", "level": "keep NA and the like as levels"},
    "dash": {"missing": "read a dash or None as missing", "zero": "read a dash or None as zero"},
    "codes": {"keep": "keep the codes as categories", "numbers": "read the codes as numbers"},
    "ditto": {"above": "read a ditto mark as the cell above", "level": "keep a ditto mark as a level"},
    "serial": {"dates": "read the numbers as Excel’s dates", "numbers": "keep the numbers as numbers"},
    "labelled": {
        "missing": "read the labelled codes as missing",
        "values": "keep the labelled codes as numbers",
    },
}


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
    answers: tuple[tuple[str, str, str], ...] = ()
    """Each is a topic, a column (empty for all of them) and one of the topic's `ANSWERS`."""

    def answer(self, topic: str, column: str = "") -> str | None:
        given = {name.casefold(): word for own, name, word in self.answers if own == topic}
        return given.get(column.casefold(), given.get(""))

    def answering(self, doubt: "Doubt", word: str) -> "ReadOptions":
        if doubt.topic == "header-row":
            return replace(self, header_row=int(word))
        others = (given for given in self.answers if given[:2] != (doubt.topic, doubt.column))
        return replace(self, answers=(*others, (doubt.topic, doubt.column, word)))


@dataclass(frozen=True)
class Doubt:
    """Something that can be read in more than one way. It stays as typed until the user says which."""

    topic: str
    column: str
    text: str
    answers: Mapping[str, str]
    rows: Sequence[int] = ()
    """Those that show it, as the user's spreadsheet program numbers them."""

    @property
    def can_wait(self) -> bool:
        """Until its column is used. One about which rows are data concerns every analysis."""
        return self.topic not in ("header-row", "tables", "totals")

    def label(self, word: str) -> str:
        return self.answers[word][0].upper() + self.answers[word][1:]

    def option(self, word: str) -> str:
        value = f"{self.column}={word}" if self.column else word
        return f"--{self.topic} " + (value if self.column.isalnum() or not self.column else f'"{value}"')


class Ambiguous(Question[ReadOptions]):
    """The first of a file's open questions, with the rest as its `others`."""

    def __init__(self, doubts: Sequence[Doubt], options: ReadOptions) -> None:
        first = doubts[0]
        answers = [
            Answer(first.label(word), options.answering(first, word), first.option(word))
            for word in first.answers
        ]
        super().__init__(first.text, answers)
        self.others = [Ambiguous([doubt], options) for doubt in doubts[1:]]
