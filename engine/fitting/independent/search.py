"""Finds and remembers the optima of models that share rows and bases, each after those nested in it."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache

import numpy as np

from engine.arrays import Indices
from engine.families.terms import COUNT
from engine.fitting.basis import Basis
from engine.fitting.independent import starts
from engine.fitting.independent.faint import FaintSpike
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.multistart import FAINT, OUT_OF_REACH, Multistart
from engine.fitting.independent.optimum import Optimum
from engine.fitting.independent.rows import Rows
from engine.fitting.independent.runs import Runs
from engine.progress import Progress
from engine.spec import LinkName
from engine.structures.catalogue import K, Model
from engine.structures.distribution import CountDistribution
from engine.structures.links import LINKS

_SUBSAMPLE_ROWS, _SUBSAMPLE_ROWS_PER_COEFFICIENT = 12_000, 30
_STAGE = 10  # the subsample on the way to very many rows has one in so many
_WELL_DETERMINED = 1.5  # an `Optimum.error`
_RIVAL_GAP, _HOPELESS, _MOST_RIVALS = 6.0, 200.0, 3

BasisFor = Callable[[Model, str, Progress], Basis]


class Likelihoods:
    """How a search makes each model's likelihood, and its subsample."""

    thins_in_stages = True

    def names(self, model: Model) -> tuple[str, ...]:
        """Of its blocks of parameters."""
        return model.all_parts

    def build(
        self, model: Model, distribution: CountDistribution, rows: Rows, bases: Mapping[str, Basis]
    ) -> Likelihood:
        return Likelihood(model, distribution, rows, bases)

    def thinned(self, rows: Rows, size: int, k: int | None, count: Basis) -> tuple[Indices, Rows]:
        """With enough rows of each rare level, whose coefficient would otherwise be lost or infinite."""
        usual = _subsample_size(count) / _SUBSAMPLE_ROWS_PER_COEFFICIENT
        if count.reach**2 <= usual:
            return rows.thinned(size, k)
        return rows.thinned(size, k, np.maximum(count.leverages() / usual, 1))


