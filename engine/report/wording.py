"""Pieces of sentences that every report uses."""

import math
from collections.abc import Iterable

from engine.report.document import Format
from engine.report.formatting import format_number


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def sentences(*pieces: str) -> str:
    """A paragraph from the pieces that are not empty."""
    return " ".join(filter(None, pieces))


def rounded(value: float, digits: int = 3) -> str:
    """A number for prose: so many significant digits, but never fewer than its whole part has."""
    if not 1e-4 <= abs(value) < 1e13:
        return format_number(value) if value else "0"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}".replace("-", "−")


def told_apart(ratios: Iterable[float], log_se: float) -> list[str]:
    """A ratio and its limits, with enough digits to tell them from one another."""
    digits = min(8, max(3, 2 - math.floor(math.log10(2 * log_se))))
    return [rounded(ratio, digits - (ratio < 1)) for ratio in ratios]


def with_limits(ratios: Iterable[float], log_se: float) -> str:
    """Of a ratio and its limits: "1.20 (95% CI 1.05 to 1.37)"."""
    return "{} (95% CI {} to {})".format(*told_apart(ratios, log_se))


def percent(share: float) -> str:
    """Whole percentages, with a decimal only near the ends."""
    if 0 < share < 0.0005:
        return f"{rounded(round(100 * share, 4), 1)}%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    is_whole = 0.095 <= share < 0.99 or 1 <= share < 1e13 or share == 0
    return f"{share:,.0%}" if is_whole else format_number(share, Format.PERCENT)


def percent_change(ratio: float, above: str = "higher", below: str = "lower") -> str:
    return f"{percent(abs(ratio - 1))} {above if ratio > 1 else below}"


def times(ratio: float) -> str:
    """A ratio of variances, which is only rounding error where a model is exact."""
    return f"{rounded(ratio, 3 - (ratio < 1))} times" if ratio >= 0.001 else "under 0.001 times"


def frequency(expected: float) -> str:
    """How many a model expects."""
    if expected < 0.05:
        return "next to none"
    return f"{expected:,.0f}" if expected >= 9.5 else f"{expected:.1f}"


def fixed(value: float) -> str:
    return format_number(value, Format.FIXED)


def higher_or_lower(difference: float) -> str:
    return f"{abs(difference):,.1f} {'higher' if difference > 0 else 'lower'}"
