"""The encoding and the separator of a text file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from engine.data.limits import MAX_LINE_CHARACTERS
from engine.data.reading.dates import is_date
from engine.data.reading.header import SAMPLE_ROWS
from engine.data.reading.numbers import is_plain
from engine.data.reading.survey import is_value
from engine.progress import Progress

# With cp1250 among the candidates, Western files are misread; it has to be asked for.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"),
)
_EVIDENCE_BYTES = 200_000
_BETWEEN_WORDS = re.compile(rb"[\d,;.\t\n]+").split
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE).match
_SEPARATORS = "\t;|, "
_JUDGED_CELLS = 2_000

csv.field_size_limit(MAX_LINE_CHARACTERS)


def find_encoding(path: Path, progress: Progress) -> str:
    """Judged on the first stretch that is not plain ASCII, which in a long file may come late."""
    with path.open("rb") as file:
        while stretch := file.read(_EVIDENCE_BYTES) + file.readline(_EVIDENCE_BYTES):
            progress.check()
            if not stretch.isascii() or b"\0" in stretch:
                import chardet

                # A table's digits would outweigh the few words that show the language.
                words = stretch if b"\0" in stretch else b" ".join(dict.fromkeys(_BETWEEN_WORDS(stretch)))
                found = chardet.detect(words, max_bytes=len(words), include_encodings=_ENCODINGS)
                return found["encoding"] or "utf-8"
    return "utf-8"


def declared_separator(text: str) -> tuple[str | None, str]:
    """The separator in a first line such as `sep=;`, and the text after it: Excel shows no such row."""
    match = _DECLARED(text)
    return (match[1], text[match.end() :]) if match else (None, text)


def records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(text: str) -> str:
    """The mark that splits most lines, and leaves the fewest other such marks in the cells."""
    uncommented = (line for line in io.StringIO(text) if line.strip() and not line.startswith(("# ", "#\n")))
    lines = list(islice(uncommented, SAMPLE_ROWS))
    if len(lines) > 1 and "," not in lines[0] and _are_comma_numbers(lines[1:]):
        return ";"
    # The spaces and commas of “March 3, 2024 10:00” do not separate columns.
    is_dates = len(lines) > 1 and all(is_date(line.strip()) and " " in line for line in lines[1:])
    scores = {separator: 0.0 if is_dates else _score(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > 0:
        return best
    return next((mark for mark in ",;\t" if mark not in "".join(lines)), ",")


def _are_comma_numbers(lines: list[str]) -> bool:
    cells = [line.strip() for line in lines if "," in line]
    return bool(cells) and all(is_plain(cell, ",") for cell in cells)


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
