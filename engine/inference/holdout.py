"""How well a model predicts the last rows, which it was not fitted to."""

import numpy as np

from engine.arrays import Floats
from engine.fitting.fit import Fit
from engine.formula.design import Designs
from engine.formula.sample import Sample
from engine.inference.scores import Scores, score


def predictable(held_out: Sample, fitted: Sample, designs: Designs) -> Sample:
    """Without the rows that have a level, or a cell of an interaction, which the fitted rows lack."""
    known = np.ones(len(held_out.y), bool)
    for name, levels in designs.all_levels.items():
        known &= np.isin(held_out.frame.columns[name], levels.values)
    rows, filled = held_out.take(np.flatnonzero(known)), designs.cells(fitted.frame)
    known = np.ones(len(rows.y), bool)
    for name, cells in designs.cells(rows.frame).items():
        known &= np.isin(cells, filled[name])
    return rows.take(np.flatnonzero(known))


def holdout_scores(fit: Fit, rows: Sample, naive_errors: Floats | None) -> Scores:
    """Lagged values are the actual ones, so each row is predicted one step ahead."""
    if not len(rows.y):
        return Scores()
    predictive = fit.predictive(rows.frame)
    return score(rows.y, predictive.mean(), rows.weights, predictive.log_pmf(rows.y), naive_errors)
