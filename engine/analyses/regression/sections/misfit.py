"""Each check's finding in words. A concern is a misfit that is beyond chance and large enough to matter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from engine.analyses.regression.sections import remedies
from engine.analyses.regression.sections.naming import part_name
from engine.arrays import Floats
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import NOTABLE_FACTOR, Spread
from engine.inference.diagnostics.collinearity import VarianceInflation
from engine.inference.diagnostics.cumulative import Cure
from engine.inference.diagnostics.frequencies import Frequencies
from engine.inference.diagnostics.influence import Influence
from engine.inference.diagnostics.residuals import NormalPlot, Residuals
from engine.inference.diagnostics.simulation import Simulation, Statistic
from engine.inference.diagnostics.trends import Fanning, Trend
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.report.wording import capitalised, frequency, percent, rounded, times
from engine.wording import counted, joined, quoted

# The sizes from which a misfit matters. Residuals are in standard deviations, shifts in standard errors.
_BODY, _BODY_GAP, _TAIL_GAP = 2.5, 0.2, 0.75
_DRIFT = 0.15
_MEAN_ERROR, _GROSS_SHARE = 0.05, 0.1
_FANNING_RATIO = 1.3
_ZEROS_OF_EXPECTED, _ZEROS_OF_ALL = 0.1, 0.02
_OUTLIERS_OF_ALL = 0.003
_NO_SHIFT, _SHIFT, _DOMINANT_SHIFT = 0.005, 1.0, 3.0
_SMALL_SAMPLE, _USUAL_PARAMETERS = 256, 7
_NOTABLE_VIF, _HIGH_VIF = 5, 10


class Fault(IntEnum):
    """In the order in which to mend them: each can give the symptoms of those after it."""

    DOMINANT_ROW = auto()
    GROSS_MEAN = auto()
    SPIKE = auto()
    SPREAD = auto()
    ZEROS = auto()
    VARIANCE = auto()
    MEAN = auto()
    DEPENDENCE = auto()
    TREND = auto()
    SHAPE = auto()
    ROWS = auto()
    OVERLAP = auto()


@dataclass(frozen=True)
class Finding:
    text: str
    fault: Fault | None = None
    concern: str = ""
    """A few words for the summary."""
    remedy: str = ""


def shape(plot: NormalPlot, fit: Fit) -> Finding:
    gaps = np.abs(plot.strays)
    if not gaps.any():
        return Finding("The residuals follow the diagonal as closely as chance allows.")
    matters = gaps >= np.where(np.abs(plot.expected) < _BODY, _BODY_GAP, _TAIL_GAP)
    if not matters.any():
        return Finding(f"The residuals leave the envelope, but stay within {gaps.max():.2f} of the diagonal.")
    spread = f"their standard deviation is {plot.sd:.2f}, not 1"
    if plot.sd > 1.1:
        what, remedy = f"are too spread out: {spread}", remedies.more_spread(fit)
    elif plot.sd < 0.9:
        what, remedy = f"are too close together: {spread}", remedies.less_spread(fit)
    else:
        worst = int(np.argmax(gaps * matters))
        gap, where = plot.strays[worst], plot.expected[worst]
        tail = (
            f"have too {'long' if gap * where > 0 else 'short'} {'an upper' if where > 0 else 'a lower'} tail"
        )
        what = (
            f"{tail if abs(where) > 1 else 'bend away in the middle'}, up to {abs(gap):.1f} off the diagonal"
        )
        remedy = remedies.more_spread(fit) if gap > 0 and where > 1 else remedies.OTHER_SHAPE
    return Finding(f"The residuals {what}.", Fault.SHAPE, "the wrong shape of distribution", remedy)


def outlying_rows(residuals: Residuals) -> Finding:
    outliers, extremes = residuals.outliers, residuals.extremes
    if not len(outliers):
        return Finding("")
    numbers = extremes.fit.sample.dataset.row_numbers[extremes.positions]
    named = joined(
        [
            f"row {numbers[j]} ({extremes.y[j]:,.0f}, where it expects {rounded(extremes.mean[j], 2)})"
            for j in outliers[:2]
        ]
    )
    if len(outliers) > 2:
        many = "dozens of rows or more" if residuals.has_more_outliers else counted(len(outliers), "row")
        named = f"{many}, above all {named}"
    remedy = "Check for a recording error." if len(outliers) <= 2 else ""
    fault = Fault.DOMINANT_ROW if len(outliers) <= 2 and residuals.outliers_dominate else Fault.ROWS
    concern = f"an outlier in row {numbers[outliers[0]]}" if len(outliers) == 1 else "outlying rows"
    return Finding(f"The model cannot account for {named}.", fault, concern, remedy)


def drifts(trend: Trend, among: int = 1) -> bool:
    return trend.p * among < MISFIT_LEVEL and trend.size >= _DRIFT


def drift(trends: Sequence[Trend], fit: Fit) -> Finding:
    """Against the fitted mean alone, or against all the predictors."""
    found = sorted((trend for trend in trends if drifts(trend, len(trends))), key=lambda trend: trend.p)
    subject, along = (
        ("They", "the fitted mean") if trends[0].column is None else ("The residuals", "any predictor")
    )
    if not found:
        if slight := [trend.size for trend in trends if trend.p * len(trends) < MISFIT_LEVEL]:
            return Finding(
                f"{subject} drift by no more than {max(slight):.2f} along {along}, which is slight."
            )
        return Finding(f"{subject} show no clear trend along {along}.")
    worst, names = found[0], joined([_name(trend.column) for trend in found], most=3)
    value = ("about " if worst.is_smooth else "") + _value(fit, worst.column, worst.at[worst.peak], worst.at)
    return Finding(
        f"{subject} drift along {names}, averaging {rounded(worst.mean[worst.peak], 2)} where "
        f"{_name(worst.column) if len(found) > 1 else 'it'} is {value}.",
        Fault.TREND,
        f"a trend along {_name(worst.column)}",
        remedies.reshape(fit, worst.column, len(worst.at) > 2 and worst.column not in fit.designs.levels),
    )


def variance(fan: Fanning | None, simulation: Simulation, fit: Fit) -> Finding:
    if fan and fan.p < MISFIT_LEVEL:
        sizes = f"{times(fan.low)} the model’s at low means and {times(fan.high)} at high ones"
        if max(fan.low, fan.high) < _FANNING_RATIO * min(fan.low, fan.high):
            return Finding(f"The variance is {sizes}.")
        rises = fan.high > fan.low
        return Finding(
            f"The variance rises {'faster' if rises else 'more slowly'} than the model says: it is {sizes}.",
            Fault.VARIANCE,
            f"a variance that rises {'faster' if rises else 'more slowly'} than it assumes",
            remedies.variance_form(fit, rises),
        )
    if dispersion(simulation.dispersion, fit).fault:
        return Finding(
            f"Over all the means, the variance is {times(simulation.dispersion.ratio)} the model’s."
        )
    return Finding("There is no clear sign that the variance departs from the model’s as the mean rises.")


def cumulative(curves: Sequence[Cure], among: int, fit: Fit) -> Finding:
    def error(curve: Cure) -> float:
        return abs(curve.stretch.observed / max(curve.stretch.expected, 1e-9) - 1)

    # The smallest p that the simulated curves can give must still count.
    beyond = [curve for curve in curves if curve.p < max(MISFIT_LEVEL / among, 5e-4)]
    if not beyond:
        return Finding("No curve strays further than chance allows: nothing shows a mean of the wrong form.")
    found = [curve for curve in beyond if error(curve) >= _MEAN_ERROR]
    if not found:
        size = percent(max(map(error, beyond)))
        return Finding(f"A curve leaves its band, but the fitted means are only {size} off on that stretch.")
    worst = max(found, key=lambda curve: (curve.column is not None, np.abs(curve.total / curve.limit).max()))
    stretch, name = worst.stretch, _name(worst.column)
    ends = dict.fromkeys(_value(fit, worst.column, end, worst.x) for end in (stretch.start, stretch.stop))
    return Finding(
        f"Where {name} is {' to '.join(ends)}, the counts total {stretch.observed:,.0f} but the model "
        f"expects {stretch.expected:,.0f}.",
        Fault.GROSS_MEAN if worst.explained > _GROSS_SHARE else Fault.MEAN,
        f"a mean that is off along {name}" if worst.column else "a mean of the wrong form",
        remedies.reshape(fit, worst.column, is_number=True),
    )


def dispersion(statistic: Statistic, fit: Fit) -> Finding:
    is_clear = statistic.varies and statistic.p < MISFIT_LEVEL
    return _spread("counts", statistic.ratio, fit) if is_clear else Finding("")


def pearson(spread: Spread | None, fit: Fit) -> Finding:
    """The Summary's measure, which sees a misfit among the positive counts that the zeros would hide."""
    if not spread or not spread.is_off:
        return Finding("")
    return _spread("positive counts" if spread.of_positives else "counts", spread.ratio, fit)


