"""Effects: ratios with their intervals, and the mean along each predictor, for one model or several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.diagnostics.observations import choose, every_row
from engine.inference.effects.averaging import Population
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.marginal import Curve, by_strength, mean_curve, moderator, within_level
from engine.inference.effects.means import adjusted_means, commonest_levels, effect_levels, model_columns
from engine.inference.effects.ratios import Ratio
from engine.plots.chart import (
    Axis,
    Band,
    Chart,
    Intervals,
    Layer,
    Line,
    Panel,
    Points,
    Rule,
    Scale,
    scaled_axis,
)
from engine.progress import Progress

MOST_POINTS = 1_500
_MOST_LEVELS = 12
_MOST_EFFECT_PANELS, _MOST_FITTED_PANELS, _MOST_SPLIT_LEVELS = 8, 2, 4
_MOST_NAMES_ACROSS = 5
_FEW_VALUES = 20
_GRID = 41
_LONG_TAIL = 12
# A band that runs past this multiple of the largest count or mean would flatten all else.
_HEADROOM = 4


@dataclass(frozen=True, eq=False)
class _Sweep:
    """The values of a column at which means are drawn, and where they go on the axis."""

    column: str
    values: Floats
    axis: Axis
    levels: Indices | None = None

    @property
    def x(self) -> Floats:
        return np.arange(len(self.values), dtype=float) if self.axis.names else self.values


@dataclass(frozen=True)
class Drawn:
    chart: Chart
    columns: tuple[str, ...]


def effect_chart(
    fit: Fit, population: Population, outcome: str, progress: Progress, only: Sequence[str] = ()
) -> Drawn:
    """These predictors or else the strongest, in the order of the formula."""
    panels: dict[str, list[Panel]] = {}
    for column in only or by_strength(fit)[: 2 * _MOST_EFFECT_PANELS]:
        if sum(map(len, panels.values())) < _MOST_EFFECT_PANELS and (
            own := list(_effect_panels(fit, population, column, outcome, progress))
        ):
            panels[column] = own
    columns = tuple(column for column in model_columns(fit) if column in panels)
    chosen = [panel for column in columns for panel in panels[column]]
    return Drawn(
        Chart(tuple(chosen), columns=3 if len(chosen) in (3, 5, 6) or len(chosen) > 8 else 2), columns
    )


def _effect_panels(
    fit: Fit, population: Population, column: str, outcome: str, progress: Progress
) -> Iterator[Panel]:
    if not (sweep := _sweep(fit, column, _central(population, column), _MOST_LEVELS)):
        return
    curves: dict[str, Curve] = {}
    if split := moderator(fit, column, _MOST_SPLIT_LEVELS):
        levels, known = effect_levels(fit)[split], model_columns(fit)
        # Two categories that interact are split once, in the panels of the later one.
        if sweep.levels is None or known.index(split) < known.index(column) or _is_split(fit, split, column):
            for label, value in zip(levels.labels, levels.values, strict=True):
                rows = within_level(fit, population, split, value)
                curves[f"{split} = {label}"] = mean_curve(fit, rows, column, sweep.values, progress)
    curves = curves or {"": _curve(fit, population, sweep, progress)}
    curves = {title: curve for title, curve in curves.items() if np.isfinite(curve.mean).sum() > 1}
    if not curves:
        return
    ceiling = _HEADROOM * max(np.nanmax(curve.mean) for curve in curves.values())
    top = min(ceiling, max(np.nanmax([curve.mean, curve.high]) for curve in curves.values()))
    for title, curve in curves.items():
        # An empty line from zero to the top gives the panels of one predictor the same honest scale.
        nowhere, reach = np.full(2, np.nan), np.array([lowest_mean(fit), top])
        layers, mean_axis = _layers(fit, sweep, curve, ceiling), Axis(f"Mean {outcome}")
        if len(sweep.axis.names) > _MOST_NAMES_ACROSS and isinstance(dots := layers[0], Intervals):
            yield Panel((Line(reach, nowhere), replace(dots, horizontal=True)), mean_axis, sweep.axis, title)
        else:
            yield Panel((Line(nowhere, reach), *layers), sweep.axis, mean_axis, title)


def _is_split(fit: Fit, split: str, column: str) -> bool:
    """Whether the moderator's own panels do not show this interaction."""
    return moderator(fit, split, _MOST_SPLIT_LEVELS) != column


