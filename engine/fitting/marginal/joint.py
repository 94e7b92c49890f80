"""The joint density of a block's outcomes and random effects at given parameters, and its mode."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT, DISPERSION, Pair, RowTerms
from engine.fitting.basis import Basis
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.marginal.blocks import Block
from engine.fitting.marginal.precision import Layout, Precision
from engine.progress import Progress
from engine.structures.distribution import CountDistribution, Predictors

_MOST_STEPS, _MOST_RETREATS = 100, 12
_LONGEST_STEP = 3.0  # in a linear predictor
_SUM_ERROR = 1e-12  # relative, in adding up a large unit's rows one by one


class NotFinite(ArithmeticError):
    """The parameters are so far out that some group has no density."""


def pair(a: str, b: str) -> Pair:
    return (a, b) if a <= b else (b, a)


@dataclass(frozen=True, eq=False)
class Joint:
    block: Block
    layout: Layout
    distribution: CountDistribution
    parts: tuple[str, ...]
    bases: Mapping[str, Basis]
    spans: Mapping[str, slice]
    coefficients: Floats
    """Of the columns of `bases`."""

    @cached_property
    def fixed(self) -> Predictors:
        """With every random effect at 0."""
        parts = {part: self._times(part) for part in self.parts}
        if self.block.rows.offset is not None:
            parts[COUNT] += self.block.rows.offset
        phi = self.coefficients[self.spans[DISPERSION].start] if DISPERSION in self.spans else 0.0
        return Predictors(parts, phi).out_of(self.block.rows.totals)

    @cached_property
    def loadings(self) -> list[Floats]:
        return [self._times(effect.name) for effect in self.layout.effects]

    @cached_property
    def owners(self) -> list[str]:
        """The part of each effect."""
        return [effect.part for effect in self.layout.effects]

    def _times(self, name: str) -> Floats:
        return self.block.columns(self.bases[name]).times(self.coefficients[self.spans[name]])

    def shifts(self, effects: Sequence[Floats]) -> dict[str, Floats]:
        """Au: what these effects, given for each row, add to the parts."""
        shifts: dict[str, Floats] = {}
        for part, loading, values in zip(self.owners, self.loadings, effects, strict=True):
            shifts[part] = shifts[part] + loading * values if part in shifts else loading * values
        return shifts

    def pulled_back(self, slopes: Mapping[str, Floats]) -> Floats:
        """A'g: from derivatives in the rows' predictors to those in u."""
        own = zip(self.owners, self.loadings, strict=True)
        return self.layout.summed([self.block.weighted(slopes[part] * loading) for part, loading in own])

    def at(self, effects: Sequence[Floats]) -> Predictors:
        shifted = {part: self.fixed.parts[part] + shift for part, shift in self.shifts(effects).items()}
        return Predictors({**self.fixed.parts, **shifted}, self.fixed.phi)

    def terms(self, at: Predictors, derivatives: bool = True) -> RowTerms:
        terms = self.block.terms(self.distribution, at, derivatives)
        if derivatives:  # a block of zeros can lack the derivatives of a part
            names, zeros = (
                sorted(self.owner_of.keys() - self.effect_places.keys()),
                np.zeros(terms.value.shape),
            )
            terms.first = {name: terms.first.get(name, zeros) for name in names}
            terms.second = {
                key: terms.second.get(key, zeros) for key in combinations_with_replacement(names, 2)
            }
        return terms

    @cached_property
    def effect_places(self) -> dict[str, int]:
        return {effect.name: s for s, effect in enumerate(self.layout.effects)}

    @cached_property
    def owner_of(self) -> dict[str, str]:
        """For each block of parameters, the predictor through which it acts."""
        places = self.effect_places
        return {name: self.owners[places[name]] if name in places else name for name in self.spans}

    def extended(self, terms: RowTerms, times: Callable[[Floats, tuple[int, ...]], Floats]) -> RowTerms:
        """Derivatives in the loadings too: a loading acts as its part does, `times` its effect."""

        def effects(*names: str) -> tuple[int, ...]:
            return tuple(sorted(self.effect_places[name] for name in names if name in self.effect_places))

        owner = self.owner_of
        return RowTerms(
            times(terms.value, ()),
            {name: times(terms.first[owner[name]], effects(name)) for name in owner},
            {
                (a, b): times(terms.second[pair(owner[a], owner[b])], effects(a, b))
                for a, b in combinations_with_replacement(sorted(owner), 2)
            },
        )

    def derivatives(self, terms: RowTerms) -> RowDerivatives:
        rows, columns = self.block.rows, {name: self.block.columns(self.bases[name]) for name in self.spans}
        return RowDerivatives(rows.order, terms, columns, rows.weights, self.spans)

    def mode(self, start: Floats, tolerance: float, progress: Progress) -> "Expansion":
        """Newton's method for all units at once, each with its own step length, until none can gain more."""
        here, units = Expansion(self, start), self.layout.unit_of_effect
        if not np.isfinite(here.values).all():
            here = Expansion(self, np.where(np.isfinite(here.values)[units], start, 0.0))
        tolerance += 1e-6 * self.block.rows.rounding
        is_free = np.ones(len(here.values), bool)
        for _ in range(_MOST_STEPS):
            progress.check()
            if not np.isfinite(here.values.sum() + here.gradient.sum()):
                raise NotFinite
            if not (is_free & (self.layout.by_unit(here.step * here.gradient) > tolerance)).any():
                break
            step = self._within_reach(here.step) * is_free[units]
            lowest, retreats = here.values - 1e-10 - self.block.rows.rounding - _SUM_ERROR * np.abs(here.values), 0
            while not (higher := (trial := Expansion(self, here.u + step)).values >= lowest).all():
                if (
                    retreats := retreats + 1
                ) > _MOST_RETREATS:  # against a wall, as a generalised Poisson has
                    is_free &= higher
                step = np.where(higher[units], step, step / 3 * is_free[units])
            here = trial
        return here

    def _within_reach(self, step: Floats) -> Floats:
        """A step from below an exponential overshoots by far."""
        if np.abs(step).max() * self._largest_loading < _LONGEST_STEP:
            return step
        longest = np.full(len(self.block.units), _LONGEST_STEP)
        for shift in self.shifts(self.layout.at_rows(step)).values():
            np.maximum.at(longest, self.block.unit_of_row, np.abs(shift))
        return np.asarray(step * (_LONGEST_STEP / longest)[self.layout.unit_of_effect])

    @cached_property
    def _largest_loading(self) -> float:
        return sum(float(np.abs(loading).max()) for loading in self.loadings)


