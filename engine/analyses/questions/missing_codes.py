"""Values such as −99 or 999 that stand apart from a column's others, and may mean “no answer”."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

import numpy as np

from engine.analyses.questions.answers import AnySpec, Change, Doubt, as_it_is, is_settled
from engine.arrays import Floats
from engine.data.dataset import Column, Dataset
from engine.data.editing.edits import DeclareMissing
from engine.data.tally import Tally
from engine.question import Answer, Question
from engine.wording import joined, quoted, rows_phrase

_NINES = re.compile(r"-?9{2,}(\.9+)?")
_OTHER_CODES = re.compile(r"-?(9+[678]|7{2,}|8{2,}|6{3,})|-[1-9]|9")
_FEWEST_REPEATS = 3
_NEIGHBOURS = 5
_GAP_IN_SPACINGS, _DIGIT_GAP_IN_SPACINGS = 8, 4
_GAP_IN_RANGES = 0.1
_COMMONEST_NINE = 0.15  # more often than this, a 9 is a level of the design


def about_missing_codes(
    dataset: Dataset, spec: AnySpec, names: Sequence[str], never_negative: Collection[str | None]
) -> Iterator[Doubt]:
    for column in filter(lambda column: column.is_numeric, map(dataset.column, names)):
        values = column.values if dataset.included is None else column.values[dataset.included]
        ends = (ufunc.reduce(values, initial=np.nan) for ufunc in (np.fmin, np.fmax))
        if not any(map(_is_code, ends)):  # which spares nearly every column a sort
            continue
        tally = Tally.of(values)
        codes = [code for code in codes_apart(tally) if not is_settled(spec, column.name, _topic(code))]
        for side in ([code for code in codes if code < 0], [code for code in codes if code > 0]):
            if side:
                can_stay = side[0] > 0 or column.name not in never_negative
                others = np.setdiff1d(tally.values, codes)
                yield _question(dataset, spec, column, side, others, can_stay)


def codes_apart(tally: Tally) -> list[float]:
    """The codes at either end of a column that are too far from its other values to be among them."""
    values, frequencies = tally.values, tally.frequencies
    below = _leading_codes(values, frequencies, -1)
    above = _leading_codes(values[below:][::-1], frequencies[below:][::-1], 1)
    # A code at the top widens the range, which can hide one at the bottom.
    kept = len(values) - above
    below = _leading_codes(values[:kept], frequencies[:kept], -1)
    return [*values[:below].tolist(), *values[kept:].tolist()]


def _leading_codes(values: Floats, frequencies: Floats, sign: int) -> int:
    """How many of the first values, which run inwards from one end, are codes."""
    most = len(list(takewhile(lambda value: _is_code(value) and value * sign > 0, values[:-2])))
    share = np.cumsum(frequencies[:most]) / frequencies.sum()
    apart = (
        count
        for count in range(most, 0, -1)
        if _is_apart(values[count - 1], frequencies[:count], share[count - 1], values[count:])
    )
    return next(apart, 0)


def _is_apart(code: float, repeats: Floats, share: float, others: Floats) -> bool:
    """`code` is the one nearest the `others`, which run away from it."""
    gap, spread = abs(code - others[0]), abs(others[-1] - others[0])
    nearest = others[: _NEIGHBOURS + 1]
    spacing = abs(nearest[-1] - nearest[0]) / (len(nearest) - 1)
    is_beyond_tail = gap >= spacing * (_DIGIT_GAP_IN_SPACINGS if abs(code) < 10 else _GAP_IN_SPACINGS)
    is_repeated, is_nines = repeats.max() >= _FEWEST_REPEATS, bool(_NINES.fullmatch(_text(code)))
    if code < 0 <= others[0] and (
        is_nines or (code <= -9 and is_repeated) or (code == -9 and is_beyond_tail)
    ):
        return True  # the only negative values, however wide the column is
    if abs(code) < 10:  # a plausible value in many a column, so it takes more
        is_scale = spread == len(others) - 1 if code > 0 else others[0] >= 0
        return bool(is_scale and is_repeated and is_beyond_tail and share < _COMMONEST_NINE)
    if is_repeated:
        return bool(is_beyond_tail and gap >= _GAP_IN_RANGES * spread)
    return bool(is_beyond_tail and gap >= (2 if is_nines else 5) * spread / repeats.max())


def _is_code(value: float) -> bool:
    return bool(_NINES.fullmatch(_text(value)) or _OTHER_CODES.fullmatch(_text(value)))


def _text(value: float) -> str:
    return f"{value:.15g}"


def _topic(code: float) -> str:
    return f"value {_text(code)}"


def _question(
    dataset: Dataset, spec: AnySpec, column: Column, codes: Sequence[float], others: Floats, can_stay: bool
) -> Doubt:
    holds = np.isin(column.values, codes)
    positions = np.flatnonzero(holds & dataset.passing)
    texts, name = [_text(code) for code in codes], column.name
    shown = joined([text.replace("-", "−") for text in texts])
    span = f"{others[0]:.6g} to {others[-1]:.6g}".replace("-", "−")
    text = (
        f"Column {quoted(name)} has {shown} in {rows_phrase(dataset.row_numbers[positions])}, while its "
        f"other values run from {span}. {'Are those codes' if codes[1:] else 'Is that a code'} for “missing”?"
    )
    edits = tuple(DeclareMissing(name, code) for code in texts)
    option = "--missing " + shlex.quote(f"{name}={','.join(texts)}")
    answers: list[Answer[Change]] = [Answer(f"Treat {shown} as missing", edits, option)]
    if can_stay:
        for code in codes[:-1]:
            spec = spec.changed(settled=(*spec.settled, (name, _topic(code))))
        label = "They are real values" if codes[1:] else "It is a real value"
        answers.append(as_it_is(label, spec, name, _topic(codes[-1])))
    else:
        text += " This column cannot be negative."
    return Question(text, answers, name, positions[:10_000].tolist())
