"""Rows of totals and subtotals, which are not observations. But “Total” can also be a level."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Kind
from engine.data.reading.options import ANSWERS, Doubt, ReadOptions
from engine.data.reading.packed import as_lines
from engine.data.reading.table import batches
from engine.progress import Progress
from engine.wording import quoted, rows_phrase

_TOTAL = (
    r"(?:(?:grand|sub|sous|overall)[- ]?)?tota(?:ls?|le|ux|al|alt)|total général|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|(?:zwischen)?summe|итого|всего|合计|总计|合計"
)
_SAYS_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\W*", re.IGNORECASE).fullmatch
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_TOTAL})\b", re.IGNORECASE).search
_SAYS_ALL = re.compile(r"(?:sum|suma|somme|all|overall|both|combined|ensemble)\b|σ$", re.IGNORECASE).match
_SAYS_AVERAGE = re.compile(
    r"(?:mean|average|avg|median|moyenne|mittelwert|promedio)\W*", re.IGNORECASE
).fullmatch
_SAYS_STATISTIC = re.compile(
    r"(?:sum|n|count|mode|range|min(?:imum)?|max(?:imum)?|var(?:iance)?|s\.?[de]\.?m?"
    r"|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)?|cv|iqr|%|percent(?:age)?)\W*",
    re.IGNORECASE,
).fullmatch
_HINTS = ("tota", "sum", "somme", "all", "both", "combined", "ensemble", "gesamt", "итого", "всего", *"计計σ")
_TELLING_SUM = 10
"""Smaller counts add up by chance."""
_LONGEST_FOOT = 12


def find_totals(
    columns: Sequence[Column], row_numbers: Indices, options: ReadOptions, progress: Progress
) -> tuple[Mask, list[Doubt]]:
    """The rows to leave out, and the question that decides it."""
    suspected = np.zeros(len(row_numbers), bool)
    suspected[len(suspected) - max(map(_statistics_at_foot, columns)) :] = True
    last = np.array([len(suspected) - 1])
    numbers = [column.values for column in columns if column.is_numeric]
    enough = max(len(numbers), 1) / 4  # among many columns one adds up by chance, while rates never do
    towering = [own for own in numbers if own[-1] >= _TELLING_SUM and not (own[:100][:-1] >= own[-1]).any()]
    suspected[-1] |= _summing(last, suspected, towering, least_terms=3) >= enough
    labelled = [(column, *found) for column in columns for found in _suspects(column, progress)]
    is_certain = False
    for column, rows, says_total in labelled:
        progress.check()
        marked = suspected.copy()
        marked[np.concatenate([own for owner, own, says in labelled if says or owner is column])] = True
        summing = _summing(rows, marked, numbers)
        suspected[rows] |= says_total or summing >= enough
        if says_total and summing and np.array_equal(rows, last):
            gaps = (np.flatnonzero(np.isnan(own.values)) for own in columns)
            is_certain = summing > 1 or any(np.array_equal(gap, last) for gap in gaps)
    answer, rows = options.answer("totals"), np.flatnonzero(suspected)
    if not len(rows) or (is_certain and len(rows) == 1 and not answer):
        return suspected, []
    cells = ", ".join(filter(None, (column.text(int(rows[0])) for column in columns[:4])))
    text = f"There may be totals or other summaries in {rows_phrase(row_numbers[rows])}: {quoted(cells)}."
    doubt = Doubt("totals", "", text, ANSWERS["totals"], row_numbers[rows].tolist())
    return suspected & (answer == "drop"), [doubt]


def _suspects(column: Column, progress: Progress) -> Iterator[tuple[Indices, bool]]:
    """Sets of rows with a label that totals often have, and whether it is the very word."""
    texts = (column.levels, list(set(column.bad_cells.values())))
    parts = (as_lines(part) for own in texts for part in batches(own, progress))
    hinted = [text for part in parts if _has_hint(part.lower()) for text in part.split("\n")]

    def rows_where(holds: Callable[[str], object]) -> Indices:
        if not (labels := set(filter(holds, hinted))):
            return np.empty(0, np.intp)
        codes = [code for code, level in enumerate(column.levels) if level in labels]
        found = np.isin(column.values, codes)
        found[[row for row, text in column.bad_cells.items() if text in labels]] = True
        return np.flatnonzero(found)

    if len(rows := rows_where(_SAYS_TOTAL)):
        yield rows, True
    for holds in (lambda text: _MENTIONS_TOTAL(text) and not _SAYS_TOTAL(text), _SAYS_ALL):
        if 0 < len(rows := rows_where(holds)) <= len(column.values) / 2:
            yield rows, False
    if column.kind is Kind.CATEGORY:
        rows = np.flatnonzero(np.isnan(column.values))
        if len(rows) > 1 and np.median(np.diff(rows)) > 1 and (np.diff(rows[:-1]) > 1).all():
            yield rows, False


def _has_hint(text: str) -> bool:
    """Looking for single letters is much the quickest, and rules out most identifiers."""
    return any(all(letter in text for letter in hint) and hint in text for hint in _HINTS)


def _summing(rows: Indices, marked: Mask, numbers: Sequence[Floats], least_terms: int = 2) -> int:
    """In how many columns these rows hold the sums of the rows before them, after them, or of all."""
    found = 0
    for values in numbers:
        parts = np.where(marked | ~np.isfinite(values), 0, values)
        parts[rows] = 0
        stated, edges = np.nan_to_num(values[rows], posinf=0, neginf=0), np.append(0, rows)
        sums, terms = (
            np.array([between[:-1], between[1:], np.full(len(rows), between.sum())])
            for between in (np.add.reduceat(own, edges) for own in (parts, (parts != 0).astype(float)))
        )
        # Whole numbers add up exactly, and others only to within their rounding.
        fits = np.abs(stated - sums) <= np.abs(sums) * np.where(sums % 1 == 0, 0, 1e-4)
        is_margin = len(rows) > 1 and stated.sum() == parts.sum()  # as with men, women and both, in any order
        is_proven = (fits & (terms >= least_terms)).any() and fits.any(axis=0)[stated != 0].sum() >= 0.8 * (
            np.count_nonzero(stated)
        )
        found += bool((is_proven or is_margin) and np.abs(stated).sum() >= _TELLING_SUM)
    return found


def _statistics_at_foot(column: Column) -> int:
    """How many last rows are labelled Mean, SD, Max and the like. Alone, SD is a state and Max a name."""
    count, is_telling = 0, False
    for row in range(len(column.values) - 1, 0, -1)[:_LONGEST_FOOT]:
        text = column.text(row)
        telling = bool(_SAYS_AVERAGE(text) or _MENTIONS_TOTAL(text))
        if not (telling or _SAYS_STATISTIC(text)) or (column.values == column.values[row]).sum() > 1:
            break
        count, is_telling = count + 1, is_telling or telling or row in column.bad_cells
    return count if is_telling or count > 2 else 0
