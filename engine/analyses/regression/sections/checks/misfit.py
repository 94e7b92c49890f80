"""Findings on the distribution, on single rows and on overlapping predictors, in words."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import gammainc, ndtri

from engine.analyses.regression.sections.checks import remedies
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy, Severity
from engine.analyses.regression.sections.words.naming import in_part
from engine.fitting.covariance import two_sided_p
from engine.fitting.fit import Fit
from engine.fitting.words import movement, worded, wording_of
from engine.inference.diagnostics.adequacy import NOTABLE_FACTOR, Spread, has_poor_frequencies
from engine.inference.diagnostics.collinearity import VarianceInflation
from engine.inference.diagnostics.dependence import widened
from engine.inference.diagnostics.frequencies import Frequencies, is_slight, spike_bin
from engine.inference.diagnostics.influence import Influence, Leader
from engine.inference.diagnostics.residuals import NormalPlot, Residuals
from engine.inference.diagnostics.trends import Fanning
from engine.inference.hypotheses.result import LEVEL, MISFIT_LEVEL
from engine.report.formatting import format_p
from engine.report.wording import capitalised, frequency, percent, rounded, times
from engine.wording import counted, joined, quoted

# The sizes from which a misfit matters. Residuals are in standard deviations, shifts in standard errors.
_BODY, _BODY_GAP, _TAIL_GAP = 2.5, 0.2, 0.75
_FANNING_RATIO = 1.3
_ZEROS_OF_EXPECTED, _ZEROS_OF_ALL = 0.1, 0.02
_FAR_OUT, _OUTLIERS_OF_ALL = 0.005, 0.003
_NO_SHIFT, _SHIFT, _DOMINANT_SHIFT = 0.005, 1.0, 3.0
_SMALL_SAMPLE, _USUAL_PARAMETERS = 256, 7
_NOTABLE_VIF, _HIGH_VIF = 5, 10
_CHECK_THE_ROW = Remedy("Check for a recording error, and see whether the conclusions hold without it.")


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
    remedy = _CHECK_THE_ROW if len(outliers) <= 2 else remedies.more_spread(extremes.fit)
    concern = f"an outlier in row {numbers[outliers[0]]}" if len(outliers) == 1 else "outlying rows"
    finding = Finding(f"The model cannot account for {named}.", Fault.ROWS, concern, remedy)
    return _dominant(finding) if len(outliers) <= 2 and residuals.outliers_dominate else finding


def _dominant(finding: Finding) -> Finding:
    return replace(finding, fault=Fault.DOMINANT_ROW, severity=Severity.SERIOUS)


def tails(residuals: Residuals) -> Finding:
    """Many counts that are far out, though none need be beyond the model's reach on its own."""
    n = len(residuals.values)
    observed, expected = int(np.sum(np.abs(residuals.values) > -ndtri(_FAR_OUT / 2))), _FAR_OUT * n
    p = widened(float(gammainc(max(observed, 1), expected)), residuals.design_effect_of_spread)
    if p >= MISFIT_LEVEL / 2 or observed - expected < _OUTLIERS_OF_ALL * n:
        return Finding("")
    text = f"{observed:,} of {n:,} counts are far out in a tail, against {rounded(expected, 2)} by chance."
    fit = residuals.observations.fit
    return Finding(text, Fault.SHAPE, "tails that are too long", remedies.more_spread(fit))


def rootogram(table: Frequencies, fit: Fit) -> Finding:
    """What the frequencies add to the residuals, which can hide a spike."""
    severity = Severity.SERIOUS if has_poor_frequencies(table) else Severity.NOTABLE
    if (place := spike_bin(table)) is not None:
        count = table.starts[place]
        text = (
            f"The count {count:,.0f} occurs {counted(table.observed[place], 'time')}, where the model "
            f"expects {frequency(table.expected[place])}."
        )
        return Finding(text, Fault.SPIKE, f"a spike at {count:,.0f}", remedies.spike(fit, count), severity)
    if not table.misfits or is_slight(table):
        return Finding("")
    text = f"The model {misplaces(table)}"
    return Finding(text, Fault.SHAPE, "a misfit in the rootogram", remedies.frequencies(fit, table), severity)


