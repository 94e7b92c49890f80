"""Numbers as a journal prints them, the same in the window, in sentences and in every export."""

import math
from collections.abc import Callable
from numbers import Integral

from engine.report.document import Cell, Format, Interval, Offer, WithError
from engine.wording import raised

DASH = "–"
MINUS = "−"
_SMALLEST_P = 0.001
# Beyond this, a double has no decimals left to show and the digits are too many to read.
_HUGE = 1e13
_NOISE = 1e-6


def format_cell(cell: Cell, format: Format) -> str:
    """The text of a table cell. An offer is a button, so in print it is a dash."""
    match cell:
        case str():
            return cell
        case Offer():
            return DASH
        case Interval(low, high):
            if _missing(low) and _missing(high):
                return DASH
            return f"{format_number(low, format)} to {format_number(high, format)}"
        case WithError(estimate, se):
            if _missing(estimate):
                return DASH
            return f"{format_number(denoised(estimate, se), format)} ({format_number(se, format)})"
    return format_number(cell, format)


def format_number(value: float | None, format: Format = Format.NUMBER) -> str:
    """A number with a true minus sign and thousands marks. A percentage is given as a fraction."""
    if value is None or math.isnan(value):
        return DASH
    size = abs(value)
    if math.isinf(size):
        text = "∞"
    elif size >= _HUGE:
        text = _scientific(100 * size) + "%" if format is Format.PERCENT else _scientific(size)
    elif format is Format.PERCENT and value < 0:
        text = f"{size:,.1%}" if size >= 0.0005 else f"{_number(100 * size)}%"
    else:
        text = _WRITERS[format](size)
    rounds_to_zero = not text.strip("0.%")
    return text if value >= 0 or rounds_to_zero else MINUS + text


def denoised(value: float | None, scale: float | None = 1.0) -> float | None:
    """Zero for what is only rounding error beside the scale, such as the value's standard error."""
    return 0.0 if value and abs(value) < _NOISE * (scale or _NOISE) else value


def format_p(p: float | None) -> str:
    """A p-value for a sentence: "p = 0.026" or "p < 0.001"."""
    if p is None or math.isnan(p):
        return "p not available"
    text = format_number(p, Format.P)
    return f"p = {text}" if text[0].isdigit() else f"p {text}"


def _missing(value: float | None) -> bool:
    return value is None or math.isnan(value)


def _scientific(size: float) -> str:
    mantissa, exponent = f"{size:.2e}".split("e")
    return f"{mantissa} × 10{raised(int(exponent))}"


def _number(size: float) -> str:
    if isinstance(size, Integral) or size >= 1e5:
        return f"{size:,.0f}"
    if size >= 1000:
        return f"{size:,.1f}"
    if size >= 0.01 or size == 0:
        return f"{size:,.3f}"
    return f"{size:#.2g}" if size >= 1e-4 else _scientific(size)


def _ratio(size: float) -> str:
    if size < 10 or isinstance(size, Integral):
        return _number(size)
    return f"{size:,.{max(0, 3 - math.floor(math.log10(size)))}f}"


def _p(p: float) -> str:
    if p >= 0.9995:
        return "> 0.999"
    return f"< {_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.3f}"


def _percent(share: float) -> str:
    # A share that is nearly 0% or 100% must not be shown as exactly that.
    if 0 < share < 0.0005:
        return "< 0.1%"
    if 0.9995 <= share < 1:
        return "> 99.9%"
    return f"{share:,.1%}"


_WRITERS: dict[Format, Callable[[float], str]] = {
    Format.TEXT: lambda size: str(size) if isinstance(size, Integral) else _number(size),
    Format.INTEGER: "{:,.0f}".format,
    Format.FIXED: "{:,.2f}".format,
    Format.NUMBER: _number,
    Format.RATIO: _ratio,
    Format.P: _p,
    Format.PERCENT: _percent,
}
