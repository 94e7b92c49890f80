"""Findings on the form of the mean, in words: missing terms, drifting residuals and cumulative ones."""

import math
from collections.abc import Sequence

import numpy as np

from engine.analyses.regression.sections.checks import remedies
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.arrays import Floats
from engine.data.dataset import Kind
from engine.fitting.fit import Fit
from engine.inference.diagnostics.cumulative import Cure
from engine.inference.diagnostics.omitted import OmittedTerm
from engine.inference.diagnostics.trends import Trend
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.labels import named
from engine.report.formatting import format_p
from engine.report.wording import percent, rounded
from engine.wording import joined, quoted

# The sizes from which a misfit matters: an average residual, and a relative error of the mean.
_DRIFT, _MEAN_ERROR = 0.15, 0.05
_GROSS_SHARE = 0.1


def omitted(found: OmittedTerm | None, fit: Fit) -> Finding:
    if not found:
        return Finding("")
    if found.p >= MISFIT_LEVEL:
        return Finding("No curve or interaction that was tried clearly improves the mean.")
    factor, names = found.term[0], [named(factor.column) for factor in found.term]
    if len(names) > 1:
        concern, what = "a missing interaction", f"The effect of {names[0]} differs with {names[1]}"
    elif factor in fit.designs.offsets:
        concern, what = "counts out of proportion to the exposure", f"The rate changes with {names[0]}"
    elif factor.forces_category:
        concern, what = "codes fitted as a slope", f"The values of {names[0]} do not act in equal steps"
    else:
        concern, what = "a missing curve", f"The effect of {names[0]} bends in a way that the model does not"
    error = f"a typical fitted mean is about {percent(math.expm1(min(found.size, 10)))} off"
    if found.size < _MEAN_ERROR:
        return Finding(f"{what}, but too little to matter: {error}.")
    text = f"{what}: {error} (score test, {format_p(found.p)})."
    return _wrong_mean(text, concern, remedies.add_term(fit, found.term), found.explained)


def _wrong_mean(text: str, concern: str, remedy: Remedy, explained: float) -> Finding:
    if explained > _GROSS_SHARE:
        return Finding(text, Fault.GROSS_MEAN, concern, remedy, Severity.SERIOUS)
    return Finding(text, Fault.MEAN, concern, remedy)


def drifts(trend: Trend, among: int = 1) -> bool:
    return trend.p * among < MISFIT_LEVEL and trend.size >= _DRIFT


def drift(trends: Sequence[Trend], fit: Fit) -> Finding:
    """Against the fitted mean alone, or against all the predictors."""
    if not trends:
        return Finding("")
    found = sorted((trend for trend in trends if drifts(trend, len(trends))), key=lambda trend: trend.p)
    along = "the fitted mean" if trends[0].column is None else "any predictor"
    if not found:
        if slight := [trend.size for trend in trends if trend.p * len(trends) < MISFIT_LEVEL]:
            return Finding(
                f"The residuals drift by no more than {max(slight):.2f} along {along}, which is slight."
            )
        return Finding(f"The residuals show no clear trend along {along}.")
    worst, names = found[0], joined([_name(trend.column) for trend in found], most=3)
    value = ("about " if worst.is_smooth else "") + _value(fit, worst.column, worst.at[worst.peak], worst.at)
    return Finding(
        f"The residuals drift along {names}, averaging {rounded(worst.mean[worst.peak], 2)} where "
        f"{_name(worst.column) if len(found) > 1 else 'it'} is {value}.",
        Fault.TREND,
        f"a trend along {_name(worst.column)}",
        remedies.reshape(fit, worst.column, len(worst.at) > 2 and worst.column not in fit.designs.levels),
    )


def cumulative(curves: Sequence[Cure], among: int, fit: Fit) -> Finding:
    def error(curve: Cure) -> float:
        return abs(curve.stretch.observed / max(curve.stretch.expected, 1e-9) - 1)

    # The smallest p that the simulated curves can give must still count.
    beyond = [curve for curve in curves if curve.is_beyond(max(MISFIT_LEVEL / among, 5e-4))]
    if not beyond:
        return Finding("No curve strays further than chance allows: nothing shows a mean of the wrong form.")
    found = [curve for curve in beyond if error(curve) >= _MEAN_ERROR]
    if not found:
        size = percent(max(map(error, beyond)))
        return Finding(f"A curve leaves its band, but the fitted means are only {size} off on that stretch.")
    worst = max(found, key=lambda curve: (curve.column is not None, curve.reach))
    stretch, name = worst.stretch, _name(worst.column)
    ends = dict.fromkeys(_value(fit, worst.column, end, worst.x) for end in (stretch.start, stretch.stop))
    return _wrong_mean(
        f"Where {name} is {' to '.join(ends)}, the counts total {stretch.observed:,.0f} but the model "
        f"expects {stretch.expected:,.0f}.",
        f"a mean that is off along {name}" if worst.column else "a mean of the wrong form",
        remedies.reshape(fit, worst.column, is_number=True),
        worst.explained,
    )


def _name(column: str | None) -> str:
    return "the fitted mean" if column is None else named(column)


def _value(fit: Fit, name: str | None, value: float, among: Floats) -> str:
    """With as many decimals as it takes to place it among the others."""
    column = None if name is None else fit.sample.dataset.column(name)
    if column and not column.is_numeric:
        return column.format(round(value)) if column.kind is Kind.DATE else quoted(column.format(value))
    spread = np.ptp(np.quantile(among, [0.25, 0.75])) or np.ptp(among)
    decimals = 0 if value % 1 == 0 else max(0, 1 - math.floor(math.log10(spread)))
    # Years have no thousands mark.
    return f"{value:z{',' if abs(value) >= 1e4 else ''}.{decimals}f}".replace("-", "−")