def misplaces(table: Frequencies) -> str:
    return (
        f"misplaces {percent(table.misplaced)} of the observations, against about "
        f"{percent(table.misplaced_by_chance)} by chance. {clearest_gap(table)}"
    )


def clearest_gap(table: Frequencies) -> str:
    """A spike or, of the bins that are clearly off, the one that is off by most observations."""
    if (place := spike_bin(table)) is None:
        clear, sizes = table.beyond_chance(), np.abs(table.observed - table.expected)
        place = int(np.argmax(sizes * clear if clear.any() else np.abs(table.z)))
    return (
        f"The clearest gap is at {table.labels[place]}, with {table.observed[place]:,.0f} observed and "
        f"{frequency(table.expected[place])} expected."
    )


def variance(fan: Fanning | None, overall: Spread | None, fit: Fit) -> Finding:
    if fan and fan.p < MISFIT_LEVEL:
        sizes = f"{times(fan.low)} the model’s at low means and {times(fan.high)} at high ones"
        if max(fan.low, fan.high) < _FANNING_RATIO * min(fan.low, fan.high):
            return Finding(f"The variance is {sizes}.")
        rises = fan.high > fan.low
        return wrong_variance(
            Finding(
                f"The variance is {sizes}.",
                Fault.VARIANCE,
                f"a variance that rises {'faster' if rises else 'more slowly'} than the model assumes",
                remedies.variance_form(fit, rises),
            ),
            fit,
        )
    if overall and overall.is_off:
        return Finding(f"Over all the means, the variance is {times(overall.ratio)} the model’s.")
    return Finding("There is no clear sign that the variance departs from the model’s as the mean rises.")


def spread(found: Spread | None, fit: Fit) -> Finding:
    if not found or found.p >= MISFIT_LEVEL:
        return Finding("")
    counts = "positive counts" if found.of_positives else "counts"
    text = f"The {counts} vary {times(found.ratio)} as much as the model implies ({format_p(found.p)})"
    if not found.is_off:
        return Finding(f"{text}, which is too small a difference to matter.")
    if found.ratio > 1:
        fault, concern, remedy = Fault.SPREAD, "more spread than the model allows", remedies.more_spread(fit)
    else:
        # A family with a dispersion of its own could have narrowed, so its shape must be at fault.
        fault = Fault.SHAPE if fit.limit.family.dispersion else Fault.SPREAD
        concern, remedy = "less spread than the model implies", remedies.less_spread(fit)
    finding = wrong_variance(Finding(f"{text}.", fault, concern, remedy), fit)
    return replace(finding, severity=Severity.SERIOUS) if found.is_poor else finding


def wrong_variance(finding: Finding, fit: Fit) -> Finding:
    if fit.sample.is_top_coded:
        return replace(finding, text=f"{finding.text} Top-coding makes the estimates rely on the variance.")
    if not fit.covariance.is_robust:
        return replace(finding, text=f"{finding.text} The standard errors rely on the model’s variance.")
    text = f"{finding.text} The standard errors hold all the same, but the chance of each count is off."
    return replace(finding, text=text, severity=Severity.ALLOWED_FOR)


def zeros(table: Frequencies, overall: Spread | None, fit: Fit) -> Finding:
    if two_sided_p(float(table.z[0])) >= MISFIT_LEVEL:
        return Finding("")
    observed, expected = table.observed[0], table.expected[0]
    excess = observed - expected
    text = f"The data have {counted(observed, 'zero')} where the model expects {frequency(expected)}"
    if abs(excess) < min(_ZEROS_OF_EXPECTED * expected, _ZEROS_OF_ALL * fit.sample.n):
        return Finding(f"{text}, which is too small a difference to matter.")
    if excess < 0:
        return Finding(f"{text}.", Fault.ZEROS, "too few zeros", remedies.fewer_zeros(fit))
    spread_first = bool(overall and overall.ratio > NOTABLE_FACTOR and not fit.model.family.dispersion)
    return Finding(f"{text}.", Fault.ZEROS, "too many zeros", remedies.more_zeros(fit, spread_first))


