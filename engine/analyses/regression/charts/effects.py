"""Effects: ratios with their intervals, and the mean along each predictor, for one model or several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Indices
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.diagnostics.observations import choose, every_row
from engine.inference.effects.averaging import Population
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.marginal import Curve, by_strength, mean_curve
from engine.inference.effects.means import adjusted_means, commonest_levels, effect_levels, model_columns
from engine.inference.effects.ratios import Ratio
from engine.labels import titled
from engine.plots.chart import (
    MOST_NAMES_DOWN,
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
_MOST_LEVELS, _MOST_FITTED_LEVELS = 30, 20
"""Down one panel of several, and across the page with a mark for each model."""
_FEW_FITTED_LEVELS = 8
_MOST_EFFECT_PANELS, _MOST_FITTED_PANELS = 8, 2
_MOST_NAMES_ACROSS = 5
_FEW_VALUES = 20
_GRID = 41
_LONG_TAIL = 12
# A band that runs past this multiple of the largest count or mean would flatten all else.
HEADROOM = 4


@dataclass(frozen=True, eq=False)
class Sweep:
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
    fit: Fit, population: Population, title: str, factor: float, progress: Progress, only: Sequence[str] = ()
) -> Drawn:
    """These predictors or else the strongest, in the order of the formula. `factor` multiplies the means."""
    panels: dict[str, Panel] = {}
    is_alone = len(only or model_columns(fit)) == 1
    for column in only or by_strength(fit)[: 2 * _MOST_EFFECT_PANELS]:
        sweep = sweep_of(
            fit, column, central(population, column), MOST_NAMES_DOWN if is_alone else _MOST_LEVELS
        )
        if sweep and len(panels) < _MOST_EFFECT_PANELS:
            curve = _curve(fit, population, sweep, progress).times(factor)
            if np.isfinite(curve.mean).sum() > 1:
                panels[column] = _effect_panel(fit, sweep, curve, Axis(title), factor * lowest_mean(fit))
    columns = tuple(column for column in model_columns(fit) if column in panels)
    chosen = tuple(panels[column] for column in columns)
    return Drawn(Chart(chosen, columns=3 if len(chosen) in (3, 5, 6) else 2), columns)


def _effect_panel(fit: Fit, sweep: Sweep, curve: Curve, mean_axis: Axis, floor: float) -> Panel:
    layers = _layers(fit, sweep, curve, HEADROOM * np.nanmax(curve.mean))
    # An empty line at the floor starts the axis there, which is the honest scale.
    nowhere, reach = np.full(1, np.nan), np.array([floor])
    if len(sweep.axis.names) > _MOST_NAMES_ACROSS and isinstance(dots := layers[0], Intervals):
        return Panel((Line(reach, nowhere), replace(dots, horizontal=True)), mean_axis, sweep.axis)
    return Panel((Line(nowhere, reach), *layers), sweep.axis, mean_axis)


def fitted_chart(
    fits: Sequence[Fit], population: Population, title: str, factor: float, seed: int, progress: Progress
) -> Drawn:
    """Along the first model's strongest numbers, then its categories, or failing both for all rows as one."""
    focus, rng = fits[0], np.random.default_rng(seed)
    seen = choose(every_row(focus), MOST_POINTS, rng)
    y, outcome = seen.y, focus.sample.formula.outcome
    if (exposure := relative_exposure(focus)) is not None:  # or the points would show little else
        y = y / exposure[seen.rows]
    is_long = y.max() > _LONG_TAIL * max(float(np.quantile(y, 0.75)), 2)
    y_axis = (
        scaled_axis(title, "symlog")
        if is_long
        else Axis(title, whole=factor == 1 and focus.sample.y.max() > 1)
    )
    y = factor * y
    jitter = rng.uniform(-0.3, 0.3, len(seen))
    observed = f"Observed, top-coded at {focus.sample.top:,}" if focus.sample.is_top_coded else "Observed"

    def panel(sweep: Sweep, curves: Sequence[Curve], x: Floats) -> Panel:
        shown = ~np.isnan(x)
        if sweep.axis.names:
            x = x + jitter
        elif sweep.axis.whole and np.ptp(x) <= _FEW_VALUES:
            x = x + 0.5 * jitter
        layers: list[Layer] = [Points(x[shown], y[shown], seen.positions[shown], label=observed)]
        ceiling = max(y.max(), factor) * (HEADROOM if is_long else 1.25)
        for place, (fit, curve) in enumerate(zip(fits, curves, strict=True)):
            shift = 0.6 * ((place + 0.5) / len(fits) - 0.5)
            layers += _layers(fit, sweep, curve.times(factor), ceiling, shift, fit.model.short_label)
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
        if len(panels) == _MOST_FITTED_PANELS or not (
            sweep := sweep_of(focus, column, x, _MOST_FITTED_LEVELS)
        ):
            continue
        if np.isfinite((first := _curve(focus, population, sweep, progress)).mean).sum() > 1:
            others = [mean_curve(fit, population, column, sweep.values, progress) for fit in fits[1:]]
            if sweep.levels is not None:
                x = np.where(np.isin(x, sweep.values), np.searchsorted(sweep.values, x), np.nan)
            panels[column] = panel(sweep, [first, *others], x)
    if panels:
        is_crowded = any(len(own.x.names) > _FEW_FITTED_LEVELS for own in panels.values())
        return Drawn(Chart(tuple(panels.values()), 1 if is_crowded else 2, share_y=True), tuple(panels))
    whole = Sweep(outcome, np.zeros(1), Axis(names=("All rows",)))  # no term holds the outcome
    curves = [mean_curve(fit, population, outcome, whole.values, progress) for fit in fits]
    return Drawn(Chart((panel(whole, curves, np.zeros(len(seen))),)), ())


