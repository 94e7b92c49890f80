"""The encoding and the separator of a text file."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from engine.data.limits import MAX_LINE_CHARACTERS
from engine.data.reading.dates import is_date
from engine.data.reading.header import SAMPLE_ROWS
from engine.data.reading.numbers import is_plain
from engine.data.reading.survey import is_value
from engine.errors import InputError
from engine.progress import Progress

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE).match
_SEPARATORS = "\t;|, "
_JUDGED_CELLS = 2_000

csv.field_size_limit(MAX_LINE_CHARACTERS)


def find_encoding(path: Path, progress: Progress) -> str:
    import chardet

    progress.report("Finding the encoding")
    # With any smaller limit, chardet would copy the whole file twice.
    found = chardet.detect(path.read_bytes(), max_bytes=sys.maxsize, include_encodings=_ENCODINGS)["encoding"]
    if not found:
        raise InputError("The file is not a table that Countwise can read. Save it as CSV or xlsx.")
    return found


def declared_separator(text: str) -> tuple[str | None, str]:
    """The separator in a first line such as `sep=;`, and the text after it: Excel shows no such row."""
    match = _DECLARED(text)
    return (match[1], text[match.end() :]) if match else (None, text)


def records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"The file cannot be split into cells: {error}.") from error


def find_separator(text: str) -> str:
    """The mark that splits most lines, and leaves the fewest other such marks in the cells."""
    uncommented = (line for line in io.StringIO(text) if line.strip() and not line.startswith(("# ", "#\n")))
    lines = list(islice(uncommented, SAMPLE_ROWS))
    with_commas = [line.strip() for line in lines[1:] if "," in line]
    if with_commas and "," not in lines[0] and all(is_plain(cell, ",") for cell in with_commas):
        return ";"
    # The spaces and commas of “March 3, 2024 10:00” do not separate columns.
    is_dates = len(lines) > 1 and all(is_date(line.strip()) and " " in line for line in lines[1:])
    scores = {separator: 0.0 if is_dates else _score(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > 0:
        return best
    return next((mark for mark in ",;\t" if mark not in "".join(lines)), ",")


def _score(lines: list[str], separator: str) -> float:
    rows = list(records(lines, separator))
    split = [row for row in rows if len(row) > 1]
    if not split or (separator == " " and not _is_aligned(rows)):
        return 0.0
    others = set(_SEPARATORS) - {separator, " "}
    cells = list(islice((cell for row in reversed(split) for cell in row), _JUDGED_CELLS))
    stray = sum(not others.isdisjoint(cell) and not is_value(cell.strip()) for cell in cells)
    torn_quotes = sum(cell.count('"') % 2 for cell in cells)
    # A mark in a few lines of a single column is punctuation.
    share = len(split) / len(rows)
    share += separator != " " and len(set(map(len, rows))) == 1  # one that splits all lines alike is surer
    return share * (1 - 0.9 * min(1, (stray + torn_quotes) / len(cells))) if share > 0.25 else 0.0


def _is_aligned(rows: list[list[str]]) -> bool:
    """Spaces also separate words, so they separate columns only in rows of one length that hold values."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    regular = [row for row in rows if len(row) == width]
    if width == 2 and len(rows[0]) == 1 and len({row[0] for row in regular}) < len(regular):
        return False
    if width == 2 and len(regular) > 2 and len({row[0] for row in regular[1:]}) == 1:
        return is_value(regular[1][0])  # “Plot 1”, “Plot 2”
    return width > 1 and count >= 0.7 * (len(rows) - 1) and any(map(is_value, regular[-1]))
