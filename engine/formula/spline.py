"""Natural cubic splines: cubic between the knots, and straight beyond the outer two."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.formula.description import Factor, Formula
from engine.formula.functions import MAX_SPLINE_DF
from engine.formula.sample import Sample

_TAIL = 0.05


@dataclass(frozen=True, eq=False)
class Spline:
    """The same curves as R's `ns`, in another basis.

    The first coefficient is the rise of a straight line from one anchor to the other. Each other one is how
    far the curve is from that line at an inner knot, so the curve is straight just when those are 0.
    """

    knots: Floats
    """Ascending, from the lowest fitted value to the highest."""
    anchors: tuple[float, float]
    """Short of the extremes, or the check of influence would blame any row that is alone in a long tail."""
    origin: float
    """Where every function is 0, and so where the intercept and any interacting term apply."""
    avoids_ties: bool = False
    """Whether the knots are quantiles of the distinct values, because those of the rows coincide."""

    @property
    def df(self) -> int:
        return len(self.knots) - 1

    def basis(self, values: Floats) -> Floats:
        """One function a line."""
        inside = values.clip(self.knots[0], self.knots[-1])
        lines = self._pieces(inside) - self._pieces([self.origin])
        if (outside := values != inside).any():
            lines[:, outside] += self.derivative(values[outside]) * (values - inside)[outside]
        return lines

    def derivative(self, values: Floats) -> Floats:
        return self._pieces(values.clip(self.knots[0], self.knots[-1]), 1)

    @cached_property
    def _pieces(self) -> Callable[..., Floats]:
        from scipy.interpolate import CubicSpline

        through = partial(CubicSpline, self.knots, axis=1, bc_type="natural")
        points, units = np.r_[self.anchors[0], self.knots[1:-1], self.anchors[1]], np.eye(len(self.knots))
        heights = np.linalg.inv(through(units)(points))[:-1]
        heights[0] = (self.knots - self.knots[0]) / np.ptp(points)
        return cast(Callable[..., Floats], through(heights))


def learn_spline(sample: Sample, factor: Factor) -> Spline:
    """The knots are the extremes and evenly spaced quantiles, as in R's `ns(x, df)`."""
    values, repeats = sample.frame.columns[factor.column], sample.repeats
    if repeats is None:
        distinct, counts = np.unique(values, return_counts=True)
    else:
        distinct, places = np.unique(values, return_inverse=True)
        counts = np.bincount(places, repeats).astype(np.int64)
    if len(distinct) <= factor.df:
        raise _too_few_values(factor, len(distinct))
    # R's type 7, as if each row were repeated. Whole numbers keep a knot that is on a value exactly there.
    reached = np.cumsum(counts)
    below, beyond = np.array([divmod((int(reached[-1]) - 1) * j, factor.df) for j in range(factor.df + 1)]).T
    low, high = (distinct[np.searchsorted(reached, rank, "right")] for rank in (below, below + (beyond > 0)))
    knots = low + (high - low) * beyond / factor.df
    if avoids_ties := not (np.diff(knots) > 0).all():
        knots = np.quantile(distinct, np.linspace(0, 1, factor.df + 1))
    (origin,) = sample.quantiles(factor.column, 0.5 if _can_shift(sample.formula, factor) else 0)
    first, last = (sample.quantiles(factor.column, share)[0] for share in (_TAIL, 1 - _TAIL))
    anchors = first if first < knots[1] else knots[0], last if last > knots[-2] else knots[-1]
    return Spline(knots, anchors, origin, avoids_ties)


def _can_shift(formula: Formula, factor: Factor) -> bool:
    """Whether other terms make up for any origin. If not, the fit is R's only from the lowest value."""
    for side in filter(None, (formula.count, formula.zero, formula.dispersion)):
        present = {*map(frozenset, side.terms), *([frozenset[Factor]()] if side.intercept else [])}
        if any(factor in term and term - {factor} not in present for term in present):
            return False
    return True


def freer_spline(sample: Sample, forms: Collection[Factor]) -> Factor | None:
    """One with two degrees of freedom more than these forms of a column have, if its values allow that.

    None beside a logarithm or a root, which follow a long tail better than a spline would.
    """
    if not forms or any(form.transform in ("log", "sqrt", "C") for form in forms):
        return None
    column, df = next(iter(forms)).column, 2 + sum(form.df if form.is_spline else 1 for form in forms)
    has_values = len(np.unique(sample.frame.columns[column])) > df
    return Factor(column, "spline", df=df) if df <= MAX_SPLINE_DF and has_values else None


def _too_few_values(factor: Factor, count: int) -> InputError:
    if count > 2:
        fewer, category = Factor(factor.column, "spline", df=count - 1), Factor(factor.column, "C")
        remedy = f"Write {fewer}, or {category} to give each value a level."
    else:
        remedy = "Use the column as it is."
    return InputError(
        f"{factor.name} needs at least {factor.df + 1} different values, and “{factor.column}” has {count} "
        f"in the rows used. {remedy}",
        factor.column,
    )
