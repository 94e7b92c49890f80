"""Fitted distributions against the data, and their ranks over groups."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from engine.analyses.distributions.fitting.base import Fitted
from engine.analyses.distributions.fitting.comparing import CRITERIA, Standing
from engine.arrays import Floats
from engine.data.tally import Tally
from engine.plots.chart import Axis, Bars, Chart, Layer, Line, Panel, Points, Style, scaled_axis
from engine.progress import Progress

_MOST_POINTS, _CURVE_POINTS, _MOST_STEPS, _MOST_BINS = 60, 200, 400, 60
_LONG_TAIL = 15  # the largest value over the median
_TALLEST = 1.7  # a density is cut off at this multiple of the tallest bar, since it may be infinite at 0
STYLES = {
    "exponential": Style("orange", "<"),
    "gamma": Style("blue", ">"),
    "lognormal": Style("green", "p"),
    "weibull": Style("wine", "h"),
    "exp-weibull": Style("vermilion", "d", (5, 1.5)),
    "skellam": Style("indigo", "*"),
}


def _series(name: str) -> str | Style:
    return STYLES.get(name, name)


def _has_long_tail(tally: Tally) -> bool:
    return bool(tally.values[-1] > _LONG_TAIL * tally.inverse_cdf(np.array([0.5]))[0])


def counts_shown(tally: Tally) -> tuple[float, float]:
    """The range of the histogram and cdf. It leaves out a far tail that would squeeze all the rest."""
    low, high = tally.inverse_cdf(np.array([0.005, 0.995]))
    reach = max(high - low, 20) / 2
    return max(tally.values[0], np.floor(low - reach)), min(tally.values[-1], np.ceil(high + reach))


@np.errstate(all="ignore")
def fit_chart(
    name: str, tally: Tally, fits: Sequence[Fitted], grid: float | None, progress: Progress
) -> Chart:
    """The four classic views. Each has a few hundred points, however many rows there are."""
    discrete = fits[0].distribution.discrete
    is_log = not discrete and _has_long_tail(tally)
    x = scaled_axis(name, "log" if is_log else "linear", whole=discrete)
    density = _frequencies(tally, fits, x) if discrete else _density(tally, fits, x, grid)
    piled = fits[::-1]  # the first is drawn last, on top
    return Chart((density, _cdf(tally, piled, x), _pp(tally, piled), _qq(tally, piled, x, progress)))


def _line(fit: Fitted, x: Floats, y: Floats) -> Line:
    is_sparse = len(x) <= _MOST_BINS / 2
    return Line(
        x, y, "marked" if is_sparse else "solid", series=_series(fit.name), label=fit.distribution.title
    )


def _spaced(low: float, high: float, count: int, x: Axis) -> Floats:
    return np.geomspace(low, high, count) if x.scale == "log" else np.linspace(low, high, count)


def _density(tally: Tally, fits: Sequence[Fitted], x: Axis, grid: float | None) -> Panel:
    low, high, is_log = tally.values[0], tally.values[-1], x.scale == "log"
    if low == high:
        low, high = low / 2, 1.5 * high
    bins = min(_MOST_BINS, math.ceil(2 * tally.n ** (1 / 3)))
    edges = _spaced(low, high, bins + 1, x)
    if grid and not is_log:  # each bar must cover the same number of possible values
        width = grid * math.ceil((high - low) / grid / bins)
        edges = low - grid / 2 + width * np.arange(math.ceil((high - low + grid / 2) / width) + 1)
    elif grid:
        edges = grid * (np.unique(np.r_[np.rint(edges / grid), np.rint(high / grid) + 1]) - 0.5)
    heights = np.histogram(tally.values, edges, weights=tally.shares)[0]
    heights = heights / np.diff(np.log10(edges) if is_log else edges)
    layers: list[Layer] = [Bars((edges[1:] + edges[:-1]) / 2, heights, 0.0, np.diff(edges), label="Observed")]
    at = _spaced(edges[0], edges[-1], _CURVE_POINTS, x)
    for fit in fits:
        density = np.exp(fit.curve.log_density(at)) * (at * math.log(10) if is_log else 1)
        layers.append(_line(fit, at, np.where(density > _TALLEST * heights.max(), np.nan, density)))
    return Panel(tuple(layers), x, Axis("Density of log₁₀" if is_log else "Density"), "Density")


def _frequencies(tally: Tally, fits: Sequence[Fitted], x: Axis) -> Panel:
    low, high = counts_shown(tally)
    width = math.ceil((high - low + 1) / _MOST_BINS)
    lasts = np.arange(low - 1, high + width, width, dtype=np.float64)
    centres = lasts[1:] - (width - 1) / 2
    shares = np.histogram(tally.values, lasts + 0.5, weights=tally.shares)[0]
    bars = Bars(centres, shares, thickness=0.85 * width, label="Observed")
    lines = [_line(fit, centres, np.diff(fit.curve.cdf(lasts))) for fit in fits]
    return Panel((bars, *lines), x, Axis("Share of rows"), "Probabilities")


def _cdf(tally: Tally, fits: Sequence[Fitted], x: Axis) -> Panel:
    low, high = counts_shown(tally) if x.whole else (tally.values[0], tally.values[-1])
    steps = tally.values[(tally.values >= low) & (tally.values <= high)]
    if len(steps) > _MOST_STEPS:
        steps = _spaced(low, high, _MOST_STEPS, x)
    reached = np.r_[0, tally.cumulative]
    heights = np.r_[
        reached[tally.values.searchsorted(steps[0])], reached[tally.values.searchsorted(steps, "right")]
    ]
    at = _spaced(low, high, _CURVE_POINTS, x)
    at = np.unique(np.rint(at)) if x.whole else at
    lines = [
        Line(
            at,
            fit.curve.cdf(at),
            "step" if x.whole else "solid",
            series=_series(fit.name),
            label=fit.distribution.title,
        )
        for fit in fits
    ]
    observed = Line(np.r_[steps[0], steps], heights, "step")
    return Panel((*lines, observed), x, Axis("Share at or below"), "Cumulative distribution")


def _pp(tally: Tally, fits: Sequence[Fitted]) -> Panel:
    picked = np.arange(len(tally.values))
    if len(picked) > _MOST_POINTS:
        picked = np.unique(tally.cumulative.searchsorted(np.linspace(0, 1, _MOST_POINTS)))
    # A continuous cdf should cross the middle of each step, and a count's should reach its top.
    observed = tally.cumulative - (0 if fits[0].distribution.discrete else tally.shares / 2)
    points = [
        Points(fit.curve.cdf(tally.values[picked]), observed[picked], series=_series(fit.name))
        for fit in fits
    ]
    return Panel((_diagonal(0, 1), *points), Axis("Fitted probability"), Axis("Observed probability"), "P–P")


def _qq(tally: Tally, fits: Sequence[Fitted], x: Axis, progress: Progress) -> Panel:
    ranks = np.arange(tally.n, dtype=np.float64) if tally.n <= _MOST_POINTS else _tail_heavy_ranks(tally.n)
    probabilities = (ranks + 0.5) / tally.n
    observed, low, high = tally.inverse_cdf(probabilities), tally.values[0], tally.values[-1]
    reach = (high / low) ** 0.5 if x.scale == "log" else (high - low) / 2 + x.whole
    least, most = (low / reach, high * reach) if x.scale == "log" else (low - reach, high + reach)
    layers: list[Layer] = [_diagonal(low, high)]
    for fit in fits:
        progress.check()
        fitted = fit.curve.quantile(probabilities)
        near = (fitted >= least) & (fitted <= most)  # a hopeless fit must not set the scale for the rest
        layers.append(Points(fitted[near], observed[near], series=_series(fit.name)))
    across, up = (Axis(f"{side} quantile", x.scale, whole=x.whole) for side in ("Fitted", "Observed"))
    return Panel(tuple(layers), across, up, "Q–Q")


def _tail_heavy_ranks(n: int) -> Floats:
    """Evenly spaced in the log odds, since it is the tails that a Q–Q plot is read for."""
    reach = math.log(2 * n - 1)
    return np.unique(np.floor(n * expit(np.linspace(-reach, reach, _MOST_POINTS))))


def _diagonal(low: float, high: float) -> Line:
    return Line(np.array([low, high], float), np.array([low, high], float), "dashed")


def ranking_chart(ranking: Sequence[Standing]) -> Chart:
    names = Axis(names=tuple(one.distribution.title for one in ranking))

    def panel(criterion: str) -> Panel:
        bars = tuple(
            Bars(
                np.array([float(place)]),
                np.array([one.mean[criterion]]),
                thickness=0.6,
                horizontal=True,
                series=_series(one.distribution.name),
            )
            for place, one in enumerate(ranking)
        )
        return Panel(bars, Axis("Mean rank", whole=True), names, criterion.upper())

    return Chart(tuple(map(panel, CRITERIA)), columns=3, share_y=True)