class Quadratic:
    """The joint log-density to second order, from the rows' terms at `u` or averaged about it."""

    def __init__(self, joint: Joint, u: Floats, terms: RowTerms) -> None:
        self.joint, self.u, self.terms = joint, u, terms

    @property
    def extended(self) -> RowTerms:
        """The rows' terms in every block of parameters."""
        return self.terms

    @cached_property
    def gradient(self) -> Floats:
        return self.joint.pulled_back(self.terms.first) - self.u

    @cached_property
    def precision(self) -> Precision:
        joint, owners, loadings = self.joint, self.joint.owners, self.joint.loadings

        def weights(s: int, t: int) -> Floats:
            return joint.block.weighted(
                -self.terms.second[pair(owners[s], owners[t])] * loadings[s] * loadings[t]
            )

        return Precision(joint.layout, weights)

    @cached_property
    def step(self) -> Floats:
        return self.precision.solve(self.gradient)

    @cached_property
    def _mixed(self) -> list[dict[str, Floats]]:
        """For each effect, the derivatives in it of each row's `extended.first`."""
        joint, second, mixed = self.joint, self.extended.second, []
        for effect, loading in zip(joint.layout.effects, joint.loadings, strict=True):
            mixed.append({name: loading * second[pair(effect.part, name)] for name in joint.spans})
            mixed[-1][effect.name] += self.terms.first[effect.part]
        return mixed

    def moved(self, slopes: Mapping[str, Floats], step: Floats) -> dict[str, Floats]:
        """`slopes`, plus what this step in u adds to `extended.first`."""
        own = list(zip(self._mixed, self.joint.layout.at_rows(step), strict=True))
        return {name: sum((mixed[name] * by for mixed, by in own), slopes[name]) for name in slopes}

    @cached_property
    def coupling(self) -> Floats:
        """The second derivatives in u and the parameters."""
        block, bases = self.joint.block, self.joint.bases
        return np.hstack(
            [
                np.vstack(
                    [block.by_group(bases[name], effect.term.group, own) for name, own in mixed.items()]
                )
                for effect, mixed in zip(self.joint.layout.effects, self._mixed, strict=True)
            ]
        ).T

    @cached_property
    def drift(self) -> Floats:
        """How the mode moves with the parameters."""
        return self.precision.solve(self.coupling)


class Expansion(Quadratic):
    """At the effects `u`. Its `values`, one for each unit, leave out the normal density's constant."""

    def __init__(self, joint: Joint, u: Floats) -> None:
        self.effects = joint.layout.at_rows(u)
        self.at = joint.at(self.effects)
        super().__init__(joint, u, joint.terms(self.at))
        self.values = joint.block.by_unit(self.terms.value) - joint.layout.by_unit(u * u) / 2

    @cached_property
    def extended(self) -> RowTerms:
        def times(values: Floats, effects: tuple[int, ...]) -> Floats:
            for s in effects:
                values = values * self.effects[s]
            return values

        return self.joint.extended(self.terms, times)
