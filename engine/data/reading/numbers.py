"""Text to numbers, under each decimal mark and whatever the computer's locale."""

import math
import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from engine.arrays import Floats
from engine.data.reading.options import DecimalMark

NOT_A_NUMBER = (math.nan, math.nan)
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₦฿]|USD|EUR|GBP|CHF|kr\.?|zł|Kč)"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}?) ?(?P<inner_sign>-?)"
    rf"(?P<digits>[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?(?P<after>%|{_CURRENCY}?)"
)
_ANY_UNIT = re.compile(r"[^-+\d.,' ]").search
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY} ?-|- ?{_CURRENCY}").fullmatch
_TYPOGRAPHY = str.maketrans("−–‐‑－’．，％＋", "-----'.,%+")
_INFINITE = {sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}


def _digits_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '])\d{{3}}(?:(?P=mark)\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    whole = rf"(?:\d+|{grouped}{indian})"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_WITH_POINT = _digits_pattern(".", ",").fullmatch
_WITH_COMMA = _digits_pattern(",", ".").fullmatch
_BARE_WITH_POINT, _BARE_WITH_COMMA = str.maketrans("", "", " ',"), str.maketrans(",", ".", " '.")
_PLAIN = {
    mark: re.compile(rf"[-+]?(?:\d+{fraction})(?:[eE][-+]?\d+)?", re.ASCII).fullmatch
    for mark, fraction in ((".", r"\.?\d*|\.\d+"), (",", r",?\d*|,\d+"), (None, ""))
}
_PADDED = re.compile(r"0\d+(?:\.\d+)?|\d{16,}").fullmatch
_LABEL = re.compile(r"\(\d+\)|\d+-|\d+[eE]\d+").fullmatch
_DIGITS = re.compile(r"\d+(?:\.\d+)?", re.ASCII).fullmatch


def read_number(text: str) -> tuple[float, float]:
    """The value if the decimal mark is a point, and if it is a comma. NaN where the text cannot be that."""
    point, comma = _WITH_POINT(text), _WITH_COMMA(text)
    if not (point or comma):
        return _read_dressed(text)
    return (
        float(text.translate(_BARE_WITH_POINT)) if point else math.nan,
        float(text.translate(_BARE_WITH_COMMA)) if comma else math.nan,
    )


def read_numbers(texts: Sequence[str]) -> Floats:
    """A row for each text, as `read_number` gives it."""
    texts = list(texts)
    if all(map(str.isdecimal, texts)):  # as identifiers with leading zeros are
        return np.repeat(np.fromiter(map(float, texts), np.float64), 2).reshape(-1, 2)
    readings = np.full((len(texts), 2), np.nan)
    for mark, (allows, bare) in enumerate(((_WITH_POINT, _BARE_WITH_POINT), (_WITH_COMMA, _BARE_WITH_COMMA))):
        allowed = list(map(bool, map(allows, texts)))
        digits = "\n".join(compress(texts, allowed)).translate(bare).split()
        readings[allowed, mark] = list(map(float, digits))
    for at in np.flatnonzero(np.isnan(readings).all(axis=1)).tolist():
        readings[at] = _read_dressed(texts[at])
    return readings


def units_of(texts: Sequence[str]) -> list[str]:
    """The currency or per cent sign of each number that has one."""
    if not _ANY_UNIT(" ".join(texts)):
        return [""] * len(texts)
    return [match["before"] + match["after"] if match else "" for match in map(_undress, texts)]


def is_plain(text: str, decimal: DecimalMark | None) -> bool:
    """Whether a parser that knows only this decimal mark reads the text rightly."""
    return bool(_PLAIN[decimal](text))


def code_like(texts: Sequence[str], recur: bool = True) -> list[str]:
    """Those that lose something as numbers: 01, sixteen digits, (1) or 1E5 among their like, 2.1 beside 2.10.

    The last is also how people type measurements, so it counts only where the values `recur`.
    """
    if all(map(_LABEL, texts)):
        return list(texts)
    spellings: dict[float, list[str]] = {}
    for text in filter(_DIGITS, texts if recur else ()):
        spellings.setdefault(float(text), []).append(text)
    twins = [text for group in spellings.values() if len(group) > 1 for text in group]
    return twins or list(filter(_PADDED, texts))


def _undress(text: str) -> re.Match[str] | None:
    text = text if text.isascii() else text.translate(_TYPOGRAPHY)
    if text.endswith("-"):  # as business systems export a negative
        text = f"-{text[:-1]}"
    if text.endswith(")") and text.count("(") == 1:  # an accountant's negative
        before, inside = text[:-1].split("(")
        text = f"-{before}{inside}" if not before or re.fullmatch(f"{_CURRENCY} ?", before) else text
    return _DRESSED.fullmatch(text.removeprefix("'"))


def _read_dressed(text: str) -> tuple[float, float]:
    match = _undress(text)
    if not match:
        if _ACCOUNTING_ZERO(text):
            return 0.0, 0.0
        infinity = _INFINITE.get(text.replace("−", "-").lower(), math.nan)
        return infinity, infinity
    digits = match["sign"] + match["inner_sign"] + match["digits"]
    if not (_WITH_POINT(digits) or _WITH_COMMA(digits)):
        return NOT_A_NUMBER
    point, comma = read_number(digits)
    if match["before"] in ("$", "£") and "," in digits and not math.isnan(point):
        comma = math.nan  # $1,200 is never a dollar and twenty cents
    return (point / 100, comma / 100) if match["after"] == "%" else (point, comma)
