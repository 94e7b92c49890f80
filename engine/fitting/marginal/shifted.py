"""The likelihood of a mixed model's rows when the random effects are given."""

from collections.abc import Mapping

from engine.arrays import Floats, Indices
from engine.fitting.independent.likelihood import Likelihood
from engine.formula.columns import Columns
from engine.structures.distribution import Predictors


class Shifted(Likelihood):
    """Of independent rows, with a known addition to the linear predictor of each part."""

    def __init__(self, whole: Likelihood, shifts: Mapping[str, Floats]) -> None:
        bases = {part: whole.bases[part] for part in whole.model.all_parts}
        super().__init__(whole.model, whole.distribution, whole.rows, bases)
        self.shifts = shifts

    def take(self, rows: Indices) -> Likelihood:
        return Shifted(super().take(rows), {part: shift[rows] for part, shift in self.shifts.items()})

    def _predictors(self, columns: Mapping[str, Columns], rows: slice, coefficients: Floats) -> Predictors:
        at = super()._predictors(columns, rows, coefficients)
        shifted = {part: at.parts[part] + shift[rows] for part, shift in self.shifts.items()}
        return Predictors({**at.parts, **shifted}, at.phi)
