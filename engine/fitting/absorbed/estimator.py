"""The estimator for a formula with `fe()` terms: each family's optimum, starting from the Poisson's."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.families.base import Family
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.absorbed.fit import absorbed_fit
from engine.fitting.absorbed.likelihood import EFFECTS, AbsorbedLikelihood
from engine.fitting.absorbed.panel import Panel, Within
from engine.fitting.basis import Basis
from engine.fitting.fit import Estimator, Failure, Fit
from engine.fitting.independent.multistart import FAINT, OUT_OF_REACH, TIE
from engine.fitting.optimiser.crossed import Unsolved
from engine.fitting.optimiser.curvature import examine_rest
from engine.fitting.optimiser.newton import maximise
from engine.fitting.optimiser.objective import Point
from engine.formula.design import Designs
from engine.formula.sample import Sample
from engine.progress import Progress
from engine.spec import LinkName
from engine.structures.catalogue import Model

_SUBSAMPLE_FROM, _SUBSAMPLE_ROWS, _FEWEST_LEVELS = 200_000, 30_000, 20
_UNCHECKED = (
    "The search ended at a point that fails the check of gradient and curvature, so no estimate could be "
    "trusted. This happens where levels have few rows each. Try the Poisson, or fewer fe() terms."
)
_UNSOLVED = (
    "So few rows link the levels of one fe() term to those of another that their effects cannot be told "
    "apart. Leave out one of those terms."
)

_Optimum = tuple[AbsorbedLikelihood, Point]


class AbsorbedEffects(Estimator):
    def __init__(self, sample: Sample, designs: Designs, link: LinkName = "logit") -> None:
        self.sample, self.designs, self.link = sample, designs, link
        self._within: Within | None = None
        self._optima: dict[Family, _Optimum] = {}

    @cached_property
    def panel(self) -> Panel:
        return Panel(self.sample, self.designs)

    def within(self, progress: Progress) -> Within:
        if not self._within:
            try:
                self._within = self.panel.within(self.designs.count, progress)
            except Unsolved:
                raise InputError(_UNSOLVED) from None
        return self._within

    def basis(self, model: Model, part: str, progress: Progress) -> Basis:
        return self.within(progress).basis if part == COUNT else self.panel.rows.constant

    def n_params(self, model: Model, progress: Progress) -> int:
        return super().n_params(model, progress) + self.panel.n_effects

    def maximise(self, model: Model, k: int | None, progress: Progress) -> Fit | Failure:
        try:
            likelihood, point = self._optimum(model.family, progress)
            checked = examine_rest(likelihood, point)
        except Unsolved:
            return Failure(model, _UNSOLVED)
        if reason := likelihood.family.objection(
            lambda: likelihood.eta(point.theta), likelihood.phi(point.theta)
        ):
            return Failure(model, reason)
        if not checked:
            return Failure(model, _UNCHECKED)
        return absorbed_fit(self, model, self.panel, self.within(progress), likelihood, point, *checked)

    def max_loglik(self, model: Model, k: int | None, progress: Progress) -> float:
        return self._optimum(model.family, progress)[1].loglik

    def with_designs(self, designs: Designs) -> Estimator:
        other = AbsorbedEffects(self.sample, designs, self.link)
        other.panel = self.panel
        return other

    def with_sample(self, sample: Sample) -> Estimator:
        return AbsorbedEffects(sample, self.designs, self.link)

    def with_outcome(self, y: Floats, thorough: bool) -> Estimator:
        return self.with_sample(replace(self.sample, y=y))

    def _optimum(self, family: Family, progress: Progress) -> _Optimum:
        if family not in self._optima:
            self._optima[family] = self._search(family, progress)
        return self._optima[family]

    def _search(self, family: Family, progress: Progress) -> _Optimum:
        """At α = 0 the optimum is the nested family's, and so is its likelihood."""
        likelihood = AbsorbedLikelihood(family, self.panel, self.within(progress).basis.columns)
        if (start := self._from_subsample(likelihood, progress)) is not None:
            return likelihood, maximise(likelihood, start, progress)
        if not (family.nested and (dispersion := family.dispersion)):
            return likelihood, maximise(likelihood, self._rough(likelihood, progress), progress)
        simpler, below = nested = self._optimum(family.nested, progress)
        rows, mean = self.panel.rows, simpler.family.mean(simpler.eta(below.theta))
        ratio = rows.total((rows.y - mean) ** 2) / rows.total(mean)
        ratio = float(np.clip(ratio, 0.5 if dispersion.poisson_inside else 1.05, 1e12))
        typical = rows.total(mean**2) / rows.total(mean)

        def from_phi(phi: float, to_beat: float) -> Point:
            start = np.insert(below.theta, likelihood.spans[DISPERSION].start, phi)
            return maximise(likelihood, start, progress, to_beat)

        point = from_phi(dispersion.from_ratio(ratio, typical), below.loglik)
        # With few rows for each level, a much wider spread can be a second optimum.
        if point.loglik < below.loglik + FAINT:
            wide = maximise(
                likelihood, self._rough(likelihood, progress), progress, max(point.loglik, below.loglik)
            )
            point = wide if wide.loglik > point.loglik + TIE else point
        if point.loglik < below.loglik + 1e-4:  # the nested fit stands only if no slope leads up from it
            beside = 0.0 if dispersion.poisson_inside else dispersion.from_ratio(1.002, typical)
            point = max(point, from_phi(beside, below.loglik), key=lambda own: own.loglik)
        is_at_edge = not dispersion.poisson_inside and point.loglik < below.loglik + TIE + rows.rounding
        return nested if is_at_edge else (likelihood, point)

    @cached_property
    def _subsample(self) -> "AbsorbedEffects | None":
        """Whole levels of the widest column, if the rows are many and the other columns have few levels."""
        rows, crossing = self.panel.rows, self.panel.crossing
        levels = crossing.counts[0] * _SUBSAMPLE_ROWS // len(rows)
        if len(rows) < _SUBSAMPLE_FROM or levels < _FEWEST_LEVELS or not crossing.is_factorised:
            return None
        is_picked = np.random.default_rng(0).permutation(crossing.counts[0]) < levels
        picked = np.sort(rows.order[is_picked[crossing.codes[0]]])
        if len(picked) >= _SUBSAMPLE_FROM:  # a few levels hold most of the rows
            return None
        return AbsorbedEffects(self.sample.take(picked), self.designs, self.link)

    def _from_subsample(self, likelihood: AbsorbedLikelihood, progress: Progress) -> Floats | None:
        """None unless the optimum there is regular, and far above the nested family's."""
        if not (few := self._subsample):
            return None
        family, within = likelihood.family, self.within(progress)
        try:
            own, point = few._optimum(family, progress)
            checked = examine_rest(own, point)
        except (Unsolved, InputError):
            return None
        basis = few.within(progress).basis
        if not checked or checked[1].flat.size or not np.array_equal(basis.kept, within.basis.kept):
            return None
        if family.nested and point.loglik < few._optimum(family.nested, progress)[1].loglik + OUT_OF_REACH:
            return None
        slopes = within.from_design @ basis.to_design @ point.theta[own.spans[COUNT]]
        return self._start(likelihood, slopes, own.phi(point.theta), progress)

    def _rough(self, likelihood: AbsorbedLikelihood, progress: Progress) -> Floats:
        """With least-squares slopes."""
        rows = self.panel.rows
        linked = likelihood.family.link(rows.y + 0.5) - (0.0 if rows.offset is None else rows.offset)
        return self._start(likelihood, self.within(progress).basis.project(linked), 0.0, progress)

    def _start(
        self, likelihood: AbsorbedLikelihood, slopes: Floats, phi: float, progress: Progress
    ) -> Floats:
        """For each column in turn, and the widest once more, the effects that match its levels' totals."""
        rows, crossing = self.panel.rows, self.panel.crossing
        eta = self.within(progress).basis.times(slopes) + (0.0 if rows.offset is None else rows.offset)
        expected, effects = rows.frequencies * np.exp(eta - eta.max()), np.zeros(crossing.size)
        observed = crossing.sums(rows.frequencies * rows.y)
        for j in (*range(len(crossing.codes)), 0):
            codes, span = crossing.codes[j], crossing.spans[j]
            factors = observed[span] / np.bincount(codes, expected)
            expected *= factors[codes]
            effects[span] += np.log(factors)
        effects[crossing.spans[0]] -= eta.max()
        start = np.full(likelihood.size, phi)
        start[likelihood.spans[COUNT]] = slopes
        start[likelihood.spans[EFFECTS]] = effects * likelihood.scales
        return start
