"""The densest of matplotlib's ticks whose labels do not touch, which its locators do not check."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from matplotlib.dates import AutoDateFormatter, AutoDateLocator, num2date
from matplotlib.scale import LogTransform, SymmetricalLogTransform
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.transforms import IdentityTransform, Transform

from engine.arrays import Floats
from engine.plots.chart import Axis, Scale
from engine.plots.drawing.text import LEADING, SMALL, height_of, width_of, wrap
from engine.wording import raised

SYMLOG = {"base": 10, "linthresh": 1, "linscale": 0.5}
_SLANT, UPRIGHT = 40, 90
MOST_NAME_LINES = 6

_LINE = SMALL * LEADING
_LONGEST_SLANTED = 110.0
_DAYS_OF_CALENDAR = (-719_000, 2_932_000)
# By the unit of the ticks, in days.
_DATE_FORMATS = {1 / 86_400: "%H:%M:%S", 1 / 24: "%d %b %H:%M", 1: "%d %b %Y", 30: "%b %Y", 365: "%Y"}


@dataclass(frozen=True)
class Ticks:
    places: Sequence[float] = ()
    """Distances from the left or bottom end of the axis."""
    labels: Sequence[str] = ()
    angle: int = 0

    @property
    def width(self) -> float:
        return max((width_of(label, SMALL) for label in self.labels), default=0.0)

    @property
    def height(self) -> float:
        tallest = max((height_of(label, SMALL) for label in self.labels), default=0.0)
        turn = math.radians(self.angle)
        return tallest * math.cos(turn) + self.width * math.sin(turn)

    def extent(self) -> tuple[float, float]:
        """Where the labels under a horizontal axis begin and end."""
        widths = np.array([width_of(label, SMALL) for label in self.labels])
        before, after = (math.cos(math.radians(self.angle)), 0) if self.angle else (0.5, 0.5)
        places = np.array(self.places)
        return (places - before * widths).min(initial=0), (places + after * widths).max(initial=0)


def transform_of(scale: Scale) -> Transform:
    """To the scale on which equal steps are equally long on the page."""
    if scale == "symlog":
        return SymmetricalLogTransform(**SYMLOG)
    return LogTransform(10) if scale == "log" else IdentityTransform()


def ticks_for(axis: Axis, limits: tuple[float, float], length: float, name_room: float | None) -> Ticks:
    """Ticks for an axis `length` long. `name_room` is the width beside a vertical axis; else None."""

    def placed(values: Sequence[float] | Floats) -> list[float]:
        start, end, *rest = transform_of(axis.scale).transform(np.array([*limits, *values], float))
        return [length * (value - start) / (end - start) for value in rest]

    low, high = sorted(limits)
    if axis.names:
        shown = range(max(0, math.ceil(low)), min(len(axis.names), math.floor(high) + 1))
        labels, step, angle = _names([axis.names[i] for i in shown], length / (high - low), name_room)
        return Ticks(placed(shown[::step]), labels[::step], angle)
    most = int(np.clip(length / (38 if name_room is None else 24), 3, 8))
    ticks = Ticks()
    for values, labels in (_dates if axis.scale == "date" else _numbers)(axis, low, high, most):
        ticks = Ticks(placed(values), labels)
        sizes = np.array([width_of(label, SMALL) + 7 if name_room is None else 13.5 for label in labels])
        if np.all(np.abs(np.diff(ticks.places)) >= (sizes[1:] + sizes[:-1]) / 2):
            break
    return ticks


def _names(names: list[str], spacing: float, name_room: float | None) -> tuple[list[str], int, int]:
    """The names wrapped, the step between those that there is room for, and their angle."""
    if name_room is not None:
        labels = [wrap(name, SMALL, name_room, MOST_NAME_LINES) for name in names]
        return labels, math.ceil(max(Ticks(labels=labels).height, _LINE) / spacing), 0
    widest_word = max((width_of(word, SMALL) for name in names for word in name.split()), default=0.0)
    if widest_word <= spacing - 4:
        labels = [wrap(name, SMALL, spacing - 4, 3) for name in names]
        if not any("…" in label for label in labels):
            return labels, 1, 0
    # Counts and ranges of counts can be read with some left out; other names cannot.
    if not any(character.isalpha() for name in names for character in name):
        return (
            [wrap(name, SMALL, _LONGEST_SLANTED) for name in names],
            math.ceil((widest_word + 6) / spacing),
            0,
        )
    labels = [wrap(name, SMALL, _LONGEST_SLANTED, 2 if spacing > 3.3 * _LINE else 1) for name in names]
    return labels, math.ceil(1.1 * SMALL / spacing), _SLANT if spacing >= 1.35 * _LINE else UPRIGHT


def _dates(axis: Axis, low: float, high: float, most: int) -> Iterator[tuple[Floats, list[str]]]:
    locator = AutoDateLocator(minticks=2, maxticks=10)  # type: ignore[no-untyped-call]
    days = np.asarray(locator.tick_values(*num2date(np.clip([low, high], *_DAYS_OF_CALENDAR))))  # type: ignore[no-untyped-call]
    days = days[(days >= low) & (days <= high)]
    formatter = AutoDateFormatter(locator)  # type: ignore[no-untyped-call]
    formatter.scaled = _DATE_FORMATS
    for step in range(math.ceil(len(days) / (most + 1)) or 1, len(days) + 1):
        yield days[::step], [formatter(day).removeprefix("0") for day in days[::step]]


def _numbers(axis: Axis, low: float, high: float, most: int) -> Iterator[tuple[Floats, list[str]]]:
    """Sets of round values with their labels, ever sparser."""
    nearest, farthest = max(low, -high, 1), max(-low, high)
    if axis.scale == "log" and high > 3 * low:
        candidates = _decades(low, high, most)
    elif axis.scale == "symlog" and farthest > max(8, 3 * nearest):
        # On a short axis, 1 stands too near 0.
        sizes = (each[each > bound] for each in _decades(nearest, farthest, most) for bound in (0, 1))
        candidates = (np.r_[-each[::-1], 0, each] for each in sizes if 1.5 not in each)
    else:
        fewest = 2 if axis.whole else 3
        locators = (
            MaxNLocator(count, steps=[1, 2, 5, 10], integer=axis.whole, min_n_ticks=min(count, fewest))
            for count in range(most, 0, -1)
        )
        candidates = (np.asarray(locator.tick_values(low, high)) for locator in locators)
    for values in candidates:
        values = values[(values >= low) & (values <= high)]
        values = values[values == values.round()] if axis.whole else values
        yield values, [label.replace("-", "−") for label in _labels(values, axis.scale)]


def _decades(low: float, high: float, most: int) -> Iterator[Floats]:
    locators = [LogLocator(subs=subs, numticks=99) for subs in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3))]
    for locator in [*locators, *(LogLocator(numticks=count) for count in range(most + 2, 1, -1))]:
        with np.errstate(over="ignore"):
            values = np.asarray(locator.tick_values(low, high))
        values = values[(values >= low) & (values <= high)]
        if 0 < len(values) <= most + 2:
            yield values


def _labels(values: Floats, scale: Scale) -> list[str]:
    """Each number in full. ScalarFormatter would move a factor or an offset to the corner of the axis."""
    sizes = np.abs(values[values != 0])
    if scale == "linear":  # rounding can leave a zero at 1e-17
        values = np.where(np.abs(values) < 1e-9 * sizes.max(initial=0), 0.0, values)
    if len(sizes) and (sizes.max() >= 1e7 or sizes.max() < 1e-3 or (scale == "log" and sizes.min() < 1e-4)):
        return [_scientific(value) for value in values]
    plain = [f"{Decimal(f'{value:.14g}'):,f}" for value in values]
    decimals = max((len(label.partition(".")[2]) for label in plain), default=0)
    return [f"{value:,.{decimals}f}" for value in values] if scale == "linear" else plain


def _scientific(value: float) -> str:
    if value in (0, 1):
        return f"{value:.0f}"
    mantissa, exponent = f"{value:.13e}".split("e")
    digits = mantissa.rstrip("0").rstrip(".")
    power = "10" + raised(int(exponent))
    return digits[:-1] + power if digits in ("1", "-1") else f"{digits}×{power}"