def _spread(counts: str, ratio: float, fit: Fit) -> Finding:
    text = f"The {counts} vary {times(ratio)} as much as the model implies"
    if ratio > NOTABLE_FACTOR:
        return Finding(f"{text}.", Fault.SPREAD, "more spread than it allows", remedies.more_spread(fit))
    if ratio < 1 / NOTABLE_FACTOR:
        # A family with a dispersion of its own could have narrowed, so its shape must be at fault.
        fault = Fault.SHAPE if fit.limit.family.dispersion else Fault.SPREAD
        return Finding(f"{text}.", fault, "less spread than it implies", remedies.less_spread(fit))
    return Finding(f"{text}, which is too small a difference to matter.")


def zeros(simulation: Simulation, table: Frequencies, fit: Fit) -> Finding:
    """The size is taken from all the rows, since a subset that is beyond chance tends to overstate it."""
    if simulation.zeros.p >= MISFIT_LEVEL:
        return Finding("")
    observed, expected = table.observed[0], table.expected[0]
    excess = observed - expected
    text = f"In all, the data have {counted(observed, 'zero')} where the model expects {frequency(expected)}"
    if abs(excess) < min(_ZEROS_OF_EXPECTED * expected, _ZEROS_OF_ALL * fit.sample.n):
        return Finding(f"{text}, which is too small a difference to matter.")
    if excess < 0:
        return Finding(f"{text}.", Fault.ZEROS, "too few zeros", remedies.fewer_zeros(fit))
    spread_first = simulation.dispersion.ratio > NOTABLE_FACTOR and not fit.model.family.dispersion
    return Finding(f"{text}.", Fault.ZEROS, "too many zeros", remedies.more_zeros(fit, spread_first))


