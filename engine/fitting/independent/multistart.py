"""One model maximised from several starts, and the choice among the optima that they reach."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from engine.families.terms import DISPERSION
from engine.fitting.independent import starts
from engine.fitting.independent.optimum import Optimum
from engine.fitting.independent.runs import Runs
from engine.fitting.independent.starts import Parts
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.structures.links import Link

TIE = 1e-7
FAINT = 10.0  # a gain in log-likelihood from inflation, below which other optima may rival the one found
OUT_OF_REACH = 50.0  # a nested model that is this far behind on a subsample cannot win on all the rows


class Multistart:
    def __init__(self, runs: Runs, link: Link, nested: Mapping[Model, Optimum], progress: Progress) -> None:
        self._runs, self._link, self._nested, self._progress = runs, link, nested, progress
        self._likelihood, self._model = runs.likelihood, runs.likelihood.model
        dispersion = self._model.family.dispersion
        self._edges = [
            optimum
            for simpler, optimum in nested.items()
            if simpler.family is self._model.family or not (dispersion and dispersion.poisson_inside)
        ]
        self._floor = max((optimum.loglik for optimum in nested.values()), default=-np.inf)
        self._found: list[Optimum] = []

    def _maximise_from(self, beginnings: Iterable[Parts], may_join: bool = False) -> None:
        thetas = (starts.assemble(self._likelihood, parts) for parts in beginnings)
        for optimum in self._runs.follow(thetas, self._to_beat, self._progress, may_join):
            self._found.append(optimum)  # one by one, since each may raise the bar for the next

    def _to_beat(self) -> float:
        return max((own.loglik for own in self._edges + self._found if not own.spurious), default=-np.inf)

    def _try_out(self, beginnings: Sequence[Parts]) -> None:
        """Starts that mostly lead to an optimum that is known."""
        if not beginnings:
            return
        top = self.top()
        worthwhile = self._likelihood.shortlist(beginnings, top.point, self._progress)
        if not (top.at_geometric_limit and self._model.structure.inflated):
            self._maximise_from(worthwhile, may_join=True)
            return
        # Each would take some ten steps back to ν = 0. So they start there, and leave it only if they rise.
        first, limit = len(self._found), {DISPERSION: starts.at_the_limit(top)[DISPERSION]}
        self._maximise_from(({**parts, **limit} for parts in worthwhile), may_join=True)
        place = self._likelihood.spans[DISPERSION].start
        rising = [end for end in self._found[first:] if end.point.score[place] > 0]
        self._maximise_from((starts.released(end, self._link) for end in rising), may_join=True)

    def top(self) -> Optimum:
        return max(self._found, key=lambda optimum: (not optimum.spurious, optimum.loglik))

    def continue_from(self, optima: Iterable[Optimum]) -> None:
        """Start from optima that were found on a subsample."""
        for optimum in optima:
            if optimum.at_geometric_limit:  # from further in, the way back to it takes some 20 passes
                self._maximise_from([starts.at_the_limit(optimum)])
                if self._found[-1].at_geometric_limit:
                    continue
            self._maximise_from([starts.released(optimum, self._link)], may_join=True)

    def explore(self, thorough: bool) -> None:
        """Start from the nested models' optima and, if `thorough`, from wherever another optimum may lie."""
        likelihood, link = self._likelihood, self._link
        base: Parts = {}
        has_one_spike = len(self._model.structure.spikes) == 1
        without_inflation, usual = -np.inf, []
        for simpler, optimum in self._nested.items():
            parts = starts.released(optimum, link)
            usual.append(start := starts.from_nested(likelihood, link, parts, optimum.predictive()))
            if simpler.family is self._model.family:
                base, without_inflation = {**start, **base, **parts}, max(without_inflation, optimum.loglik)
        self._maximise_from(usual, may_join=True)
        rough = starts.rough(likelihood, link)
        if not self._found:
            self._maximise_from([rough])
        elif thorough and not self._model.structure.inflated:
            self._try_out([rough])
        if thorough and self._model.structure.inflated:
            self._maximise_from([base] if base and not has_one_spike else [])
            self._try_out(starts.without_spikes(likelihood, base or rough, self._progress))
            self._try_out(starts.tilted(likelihood, link, base or rough, self._unsettled()))
            top = self.top()
            # With two spikes, the nested models have searched each of them this widely already.
            if has_one_spike and (top.loglik < without_inflation + FAINT or top.at_telling_edge):
                self._try_out(starts.scattered(likelihood, link, starts.released(top, link)))
            self.try_long_tails()
        if thorough:
            self._maximise_from(likelihood.further_starts(self.top().point, self._progress))

    def try_long_tails(self) -> list[Optimum]:
        """Where those starts end. A few rows decide it, so a small subsample's answer is not enough."""
        first, likelihood, link = len(self._found), self._likelihood, self._link
        if self._model.structure.inflated and any(
            likelihood.bases[part].long_tails for part in self._model.parts
        ):
            self._try_out(starts.against_long_tails(likelihood, link, starts.released(self.top(), link)))
        return self._found[first:]

    def try_flat_spikes(self) -> None:
        """Starts that owe nothing to a subsample, which cannot see a faint spike and points to bumps."""
        top = max((own.loglik for own in self._found), default=-np.inf)
        for simpler, optimum in self._nested.items():
            if simpler.family is self._model.family and top < optimum.loglik + FAINT:
                self._maximise_from([starts.beside(self._likelihood, self._link, optimum)], may_join=True)

    def _unsettled(self) -> list[str]:
        """The spikes, but for a strong one beside a faint one: a nested model has searched that already."""
        spikes, top = list(self._model.structure.spikes), self.top()
        gains = {
            part: top.loglik - optimum.loglik
            for simpler, optimum in self._nested.items()
            for part in spikes
            if part not in simpler.parts
        }
        faint = any(gain < FAINT for gain in gains.values())
        return [part for part in spikes if not (faint and gains.get(part, 0) > OUT_OF_REACH)]

    def ranking(self) -> list[Optimum]:
        """The best regular optimum, which is never below a nested model's; then the others."""
        likelihood, link, found = self._likelihood, self._link, self._found
        if all(optimum.loglik == -np.inf for optimum in self._edges + found):
            self._maximise_from([starts.rough(likelihood, link)])
        for optimum in self._nested.values():  # it stands only if no slope leads up from it
            if all(own.loglik < optimum.loglik + 1e-4 or own.spurious for own in found):
                self._maximise_from([starts.beside(likelihood, link, optimum)])
        best = self._best()
        if best.likelihood is not likelihood and any(optimum.spurious for optimum in found):
            self._floor = max(self._floor, self._with_constant_inflation(best))
            best = self._best()
        if best.spurious or best.loglik < self._floor - TIE:  # nothing regular: finish the abandoned runs
            for place, optimum in enumerate(found):
                if optimum.spurious:
                    found[place] = Optimum(
                        likelihood, likelihood.maximise(optimum.point.theta, self._progress)
                    )
            best = self._best()
        elif best.has_infinite_coefficient and best.likelihood is likelihood:
            self._maximise_from(
                [starts.released(best, link)]
            )  # a long step may have overshot a finite optimum
            best = self._best()
        others = (optimum for optimum in found if optimum is not best)
        return [best, *sorted(others, key=lambda optimum: -optimum.loglik)]

    def _best(self) -> Optimum:
        """The highest that is not spurious. A tie goes to a converged run, and then to a nested model."""
        tie = TIE + self._likelihood.rounding
        eligible = [optimum for optimum in self._edges + self._found if optimum.loglik >= self._floor - tie]
        eligible = [optimum for optimum in eligible if not optimum.spurious] or eligible or self._found
        top = max(optimum.loglik for optimum in eligible)
        level = [optimum for optimum in eligible if optimum.loglik >= top - tie]
        return min(level, key=lambda optimum: (optimum.curvature is None, optimum.likelihood.size))

    def _with_constant_inflation(self, edge: Optimum) -> float:
        """The log-likelihood of that nested model. If it is above the edge's, π = 0 is no maximum."""
        own = self._likelihood
        added = set(self._model.parts) - set(edge.likelihood.model.parts)
        bases = {**own.bases, **dict.fromkeys(added, own.rows.constant)}
        constant = own.with_bases(bases)
        start = starts.assemble(constant, starts.beside(constant, self._link, edge))
        return constant.maximise(start, self._progress, edge.loglik).loglik
