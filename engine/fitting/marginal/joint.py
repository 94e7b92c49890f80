"""The joint density of a block's outcomes and random effects at given parameters, and its mode."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations_with_replacement

import numpy as np

from engine.arrays import Floats
from engine.families.counts import Counts
from engine.families.terms import COUNT, DISPERSION, Key, Pair, RowTerms
from engine.fitting.basis import Basis
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.marginal.blocks import Block
from engine.fitting.marginal.precision import Layout, Precision
from engine.fitting.random import RandomEffect
from engine.progress import Progress
from engine.structures.distribution import CountDistribution, Predictors

STEP = 1e-4
"""For differences, in a linear predictor or in whitened parameters."""
_MOST_STEPS, _MOST_RETREATS = 100, 12
_LONGEST_STEP = 3.0  # in a linear predictor
_SUM_ERROR = 1e-12  # relative, in adding up a large unit's rows one by one


class NotFinite(ArithmeticError):
    """The parameters are so far out that some group has no density."""


def pair(a: str, b: str) -> Pair:
    return (a, b) if a <= b else (b, a)


def _filled(derivatives: Mapping[Key, Floats], keys: Iterable[Key], like: Floats) -> dict[Key, Floats]:
    return {key: derivatives[key] if key in derivatives else np.zeros(like.shape) for key in keys}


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
        """A lone intercept's is the same in every row, and is held once."""
        return [
            self._times(
                effect.name, slice(None if any(own.factors for own in effect.term.design.terms) else 1)
            )
            for effect in self.layout.effects
        ]

    @cached_property
    def owners(self) -> list[str]:
        """The part of each effect."""
        return [effect.part for effect in self.layout.effects]

    def _times(self, name: str, rows: slice = slice(None)) -> Floats:
        return self.block.columns(self.bases[name]).take(rows).times(self.coefficients[self.spans[name]])

    def shifts(self, effects: Sequence[Floats]) -> dict[str, Floats]:
        """Au: what these effects, given for each row, add to the parts."""
        shifts: dict[str, Floats] = {}
        for part, loading, values in zip(self.owners, self.loadings, effects, strict=True):
            if part in shifts:
                shifts[part] += loading * values
            else:
                shifts[part] = loading * values
        return shifts

    def pulled_back(self, slopes: Mapping[str, Floats]) -> Floats:
        """A'g: from derivatives in the rows' predictors to those in u."""
        own = zip(self.owners, self.loadings, strict=True)
        return self.layout.summed([self.block.weighted(slopes[part] * loading) for part, loading in own])

    def at(self, effects: Sequence[Floats]) -> Predictors:
        shifted = {part: self.fixed.parts[part] + shift for part, shift in self.shifts(effects).items()}
        return Predictors({**self.fixed.parts, **shifted}, self.fixed.phi)

    def terms(self, at: Predictors, derivatives: bool = True) -> RowTerms:
        work = partial(self.distribution.terms, derivatives=derivatives)
        terms = self.block.terms(self.distribution.special, at, work)
        if derivatives:  # a block of zeros can lack the derivatives of a part
            names = sorted(set(self.owner_of.values()))
            terms.first = _filled(terms.first, names, terms.value)
            terms.second = _filled(terms.second, combinations_with_replacement(names, 2), terms.value)
        return terms

    def third_derivatives(self, at: Predictors, part: str) -> dict[Pair, Floats]:
        """How each second derivative in a part with effects changes with this one, by differences."""
        wanted = {pair(owner, name) for owner in self.owners for name in self.owner_of.values()}

        def work(counts: Counts, near: Predictors) -> RowTerms:
            above, below = (
                self.distribution.terms(counts, near.moved(by, part), True) for by in (STEP, -STEP)
            )
            keys = wanted & above.second.keys()
            changes = {key: (above.second[key] - below.second[key]) / (2 * STEP) for key in keys}
            return RowTerms(above.value, second=changes)

        found = self.block.terms(self.distribution.special, at, work)
        return _filled(found.second, wanted, found.value)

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
            lowest = here.values - 1e-10 - self.block.rows.rounding - _SUM_ERROR * np.abs(here.values)
            retreats = 0
            while not (higher := (trial := Expansion(self, here.u + step)).values >= lowest).all():
                retreats += 1
                if retreats > _MOST_RETREATS:  # against a wall, as a generalised Poisson has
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

    @cached_property
    def gradient(self) -> Floats:
        return self.joint.pulled_back(self.terms.first) - self.u

    @cached_property
    def precision(self) -> Precision:
        joint, owners, loadings = self.joint, self.joint.owners, self.joint.loadings

        def weights(s: int, t: int) -> Floats:
            return joint.block.weighted(
                self.terms.second[pair(owners[s], owners[t])] * (-loadings[s] * loadings[t])
            )

        return Precision(joint.layout, weights)

    @cached_property
    def step(self) -> Floats:
        return self.precision.solve(self.gradient)

    def _bend(self, part: str, name: str) -> Floats:
        """Each row's second derivative in a part and a block of parameters."""
        return self.terms.second[pair(part, name)]

    def moved(self, slopes: Mapping[str, Floats], step: Floats) -> dict[str, Floats]:
        """`slopes`, plus what this step in u adds to each row's derivative in each block of parameters."""
        joint, steps, moved = self.joint, self.joint.layout.at_rows(step), dict(slopes)
        for part, shift in joint.shifts(steps).items():
            for name in moved:
                moved[name] = moved[name] + shift * self._bend(part, name)
        for effect, own in zip(joint.layout.effects, steps, strict=True):
            moved[effect.name] += self.terms.first[effect.part] * own
        return moved

    @cached_property
    def coupling(self) -> Floats:
        """The second derivatives in u and the parameters."""
        joint = self.joint

        def sums(effect: RandomEffect, loading: Floats, name: str) -> Floats:
            by_row = loading * self._bend(effect.part, name)
            if name == effect.name:
                by_row += self.terms.first[effect.part]
            return joint.block.by_group(joint.bases[name], effect.term.group, by_row)

        own = zip(joint.layout.effects, joint.loadings, strict=True)
        return np.hstack([np.vstack([sums(*each, name) for name in joint.spans]) for each in own]).T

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

    def _bend(self, part: str, name: str) -> Floats:
        bend, place = super()._bend(part, self.joint.owner_of[name]), self.joint.effect_places.get(name)
        return bend if place is None else bend * self.effects[place]

    def extended(self) -> RowTerms:
        """The rows' terms in every block of parameters."""

        def times(values: Floats, effects: tuple[int, ...]) -> Floats:
            for s in effects:
                values = values * self.effects[s]
            return values

        return self.joint.extended(self.terms, times)