def hidden_outlier(leaders: Sequence[Leader], fit: Fit) -> Finding:
    for leader in leaders:
        if leader.fitted_without is not None:
            row = fit.sample.dataset.row_numbers[leader.position]
            text = (
                f"Row {row} has {leader.observed:,.0f}, where the other rows lead the model to expect "
                f"{rounded(leader.fitted_without, 2)}."
            )
            return _dominant(Finding(text, Fault.ROWS, f"an outlier in row {row}", _CHECK_THE_ROW))
    return Finding("")


def influential(found: Influence, fit: Fit) -> Finding:
    top = max(found.leaders, key=lambda leader: abs(leader.shift))
    if top.estimate is None:
        return Finding("No coefficient has a standard error against which to judge a row’s influence.")
    row, size = f"row {fit.sample.dataset.row_numbers[top.position]}", abs(top.shift)
    term = quoted(worded(fit, top.estimate.term)) + in_part(fit, top.estimate.part)
    move = f"without {row if fit.sample.repeats is None else f'one observation of {row}'}, {term} would "
    if math.isinf(size):
        move += "have no finite estimate"
    else:
        move += f"{movement(fit, top.estimate.term, top.shift)} by {rounded(size, 2)} standard errors"
    if size < _NO_SHIFT:
        return Finding("No single row moves any coefficient.")
    if size < _SHIFT:
        return Finding(f"None of the marked rows decides the result: at most, {move}.")
    if math.isinf(size) and (top.estimate.p or 1) >= LEVEL:
        return Finding(f"{capitalised(move)}. Its wide interval already shows how little it rests on.")
    # Even under the true model, the largest shift grows as the sample shrinks or is shared more widely.
    small = _SMALL_SAMPLE * max(1, fit.n_params / _USUAL_PARAMETERS)
    if size < (unusual := _SHIFT * max(1, math.sqrt(small / fit.sample.n))):
        return Finding(f"{capitalised(move)}. That is not unusual with so few observations for each term.")
    numbers = fit.sample.dataset.row_numbers
    positions = sorted(leader.position for leader in found.leaders if abs(leader.shift) >= unusual)
    strong = [str(numbers[position]) for position in positions]
    rows, them = (row, "it") if len(strong) == 1 else (f"rows {joined(strong)}", "them")
    remedy = Remedy(f"Check {rows}, and see whether the conclusions hold without {them}.")
    finding = Finding(f"{capitalised(move)}.", Fault.ROWS, f"the influence of {rows}", remedy)
    return _dominant(finding) if _DOMINANT_SHIFT < size < math.inf and len(strong) <= 2 else finding


def collinear(factors: Sequence[VarianceInflation], fit: Fit) -> Finding:
    if not factors:
        return Finding("")
    if (largest := max(factor.vif for factor in factors)) < _NOTABLE_VIF:
        return Finding(f"The predictors overlap little: the largest VIF is {largest:.2f}.")
    real = [factor for factor in factors if min(factor.vif, factor.from_other_columns) >= _NOTABLE_VIF]
    if not real:
        return Finding(
            "The large values come from powers or interactions of the same columns. That is harmless: "
            "centring the columns would lower them and leave the fit as it is."
        )
    words = wording_of(fit)
    names = joined(list(dict.fromkeys(quoted(words[factor.term]) for factor in real)), most=4)
    largest = max(min(factor.vif, factor.from_other_columns) for factor in real)
    return Finding(
        f"Overlap with other predictors makes the standard errors of {names} up to "
        f"{rounded(largest**0.5, 2)} times as large. Predictions are unharmed.",
        Fault.OVERLAP if largest >= _HIGH_VIF else None,
        "predictors that overlap",
        Remedy("To tell their effects apart, drop or combine some."),
    )
