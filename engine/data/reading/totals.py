"""Rows of totals and subtotals, which are not observations."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Column, Kind
from engine.data.reading.options import Ambiguous, ReadOptions
from engine.data.reading.table import batches
from engine.progress import Progress
from engine.wording import quoted, rows_phrase

_TOTAL = (
    r"(?:(?:grand|sub|sous|overall)[- ]?)?tota(?:ls?|le|ux|al|alt)|total général|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|(?:zwischen)?summe|итого|всего|合计|总计|合計"
)
_SAYS_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\W*", re.IGNORECASE).fullmatch
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_TOTAL})\b", re.IGNORECASE).search
_MAY_BE_TOTAL = re.compile(r"(?:sum|suma|somme|all|overall|both|combined|ensemble)\b|σ$", re.IGNORECASE).match
_AVERAGE = r"mean|average|avg|median|moyenne|mittelwert|promedio"
_SAYS_AVERAGE = re.compile(rf"(?:{_AVERAGE})\W*", re.IGNORECASE).fullmatch
_SAYS_STATISTIC = re.compile(
    rf"(?:{_TOTAL}|{_AVERAGE}|sum|n|count|mode|range|min(?:imum)?|max(?:imum)?|var(?:iance)?|s\.?[de]\.?m?"
    r"|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)?|cv|iqr|%|percent(?:age)?)\W*",
    re.IGNORECASE,
).fullmatch
_HINT = re.compile(r"tota|sum|somme|all|both|combined|ensemble|gesamt|итого|всего|计|計|σ")
_TRIAL_ROWS = 10
_TELLING_SUM = 10
"""Smaller counts add up by chance."""
_NOTABLE_ODDS, _DOUBTFUL_ODDS, _CONVINCING_ODDS = 30, 100, 10_000


@dataclass(frozen=True, eq=False)
class Label:
    text: str
    column: int
    rows: Indices


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each label, how many columns of numbers there are in which its rows…"""

    stating: Floats
    """…hold something other than zero,"""
    fitting: Floats
    """…equal the sum of the rows before them, after them, or of all,"""
    proving: Floats
    """…and sum two rows or more, since any repeated value is the sum of one row."""
    amount: Floats
    """What its rows come to in those last columns; infinite if they hold fractions."""


def same(stated: Floats, sums: Floats) -> Mask:
    """Whole numbers add up exactly; others only to within their rounding."""
    close: Mask = np.abs(stated - sums) <= np.abs(sums) * np.where(sums == np.floor(sums), 1e-12, 1e-4)
    return close


def evidence_of_sums(
    labels: Sequence[Label], labelled: Mask, columns: Sequence[Column], progress: Progress
) -> Evidence:
    """`labelled` marks every row that may be a total. Rows past its end are not looked at."""
    marked = np.flatnonzero(labelled)
    edges = np.concatenate([[0], marked, [len(labelled) - 1]])
    places = [np.searchsorted(marked, label.rows) for label in labels]
    found = Evidence(*np.zeros((4, len(labels))))
    for values in (column.values[: len(labelled)] for column in columns if column.is_numeric):
        progress.check()
        finite = np.where(np.isfinite(values), values, 0)
        observed, whole = np.where(labelled, 0, finite), finite.sum()
        sums = _stretches(observed, edges)
        progress.check()
        terms = _stretches((observed != 0).astype(float), edges)
        progress.check()
        matches = same(finite[marked], sums) & ~np.isnan(values[marked])
        fits, proves = matches.max(axis=0), (matches & (terms >= 2)).max(axis=0)
        for position, (label, at) in enumerate(zip(labels, places, strict=True)):
            progress.check()
            if 2 * len(at) > len(labelled):  # totals never outnumber their parts
                continue
            stated = finite[label.rows]
            # Zeros fit wherever the rows beside them are zero too, so the others must fit by themselves.
            fit = fits[at].mean() >= 0.8 and fits[at][stated != 0].sum() >= 0.8 * np.count_nonzero(stated)
            found.stating[position] += stated.any()
            found.fitting[position] += fit
            if proves[at].any() if fit else _is_margin(finite, whole, label, columns):
                found.proving[position] += 1
                found.amount[position] += (
                    np.inf if (stated > np.floor(stated)).any() else np.abs(stated).sum()
                )
    return found


def _stretches(values: Floats, edges: Indices) -> Floats:
    """For each inner edge: the sum since the previous edge, up to the next, from the top, and of all."""
    running = np.cumsum(values)[edges]
    running[0] = 0
    between = np.diff(running)
    return np.array([between[:-1], between[1:], running[1:-1], np.full(len(edges) - 2, running[-1])])


def _is_margin(values: Floats, whole: float, label: Label, columns: Sequence[Column]) -> bool:
    """As when a table lists men, women and the total for every place, in any order."""
    stated = values[label.rows].sum(keepdims=True)
    if not (1 < len(label.rows) <= len(values) / 3 and stated[0] > 0 and same(stated, whole - stated)[0]):
        return False
    for column in columns:
        keys, groups = np.unique(column.values[: len(values)], return_inverse=True)
        totals = np.bincount(groups[label.rows], values[label.rows], len(keys)).astype(float)
        if np.count_nonzero(totals) > 1 and same(totals, np.bincount(groups, values) - totals).all():
            return True
    return False