def fitted_chart(
    fits: Sequence[Fit], population: Population, outcome: str, seed: int, progress: Progress
) -> Drawn:
    """Along the first model's strongest numbers, then its categories, or failing both for all rows as one."""
    focus, rng = fits[0], np.random.default_rng(seed)
    seen = choose(every_row(focus), MOST_POINTS, rng)
    y, title = seen.y, outcome
    if (exposure := relative_exposure(focus)) is not None:  # or the points would show little else
        y, title = y / exposure[seen.rows], f"{outcome} at mean exposure"
    is_long = y.max() > _LONG_TAIL * max(float(np.quantile(y, 0.75)), 2)
    y_axis = scaled_axis(title, "symlog") if is_long else Axis(title, whole=True)
    jitter = rng.uniform(-0.3, 0.3, len(seen))

    def panel(sweep: _Sweep, curves: Sequence[Curve], x: Floats) -> Panel:
        shown = ~np.isnan(x)
        if sweep.axis.names:
            x = x + jitter
        elif sweep.axis.whole and np.ptp(x) <= _FEW_VALUES:
            x = x + 0.5 * jitter
        layers: list[Layer] = [Points(x[shown], y[shown], seen.positions[shown], label="Observed")]
        ceiling = max(y.max(), 1) * (_HEADROOM if is_long else 1.25)
        for place, (fit, curve) in enumerate(zip(fits, curves, strict=True)):
            shift = 0.6 * ((place + 0.5) / len(fits) - 0.5)
            layers += _layers(fit, sweep, curve, ceiling, shift, fit.model.short_label)
        if not sweep.axis.names:  # where curves coincide, the first model's stays in view
            layers.append(replace(layers[2], label=""))
        return Panel(tuple(layers), sweep.axis, y_axis)

    panels: dict[str, Panel] = {}
    sizes = {name: len(levels.values) for name, levels in effect_levels(focus).items()}
    ranked = sorted(
        by_strength(focus), key=lambda name: (name in sizes, sizes.get(name, 0) > _MOST_NAMES_ACROSS)
    )
    for column in ranked[: 2 * _MOST_EFFECT_PANELS]:
        x = seen.along(column)
        if len(panels) == _MOST_FITTED_PANELS or not (sweep := _sweep(focus, column, x, _MOST_NAMES_ACROSS)):
            continue
        if np.isfinite((first := _curve(focus, population, sweep, progress)).mean).sum() > 1:
            others = [mean_curve(fit, population, column, sweep.values, progress) for fit in fits[1:]]
            if sweep.levels is not None:
                x = np.where(np.isin(x, sweep.values), np.searchsorted(sweep.values, x), np.nan)
            panels[column] = panel(sweep, [first, *others], x)
    if panels:
        return Drawn(Chart(tuple(panels.values()), share_y=True), tuple(panels))
    whole = _Sweep(outcome, np.zeros(1), Axis(names=("All rows",)))  # no term holds the outcome
    curves = [mean_curve(fit, population, outcome, whole.values, progress) for fit in fits]
    return Drawn(Chart((panel(whole, curves, np.zeros(len(seen))),)), ())


def relative_exposure(fit: Fit) -> Floats | None:
    """Each row's exposure over the mean one; None unless it varies on its own."""
    offset, columns = fit.designs.offset(fit.sample.frame), model_columns(fit)
    is_predictor = any(factor.column in columns for factor in fit.designs.offsets)
    if offset is None or is_predictor or not np.ptp(offset):
        return None
    exposure = np.exp(offset)
    return np.asarray(exposure / np.average(exposure, weights=fit.sample.weights))


def _central(population: Population, column: str) -> Floats:
    """The values without the 1% at either end, whose wide bands would hide the rest."""
    values = population.frame.columns[column]
    low, high = np.quantile(values, [0.01, 0.99], method="inverted_cdf", weights=population.shares)
    return values[(low <= values) & (values <= high)] if low < high else values


def _sweep(fit: Fit, column: str, seen: Floats, most_levels: int) -> _Sweep | None:
    if levels := effect_levels(fit).get(column):
        shown = commonest_levels(fit, levels, most_levels)
        label = column if len(shown) == len(levels.values) else f"{column} ({len(shown)} common levels)"
        axis = Axis(label, names=tuple(levels.labels[level] for level in shown))
        return _Sweep(column, levels.values[shown], axis, shown)
    low, middle, high = np.quantile(seen, [0, 0.5, 1])
    if low == high:
        return None
    kind = fit.sample.dataset.column(column).kind
    scale: Scale = "date" if kind is Kind.DATE else "linear"
    if scale == "linear" and low > 0 and high > 30 * low and middle < low + (high - low) / 8:
        return _Sweep(column, np.geomspace(low, high, _GRID), scaled_axis(column, "log"))
    sweep = _Sweep(column, np.linspace(low, high, _GRID), Axis(column, scale))
    return replace(sweep, axis=Axis(column, whole=True)) if kind is Kind.COUNT else sweep


def _curve(fit: Fit, population: Population, sweep: _Sweep, progress: Progress) -> Curve:
    if sweep.levels is None:
        return mean_curve(fit, population, sweep.column, sweep.values, progress)
    means = adjusted_means(fit, progress)[sweep.column].means  # the very numbers of the table
    return Curve(means.values, *means.interval_above(lowest_mean(fit))).take(sweep.levels)


def _layers(
    fit: Fit, sweep: _Sweep, curve: Curve, ceiling: float, shift: float = 0.0, label: str = ""
) -> list[Layer]:
    low, high = np.minimum(curve.low, ceiling), np.minimum(curve.high, ceiling)
    if sweep.axis.names:
        high = np.where(curve.mean > ceiling, curve.high, high)
        return [Intervals(sweep.x + shift, curve.mean, low, high, series=fit.name, label=label)]
    mean = np.where(curve.mean <= ceiling, curve.mean, np.nan)
    return [
        Band(sweep.x, low, high, series=fit.name, label=label),
        Line(sweep.x, mean, series=fit.name, label=label),
    ]


def forest_panel(ratios: Sequence[Ratio], names: Sequence[str], series: str, label: str, title: str) -> Panel:
    low, high = np.array([ratio.interval for ratio in ratios]).T
    estimates = np.array([ratio.value for ratio in ratios])
    positions = np.arange(len(ratios), dtype=np.float64)
    layers = (Rule(1.0, vertical=True), Intervals(positions, estimates, low, high, True, series=series))
    return Panel(layers, scaled_axis(label, "log"), Axis(names=tuple(names)), title)
