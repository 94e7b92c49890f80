"""What the checks of a model with random effects find, in words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy
from engine.analyses.regression.sections.words.naming import part_name
from engine.families.terms import COUNT
from engine.fitting.added_terms import spline_coefficients
from engine.fitting.fit import Fit
from engine.fitting.words import worded
from engine.formula.words import coefficient_labels, group_label
from engine.inference.diagnostics.between import Confounding, EffectPlot
from engine.inference.hypotheses.result import MISFIT_LEVEL
from engine.report.formatting import format_p
from engine.report.wording import rounded
from engine.structures.catalogue import PLAIN
from engine.wording import quoted

GIVEN_A_DRAW = (
    "A group’s estimated effect leans towards its own counts, which would make any model look good. So the "
    "checks take one random draw of each effect, from the values that its group’s counts leave plausible. If "
    "the model is true, the residuals then behave as those of independent rows."
)
_GAP = 0.5  # in standard deviations


def effect_title(own: EffectPlot) -> str:
    part = "" if own.component.part == COUNT else f", {part_name(own.component.part).lower()}"
    term = own.component.term
    return f"{group_label(term.group)}: {coefficient_labels(term.design)[own.name]}{part}"


def effect_shape(plots: Sequence[EffectPlot]) -> Finding:
    if not plots:
        return Finding("")
    worst = max(plots, key=lambda own: np.abs(own.plot.strays).max())
    if not (gap := float(np.abs(worst.plot.strays).max())):
        return Finding("The groups’ effects are as close to normal as chance allows.")
    if gap < _GAP:
        return Finding(f"The effects leave the envelope, but stay within {gap:.2f} of the diagonal.")
    furthest = int(np.argmax(np.abs(worst.values)))
    return Finding(
        f"The effects ({effect_title(worst)}) are up to {gap:.1f} standard deviations off the diagonal. The "
        f"furthest out is that of {quoted(worst.grouping.label(furthest))}. Ratios seldom suffer, but "
        "averages over groups and predictions for new ones rely on the normal shape.",
        Fault.SHAPE,
        "random effects that are not normal",
        Remedy("Check the extreme groups, and look for a predictor that sets some groups apart."),
    )


def confounded(found: Confounding | None, fit: Fit) -> Finding:
    if not found or found.p >= MISFIT_LEVEL:
        return Finding("")
    estimate, grouping, formula = found.estimate, found.grouping, fit.sample.formula
    name, value = quoted(worded(fit, estimate.term)), estimate.estimate or 0.0
    group = group_label(grouping.columns)
    text = f"The effects of {quoted(group)} go with each group’s average {name} ({format_p(found.p)})"
    if abs(found.within - value) < (estimate.se or np.inf):
        return Finding(f"{text}, but that moves its estimate by less than a standard error.")
    remedy = Remedy(f"Add each group’s average of {name} as a predictor, or hold the groups fixed.")
    if len(formula.random) == len(grouping.columns) == 1 and fit.model.structure is PLAIN:
        held = replace(formula, count=replace(formula.count, random=(), fixed=grouping.columns), zero=None)
        remedy = replace(remedy, formula=held, label=f"Hold {group} fixed")
    change = f"its coefficient would be about {rounded(found.within, 2)}, not {rounded(value, 2)}"
    if estimate.term in spline_coefficients(fit):
        change = "the curve would move by more than a standard error"
    return Finding(
        f"{text}, though the model takes them to be unrelated. From comparisons within groups alone, "
        f"{change}.",
        Fault.MEAN,
        f"an effect of {name} that differs within and between groups",
        remedy,
    )


def draw_method(fit: Fit) -> str:
    if not fit.random_effects:
        return ""
    return "The checks were conditional on one draw of the random effects from their posterior."