def outliers(simulation: Simulation) -> Finding:
    statistic = simulation.outliers
    if (
        statistic.p >= MISFIT_LEVEL
        or statistic.observed - statistic.expected < _OUTLIERS_OF_ALL * simulation.n
    ):
        return Finding("")
    text = (
        f"There are {statistic.observed:,.0f} outliers, against {rounded(statistic.expected, 2)} by chance."
    )
    return Finding(text, Fault.ROWS, "outlying rows")


def influential(found: Influence, fit: Fit) -> Finding:
    top = max(found.leaders, key=lambda leader: abs(leader.shift))
    if top.estimate is None:
        return Finding("No coefficient has a standard error against which to judge a row’s influence.")
    row, size = f"row {fit.sample.dataset.row_numbers[top.position]}", abs(top.shift)
    term = quoted(top.estimate.term) + (
        f" in the {part_name(top.estimate.part).lower()}" if len(fit.model.parts) > 1 else ""
    )
    move = f"without {row if fit.sample.repeats is None else f'one observation of {row}'}, {term} would "
    if math.isinf(size):
        move += "have no finite estimate"
    else:
        move += f"{'rise' if top.shift > 0 else 'fall'} by {rounded(size, 2)} standard errors"
    if size < _NO_SHIFT:
        return Finding("No single row moves any coefficient.")
    if size < _SHIFT:
        return Finding(f"None of the marked rows decides the result: at most, {move}.")
    # Even under the true model, the largest shift grows as the sample shrinks or is shared more widely.
    small = _SMALL_SAMPLE * max(1, fit.n_params / _USUAL_PARAMETERS)
    if size < (unusual := _SHIFT * max(1, math.sqrt(small / fit.sample.n))):
        return Finding(f"{capitalised(move)}. That is not unusual with so few observations for each term.")
    numbers = fit.sample.dataset.row_numbers
    positions = sorted(leader.position for leader in found.leaders if abs(leader.shift) >= unusual)
    strong = [str(numbers[position]) for position in positions]
    rows, them = (row, "it") if len(strong) == 1 else (f"rows {joined(strong)}", "them")
    return Finding(
        f"{capitalised(move)}.",
        Fault.DOMINANT_ROW if _DOMINANT_SHIFT < size < math.inf and len(strong) <= 2 else Fault.ROWS,
        f"the influence of {rows}",
        f"Check {rows}, and see whether the conclusions hold without {them}.",
    )


def collinear(factors: Sequence[VarianceInflation]) -> Finding:
    if (largest := max(factor.vif for factor in factors)) < _NOTABLE_VIF:
        return Finding(f"The predictors overlap little: the largest VIF is {largest:.2f}.")
    real = [factor for factor in factors if min(factor.vif, factor.from_other_columns) >= _NOTABLE_VIF]
    if not real:
        return Finding(
            "The large values come from powers or interactions of the same columns. That is harmless: "
            "centring the columns would lower them and leave the fit as it is."
        )
    names = joined(list(dict.fromkeys(quoted(factor.term) for factor in real)), most=4)
    largest = max(min(factor.vif, factor.from_other_columns) for factor in real)
    return Finding(
        f"Overlap with other predictors makes the standard errors of {names} up to "
        f"{rounded(largest**0.5, 2)} times as large. Predictions are unharmed.",
        Fault.OVERLAP if largest >= _HIGH_VIF else None,
        "predictors that overlap",
        "To tell their effects apart, drop or combine some.",
    )


def _name(column: str | None) -> str:
    return "the fitted mean" if column is None else quoted(column)


def _value(fit: Fit, name: str | None, value: float, among: Floats) -> str:
    """With as many decimals as it takes to place it among the others."""
    column = None if name is None else fit.sample.dataset.column(name)
    if column and not column.is_numeric:
        return column.format(round(value)) if column.kind is Kind.DATE else quoted(column.format(value))
    spread = np.ptp(np.quantile(among, [0.25, 0.75])) or np.ptp(among)
    decimals = 0 if value % 1 == 0 else max(0, 1 - math.floor(math.log10(spread)))
    # Years have no thousands mark.
    return f"{value:z{',' if abs(value) >= 1e4 else ''}.{decimals}f}".replace("-", "−")