def relative_exposure(fit: Fit) -> Floats | None:
    """Each row's exposure or total over the mean one; None unless it varies on its own."""
    if (totals := fit.sample.totals) is not None:
        return totals / fit.sample.average(totals)
    offset, columns = fit.designs.offset(fit.sample.frame), model_columns(fit)
    is_predictor = any(factor.column in columns for factor in fit.designs.offsets)
    if offset is None or is_predictor or not np.ptp(offset):
        return None
    exposure = np.exp(offset)
    return np.asarray(exposure / np.average(exposure, weights=fit.sample.weights))


def central(population: Population, column: str) -> Floats:
    """The values without the 1% at either end, whose wide bands would hide the rest."""
    values = population.frame.columns[column]
    low, high = np.quantile(values, [0.01, 0.99], method="inverted_cdf", weights=population.shares)
    return values[(low <= values) & (values <= high)] if low < high else values


def sweep_of(fit: Fit, column: str, seen: Floats, most_levels: int) -> Sweep | None:
    title = titled(column)
    if levels := effect_levels(fit).get(column):
        shown = commonest_levels(fit, levels, most_levels)
        label = title if len(shown) == len(levels.values) else f"{title} ({len(shown)} common levels)"
        axis = Axis(label, names=tuple(levels.labels[level] for level in shown))
        return Sweep(column, levels.values[shown], axis, shown)
    low, middle, high = np.quantile(seen, [0, 0.5, 1])
    if low == high:
        return None
    kind = fit.sample.dataset.column(column).kind
    scale: Scale = "date" if kind is Kind.DATE else "linear"
    if scale == "linear" and low > 0 and high > 30 * low and middle < low + (high - low) / 8:
        return Sweep(column, np.geomspace(low, high, _GRID), scaled_axis(title, "log"))
    sweep = Sweep(column, np.linspace(low, high, _GRID), Axis(title, scale))
    return replace(sweep, axis=Axis(title, whole=True)) if kind is Kind.COUNT else sweep


def _curve(fit: Fit, population: Population, sweep: Sweep, progress: Progress) -> Curve:
    if sweep.levels is None:
        return mean_curve(fit, population, sweep.column, sweep.values, progress)
    means = adjusted_means(fit, progress)[sweep.column].means  # the very numbers of the table
    return Curve(means.values, *means.interval_above(lowest_mean(fit))).take(sweep.levels)


def _layers(
    fit: Fit, sweep: Sweep, curve: Curve, ceiling: float, shift: float = 0.0, label: str = ""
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
