"""The observed proportions, for an outcome with a total or of 0 and 1."""

from collections.abc import Iterator

import numpy as np

from engine.analyses.regression.sections.estimates.effect_tables import commonest_note
from engine.fitting.fit import Fit
from engine.inference.diagnostics.bounds import is_risk
from engine.inference.effects.interactions import MOST_LEVELS
from engine.inference.effects.means import commonest_levels, effect_levels
from engine.labels import label_of
from engine.report.document import Format, Heading, Row, Table
from engine.report.wording import sentences


def proportion_table(fit: Fit) -> Iterator[Table]:
    """Without intervals, since binomial ones would be too narrow wherever trials are alike."""
    sample, derived = fit.sample, {factor.column for factor in fit.sample.derived}
    categories = {name: levels for name, levels in effect_levels(fit).items() if name not in derived}
    if not (categories and (sample.has_total or is_risk(fit))):
        return
    totals, rows = np.ones(len(sample.y)) if sample.totals is None else sample.totals, []
    for name, levels in categories.items():
        codes = levels.codes(sample.frame)
        successes, trials = (np.bincount(codes, sample.weighted(values)) for values in (sample.y, totals))
        for place, j in enumerate(commonest_levels(fit, levels, MOST_LEVELS)):
            numbers = round(successes[j]), round(trials[j]), float(successes[j] / trials[j])
            rows.append(Row(("" if place else label_of(name), levels.labels[j], *numbers)))
    outcome = label_of(sample.formula.outcome)
    headings = (
        *(Heading("Predictor"), Heading("Level"), Heading(outcome, Format.INTEGER)),
        *(Heading("Out of", Format.INTEGER), Heading("Proportion", Format.PERCENT)),
    )
    note = sentences(
        "All are weighted." if sample.has_sampling_weights else "", commonest_note(fit, categories)
    )
    yield Table(f"Observed proportions of {outcome}", headings, tuple(rows), note, main=True)