def find_totals(
    columns: Sequence[Column], row_numbers: Indices, options: ReadOptions, progress: Progress
) -> tuple[Mask, list[str]]:
    """The rows to leave out, and notes. A label alone is not enough, as “Total” can be a real level."""
    totals = np.zeros(len(row_numbers), bool)
    if options.keep_totals:
        return totals, []
    totals |= _statistics_at_foot(columns, row_numbers, options)
    labels = [label for at, column in enumerate(columns) for label in _labels(at, column, progress)]
    labelled = totals.copy()
    for label in labels:
        labelled[label.rows] = True
    last_observation = len(labelled) - 1 - int(labelled[::-1].argmin())
    notes = []
    adding_up = _adding_up(labels, labelled, columns, progress) if labels else {}
    for label in labels:
        at_foot = len(label.rows) == 1 and label.rows[0] > last_observation and not labelled.all()
        is_doubtful = label in adding_up and (at_foot or _MENTIONS_TOTAL(label.text))
        if (
            totals[label.rows].all()
            or adding_up.get(label)
            or (is_doubtful and _asked(label.text, row_numbers[label.rows[0]], options))
            or _is_total_by_name(label, at_foot, columns, row_numbers, options)
        ):
            totals[label.rows] = True
        elif _SAYS_TOTAL(label.text):
            notes.append(
                f"Rows where {quoted(columns[label.column].name)} is {quoted(label.text)} are kept as "
                "observations, because they are not the sums of other rows."
            )
    totals |= _unlabelled_subtotals(columns, totals, progress)
    if not totals.any() and _ends_with_bare_total(columns, row_numbers, options):
        totals[-1] = True
    if totals.any():
        notes.append(f"Left out as totals, not observations: {rows_phrase(row_numbers[totals])}.")
    return totals, notes


def _is_label(text: str) -> bool:
    return bool(_HINT.search(text.lower()) and (_MENTIONS_TOTAL(text) or _MAY_BE_TOTAL(text)))


def _labels(position: int, column: Column, progress: Progress) -> list[Label]:
    rows = defaultdict(list)
    for row, text in column.bad_cells.items():
        rows[text].append(row)
    codes = [
        code
        for batch in batches(range(len(column.levels)), progress)
        if _HINT.search(" ".join(column.levels[batch[0] : batch[-1] + 1]).lower())
        for code in batch
        if _is_label(column.levels[code])
    ]
    labels = [Label(text, position, np.array(found)) for text, found in rows.items() if _is_label(text)]
    if codes:
        marked = np.flatnonzero(np.isin(column.values, codes))
        progress.check()
        marked = marked[np.argsort(column.values[marked], kind="stable")]
        groups = np.split(marked, np.searchsorted(column.values[marked], codes[1:]))
        labels += [Label(column.levels[code], position, own) for code, own in zip(codes, groups, strict=True)]
    return labels


def _adding_up(
    labels: list[Label], labelled: Mask, columns: Sequence[Column], progress: Progress
) -> dict[Label, bool]:
    """Labels whose rows hold sums of others, each with whether that is more than chance would do."""
    found = evidence_of_sums(labels, labelled, columns, progress)
    # Among hundreds of columns one adds up by chance, while years and rates never add up.
    named = np.array([bool(_SAYS_TOTAL(label.text)) for label in labels])
    proven = (found.proving > 0) & (named | (4 * found.proving >= found.stating))
    together = found.amount[proven].sum()
    adding_up = {}
    for at, label in enumerate(labels):
        if _MENTIONS_TOTAL(label.text) and (proven[at] or (found.fitting[at] and together)):
            adding_up[label] = bool(together >= _TELLING_SUM or len(label.rows) == len(labels) == 1)
        elif proven[at]:
            # A lone subtotal in the middle of a table is implausible.
            is_alone = len(label.rows) == len(labels) == 1 and not (
                labelled[0] or labelled[label.rows[0] :].all()
            )
            adding_up[label] = bool(found.amount[at] >= _TELLING_SUM) and not is_alone
    return adding_up


def _unlabelled_subtotals(columns: Sequence[Column], totals: Mask, progress: Progress) -> Mask:
    """Rows that leave a category blank, and each hold the sum of their group."""
    found = np.zeros_like(totals)
    for position, column in enumerate(columns):
        if column.kind is not Kind.CATEGORY:
            continue
        blank = np.isnan(column.values) & ~totals
        rows = np.flatnonzero(blank)
        if len(rows) < 2 or 3 * len(rows) > len(blank) or (np.diff(rows) == 1).any():
            continue
        # The first few settle it for ordinary missing values, without a pass over a long table.
        for tried in (rows[:_TRIAL_ROWS], rows):
            end = tried[-1] + 1
            label, labelled = Label("", position, tried), (blank | totals)[:end]
            if not (adding_up := _adding_up([label], labelled, columns, progress)):
                break
        else:
            found |= blank & adding_up[label]
    return found


