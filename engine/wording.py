"""Names, lists and plurals, for every message, note and report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the first window uses this module, and must not wait for NumPy
    from engine.arrays import Indices

SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
LONG_LIST = 8
"""How many edits, rows or levels a note names before it only counts them."""
_MOST_LISTED = 4
_LONGEST_QUOTE = 120


def quoted(text: str) -> str:
    return f"“{text}”" if len(text) <= _LONGEST_QUOTE else f"“{text[: _LONGEST_QUOTE - 1]}…”"


def joined(items: Sequence[str], conjunction: str = "and", most: int | None = None, total: int = 0) -> str:
    """ "a, b and c"; or the first `most`, and how many more there are, of the `total` if that is given."""
    total = max(total, len(items))
    shown = list(items if most is None or total <= most + 1 else items[:most])
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return f" {conjunction} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted_list(texts: Sequence[str], conjunction: str = "and", most: int = _MOST_LISTED) -> str:
    return joined([quoted(text) for text in texts[: most + 1]], conjunction, most, len(texts))


def rows_phrase(numbers: "Indices | Sequence[int]") -> str:
    first = [str(number) for number in numbers[: _MOST_LISTED + 1]]
    return f"{plural('row', len(numbers))} {joined(first, most=_MOST_LISTED, total=len(numbers))}"


def raised(whole: int) -> str:
    return str(whole).translate(str.maketrans("-0123456789", SUPERSCRIPTS))


def plural(noun: str, number: float) -> str:
    return noun if round(number) == 1 else f"{noun}s"


def counted(number: float, noun: str) -> str:
    """ "1 row", "1,200 rows"."""
    return f"{number:,.0f} {plural(noun, number)}"
