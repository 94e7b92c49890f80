"""The climbs of one model, and the choice among the peaks that they reach."""

from collections.abc import Iterable, Mapping

import numpy as np

from engine.fitting import starts
from engine.fitting.basis import constant_basis
from engine.fitting.likelihood import Likelihood, Point
from engine.fitting.newton import climb
from engine.fitting.optimum import Peak
from engine.fitting.starts import Parts
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.structures.links import Link

_TIE = 1e-7
_FAINT = 10.0  # a gain in log-likelihood from inflation, below which other peaks may rival the one found


class Contest:
    def __init__(
        self, likelihood: Likelihood, link: Link, nested: Mapping[Model, Peak], progress: Progress
    ) -> None:
        self._likelihood, self._link, self._nested, self._progress = likelihood, link, nested, progress
        self._model = likelihood.model
        dispersion = self._model.family.dispersion
        self._edges = [
            peak
            for simpler, peak in nested.items()
            if simpler.family is self._model.family or not (dispersion and dispersion.poisson_inside)
        ]
        self._floor = max((peak.loglik for peak in nested.values()), default=-np.inf)
        self._found: list[Peak] = []

    def _climb_from(self, beginnings: Iterable[Parts]) -> None:
        for parts in beginnings:
            to_beat = max((p.loglik for p in self._edges + self._found if not p.spurious), default=-np.inf)
            start = starts.assemble(self._likelihood, parts)
            point = climb(self._likelihood, start, self._progress, to_beat, self._is_spurious)
            self._found.append(Peak(self._likelihood, point))

    def continue_from(self, peaks: Iterable[Peak]) -> None:
        """Climb from peaks that were found on a subsample."""
        self._climb_from(starts.released(peak, self._link) for peak in peaks)

    def explore(self, widely: bool) -> None:
        """Climb from the nested models' peaks and, if `widely`, from wherever another peak may lie."""
        likelihood, link = self._likelihood, self._link
        base: Parts = {}
        has_one_spike = len(self._model.structure.spikes) == 1
        without_inflation = -np.inf
        for simpler, peak in self._nested.items():
            parts = starts.released(peak, link)
            start = starts.from_nested(likelihood, link, parts, peak.predictive())
            self._climb_from([start])
            if simpler.family is self._model.family:
                base, without_inflation = {**start, **base, **parts}, max(without_inflation, peak.loglik)
        rough = starts.rough(likelihood, link)
        if not self._found or (widely and not self._model.structure.inflated):
            self._climb_from([rough])
        if widely and self._model.structure.inflated:
            self._climb_from([base] if base and not has_one_spike else [])
            self._climb_from(starts.without_spikes(likelihood, base or rough, self._progress))
            self._climb_from(starts.tilted(likelihood, link, base or rough))
            top = max(self._found, key=lambda peak: (not peak.spurious, peak.loglik))
            # With two spikes, the nested models have searched each of them this widely already.
            if has_one_spike and (top.loglik < without_inflation + _FAINT or top.at_edge):
                self._climb_from(starts.scattered(likelihood, link, starts.released(top, link)))

    def ranking(self) -> list[Peak]:
        """The best regular peak, which is never below a nested model's; then the others that were found."""
        likelihood, link, found = self._likelihood, self._link, self._found
        if all(peak.loglik == -np.inf for peak in self._edges + found):
            self._climb_from([starts.rough(likelihood, link)])
        for peak in self._nested.values():  # a nested peak stands only if no slope leads up from it
            if all(own.loglik < peak.loglik + 1e-4 or own.spurious for own in found):
                self._climb_from([starts.beside(likelihood, link, peak)])
        best = self._best()
        if best.likelihood is not likelihood and any(peak.spurious for peak in found):
            self._floor = max(self._floor, self._with_constant_inflation(best))
            best = self._best()
        if best.spurious or best.loglik < self._floor - _TIE:  # nothing regular: finish the abandoned climbs
            for place, peak in enumerate(found):
                if peak.spurious:
                    found[place] = Peak(likelihood, climb(likelihood, peak.point.theta, self._progress))
            best = self._best()
        elif best.has_infinite_coefficient and best.likelihood is likelihood:
            self._climb_from([starts.released(best, link)])  # a long step may have overshot a finite peak
            best = self._best()
        return [best, *sorted((peak for peak in found if peak is not best), key=lambda peak: -peak.loglik)]

    def _is_spurious(self, point: Point) -> bool:
        return Peak(self._likelihood, point).spurious

    def _best(self) -> Peak:
        """The highest that is not spurious. A tie goes to a finished climb, and then to a nested model."""
        tie = _TIE + self._likelihood.rows.rounding
        eligible = [peak for peak in self._edges + self._found if peak.loglik >= self._floor - tie]
        eligible = [peak for peak in eligible if not peak.spurious] or eligible or self._found
        top = max(peak.loglik for peak in eligible)
        level = [peak for peak in eligible if peak.loglik >= top - tie]
        return min(level, key=lambda peak: (peak.curvature is None, peak.likelihood.size))

    def _with_constant_inflation(self, edge: Peak) -> float:
        """The log-likelihood of that nested model. If it is above the edge's, π = 0 is no maximum."""
        own = self._likelihood
        added = set(self._model.parts) - set(edge.likelihood.model.parts)
        bases = {**own.bases, **dict.fromkeys(added, constant_basis(len(own.rows)))}
        constant = Likelihood(self._model, own.law, own.rows, bases)
        start = starts.assemble(constant, starts.beside(constant, self._link, edge))
        return climb(constant, start, self._progress, edge.loglik).loglik