def _statistics_at_foot(columns: Sequence[Column], row_numbers: Indices, options: ReadOptions) -> Mask:
    """Last rows labelled Mean, SD, Max and the like. Alone, SD may be a state and Max a name."""
    n_rows = len(row_numbers)
    found = np.zeros(n_rows, bool)
    for position, column in enumerate(columns):
        texts: list[str] = []
        for row in range(n_rows - 1, 0, -1):
            text = column.text(row)
            if not _SAYS_STATISTIC(text) or np.count_nonzero(column.values == column.values[row]) > 1:
                break
            texts.append(text)
        if not texts:
            continue
        leads_row = all(np.isnan(earlier.values[-1]) for earlier in columns[:position])
        is_average, is_total = any(map(_SAYS_AVERAGE, texts)), any(map(_SAYS_TOTAL, texts))
        if (is_average and leads_row) or (
            len(set(texts)) == len(texts) > 1 and (is_total or column.bad_cells or len(texts) > 2)
        ):
            first = n_rows - len(texts)
            is_evident = any(_is_unlike_those_above(columns, row, first) for row in range(first, n_rows))
            found[first:] |= is_evident or _asked(texts[-1], row_numbers[first], options)
    return found


def _is_unlike_those_above(columns: Sequence[Column], row: int, end: int) -> bool:
    """Whether the row has a gap, a mean or a likely sum, which the rows before `end` do not."""
    for column in columns:
        value, above = column.values[row], column.values[:end]
        present = above[np.isfinite(above)]
        if np.isnan(value):
            if row in column.bad_cells or len(present) > (end - 1 if column.is_numeric else end / 2):
                return True
        elif column.is_numeric and len(present) > 1 and np.ptp(present):
            looms = value > 1.5 * present.max() and value > present.sum() / 2
            is_mean = not float(value).is_integer() and (
                math.isclose(value, present.mean(), rel_tol=1e-3) or not (present > np.floor(present)).any()
            )
            if looms or is_mean:
                return True
    return False


def _is_total_by_name(
    label: Label, at_foot: bool, columns: Sequence[Column], row_numbers: Indices, options: ReadOptions
) -> bool:
    """For a label that does not add up: a total may be out of date, and Total is also a firm."""
    row = int(label.rows[0])
    stands_out = at_foot and _is_unlike_those_above(columns, row, row)
    if not _SAYS_TOTAL(label.text):
        return bool(stands_out and _MENTIONS_TOTAL(label.text)) and _asked(
            label.text, row_numbers[row], options
        )
    if len(label.rows) > 1:
        return options.keep_totals is False
    return stands_out or _asked(label.text, row_numbers[row], options)


def _asked(label: str, row_number: int, options: ReadOptions) -> bool:
    """Whether the user calls a doubtful row a total."""
    if options.keep_totals is not None:
        return not options.keep_totals
    doubt = f"is labelled {quoted(label)}" if label else "holds the sum of the rows above it"
    raise Ambiguous(
        f"Row {row_number} {doubt}. Is it a summary of other rows, or an observation?",
        [
            ("It is a summary: leave it out", replace(options, keep_totals=False)),
            ("It is an observation: keep it", replace(options, keep_totals=True)),
        ],
        "--totals drop or --totals keep",
    )


def _ends_with_bare_total(columns: Sequence[Column], row_numbers: Indices, options: ReadOptions) -> bool:
    """A last row that holds the sums of three or more rows above it, whatever its label."""
    odds, has_others = 1.0, False
    for column in columns:
        last, above = column.values[-1:], column.values[:-1]
        if np.isnan(last[0]):
            continue
        if not column.is_numeric:
            if column.kind is Kind.DATE or (above == last).any():
                return False
            continue
        with np.errstate(invalid="ignore", over="ignore"):
            total = above.sum(where=np.isfinite(above), keepdims=True)
            if not same(last, total)[0]:
                has_others = True
            elif len(terms := np.abs(above[np.abs(above) > 0])) >= 3:
                # A rough measure: a sum is seldom hit by chance if it is large, and far above its terms.
                size = abs(float(total[0]))
                odds *= max(1.0, (size if size.is_integer() else 1_000) * size / float(terms.max()))
    is_unlabelled = any(
        np.isnan(column.values[-1]) for column in columns if column is columns[0] or not column.is_numeric
    )
    if has_others:  # which may be means or rates
        return odds >= _CONVINCING_ODDS and (is_unlabelled or _asked("", row_numbers[-1], options))
    if odds >= (_NOTABLE_ODDS if is_unlabelled else _CONVINCING_ODDS):
        return True
    return (odds >= _DOUBTFUL_ODDS or (is_unlabelled and odds > 1)) and _asked("", row_numbers[-1], options)