class Search:
    def __init__(
        self,
        rows: Rows,
        basis_for: BasisFor,
        link: LinkName,
        thorough: bool,
        likelihoods: Likelihoods,
        top: float,
    ) -> None:
        self._likelihoods, self._top = likelihoods, top
        self._rows, self._basis_for, self._link, self.thorough = rows, basis_for, link, thorough
        self._rankings: dict[tuple[Model, int | None], list[Optimum]] = {}
        self._runs: dict[tuple[Model, int | None], Runs] = {}
        self._subsamples: dict[tuple[int, int | None], Search] = {}

    def ranking(self, model: Model, k: int | None, progress: Progress) -> list[Optimum]:
        """The model's best regular optimum, and then the others that were found."""
        key = (model, k if K in model.parts else None)
        if key not in self._rankings:
            self._rankings[key] = self._multistart(*key, progress)
        return self._rankings[key]

    def first_look(self, model: Model, k: int | None, like: Model, progress: Progress) -> float:
        """An inflated model's maximum by one run from that of another family; ∞ if that leaves a doubt.

        Other optima seldom rival one at which the inflation is strong and no parameter is at an edge.
        """
        known = self._rankings.get((like, k))
        if not (known and model.structure.inflated and model.family.dispersion) or self._subsamples:
            return math.inf
        if known[0].likelihood.model.all_parts != model.all_parts or known[0].spurious or known[0].at_edge:
            return math.inf
        runs = self._runs_of(model, k, progress)
        parts = starts.from_other_family(runs.likelihood, LINKS[self._link], known[0])
        (end,) = runs.follow([starts.assemble(runs.likelihood, parts)], lambda: -math.inf, progress, False)
        plain = self.ranking(Model(model.family), None, progress)[0]
        is_clear = end.curvature and not (end.at_edge or end.spurious) and end.loglik > plain.loglik + FAINT
        return end.loglik if is_clear else math.inf

    def borrow_plain(self, other: "Search") -> None:
        """The optima of models with a count part alone, from a search with the same rows and count terms."""
        self._rankings |= {key: found for key, found in other._rankings.items() if len(key[0].parts) == 1}

    def resume(self, other: "Search") -> None:
        """Keep the runs of a less thorough search of the same problem."""
        self._runs = other._runs

    def _multistart(self, model: Model, k: int | None, progress: Progress) -> list[Optimum]:
        bases = self._bases(model, progress)
        simpler = [
            own
            for own in model.simpler()
            if all(bases[part].has_constant for part in set(model.parts) - set(own.parts))
        ]
        size, rivals, gains = _subsample_size(bases[COUNT]), [], dict.fromkeys(simpler, 0.0)
        if len(self._rows) > 3 * size:  # search a few rows, and take only their best optima on to all
            few = self._on_subsample(bases[COUNT], size)
            rivals = _rivals(few.ranking(model, k, progress))
            gains = {own: rivals[0].loglik - few.ranking(own, k, progress)[0].loglik for own in simpler}
        nested = {own: self.ranking(own, k, progress)[0] for own in simpler if not gains[own] > OUT_OF_REACH}
        runs, link = self._runs_of(model, k, progress), LINKS[self._link]
        if not rivals:
            multistart = Multistart(runs, link, nested, progress)
            multistart.explore(self.thorough)
            return multistart.ranking()
        exact, found = runs.likelihood, [own for own in rivals if own.likelihood.model == model]
        faint = [top for own, top in nested.items() if gains[own] < FAINT and FaintSpike.suits(exact, top)]
        if faint:
            runs = Runs(exact, guide=Runs(FaintSpike(exact, faint[0], link, progress)))
        multistart, more = Multistart(runs, link, nested, progress), len(self._rows) // _STAGE
        if found and self._likelihoods.thins_in_stages and more > 3 * size and not faint:
            stage = self._on_subsample(bases[COUNT], more, k)
            multistart.continue_from(stage._refined(found, model, k, progress))
        else:
            multistart.continue_from(found)
            if found and self.thorough:
                multistart.try_long_tails()
        if self.thorough:
            multistart.try_flat_spikes()
        return multistart.ranking()

    def _refined(
        self, optima: list[Optimum], model: Model, k: int | None, progress: Progress
    ) -> Iterator[Optimum]:
        """Where each optimum of fewer rows leads on these, if these determine that well.

        A faint spike is far from where a few rows put it, and these steps are cheaper than those on all.
        """
        runs = Runs(self._runs_of(model, k, progress).likelihood, is_patient=False)
        for optimum in optima:
            multistart = Multistart(runs, LINKS[self._link], {}, progress)
            multistart.continue_from([optimum])
            end = multistart.top()
            yield end if _is_well_determined(end) else optimum
            if optimum is optima[0] and self.thorough:
                yield from filter(_is_well_determined, _rivals([end, *multistart.try_long_tails()])[1:])

    def _bases(self, model: Model, progress: Progress) -> dict[str, Basis]:
        return {part: self._basis_for(model, part, progress) for part in self._likelihoods.names(model)}

    def _runs_of(self, model: Model, k: int | None, progress: Progress) -> Runs:
        if (model, k) not in self._runs:
            distribution, bases = model.distribution(k, self._link, self._top), self._bases(model, progress)
            self._runs[model, k] = Runs(self._likelihoods.build(model, distribution, self._rows, bases))
        return self._runs[model, k]

    def _on_subsample(self, count: Basis, size: int, k: int | None = None) -> "Search":
        if (size, k) not in self._subsamples:
            picked, rows = self._likelihoods.thinned(self._rows, size, k, count)
            basis_for, thinned = self._basis_for, cache(lambda basis: basis.take(picked))
            self._subsamples[size, k] = Search(
                rows,
                lambda *key: thinned(basis_for(*key)),
                self._link,
                self.thorough,
                self._likelihoods,
                self._top,
            )
        return self._subsamples[size, k]


def _subsample_size(count: Basis) -> int:
    return max(_SUBSAMPLE_ROWS, _SUBSAMPLE_ROWS_PER_COEFFICIENT * count.rank)


def _is_well_determined(end: Optimum) -> bool:
    return end.error < _WELL_DETERMINED and not (end.spurious or end.has_infinite_coefficient)


def _rivals(ranking: list[Optimum]) -> list[Optimum]:
    """The winner, and the distinct regular optima that might overtake it on more rows."""
    rivals = ranking[:1]
    for optimum in ranking[1:]:
        is_new = all(abs(optimum.loglik - rival.loglik) > 0.01 for rival in rivals)
        if is_new and _may_overtake(optimum, rivals[0]) and not (optimum.spurious or optimum.at_edge):
            rivals.append(optimum)
    return rivals[:_MOST_RIVALS]


def _may_overtake(optimum: Optimum, winner: Optimum) -> bool:
    """It is close; or it fits the rows so differently that the winner's lead may be luck of the draw.

    The second holds too for a run that was stopped just short of its top, as unable to win.
    """
    lead, rows = winner.loglik - optimum.loglik, winner.likelihood.rows
    if lead < _RIVAL_GAP and optimum.curvature:
        return True
    if optimum.likelihood.has_random_effects or not lead < _HOPELESS:
        return False
    leads = rows.frequencies * (winner.predictive().log_pmf(rows.y) - optimum.predictive().log_pmf(rows.y))
    return max(lead, 2 * _RIVAL_GAP) < 3 * float(leads.std()) * math.sqrt(len(rows))
