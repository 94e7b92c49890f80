"""Fit distributions to one column, overall or in each group, test them and rank them."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.analyses.distributions.fitting.base import (
    TOO_WIDE,
    CannotFit,
    Distribution,
    Fitted,
    Unfitted,
    solve,
)
from engine.analyses.distributions.fitting.comparing import Standing, best_of, compare_pairs, standings
from engine.analyses.distributions.fitting.goodness import (
    Replication,
    bootstrap_p,
    held_out_p,
    ks_distance,
    simulated_distance,
)
from engine.analyses.distributions.fitting.values import at_values, hold_out, rounding_step
from engine.analyses.distributions.rows import Selection, select
from engine.analyses.distributions.spec import DistributionSpec
from engine.data.dataset import Dataset
from engine.data.tally import Tally
from engine.errors import InputError
from engine.formula.sample import Sample
from engine.inference.hypotheses.bootstrap import check_simulation
from engine.inference.hypotheses.result import Test
from engine.progress import Progress

LARGEST_HOLDOUT = 0.9


@dataclass(frozen=True, eq=False)
class Group:
    name: str | None
    """None for the whole column."""
    tally: Tally
    """The values that were fitted."""
    n_held_out: int
    zeros: int
    negatives: int
    """How many values were set aside because no distribution in the analysis can take them."""
    outcomes: tuple[Fitted | Unfitted, ...]
    tests: tuple[Test[str], ...]

    @property
    def fits(self) -> tuple[Fitted, ...]:
        return tuple(outcome for outcome in self.outcomes if isinstance(outcome, Fitted))

    @cached_property
    def best(self) -> Fitted | None:
        return best_of(self.fits)

    def fit(self, name: str) -> Fitted | None:
        return next((fit for fit in self.fits if fit.name == name), None)


@dataclass(frozen=True, eq=False)
class DistributionResult:
    spec: DistributionSpec
    selection: Selection
    groups: tuple[Group, ...]
    grid: float | None
    """The step to which the measurements were rounded, if ties show one."""
    _pooled: list[Group] = field(default_factory=list)

    @property
    def sample(self) -> Sample:
        return self.selection.sample

    @property
    def dataset(self) -> Dataset:
        return self.sample.dataset

    @property
    def n_used(self) -> int:
        return sum(group.tally.n + group.n_held_out for group in self.groups)

    @property
    def rows_used(self) -> int:
        return len(self.sample.y) if self.selection.discrete else int(np.sum(self.sample.y > 0))

    @cached_property
    def ranked(self) -> tuple[Group, ...]:
        """Without tiny and constant groups, in which the simplest distribution would win unopposed."""
        usable = [group for group in self.groups if group.fits]
        most = max(fit.distribution.n_params for group in usable for fit in group.fits)
        return tuple([g for g in usable if g.tally.n > most and len(g.tally.values) > 1] or usable)

    @cached_property
    def ranking(self) -> tuple[Standing, ...]:
        return standings([group.outcomes for group in self.ranked])

    @cached_property
    def best(self) -> Distribution:
        if len(self.ranked) == 1 and (fit := self.ranked[0].best):
            return fit.distribution
        return self.by_aic[0].distribution

    @property
    def by_aic(self) -> list[Standing]:
        """The best first. BIC breaks a tie."""
        return sorted(self.ranking, key=lambda one: (one.mean["aic"], one.mean["bic"]))

    @property
    def ks_method(self) -> str | None:
        """Where the p of the KS test comes from."""
        if self.spec.bootstrap:
            return "bootstrap"
        return "held-out" if self.spec.holdout and not self.selection.discrete else None

    @property
    def detailed(self) -> Group | None:
        """The group examined in detail: the one chosen, or the whole column if there are no groups."""
        wanted = self.spec.group if self.spec.by else None
        return next((group for group in self.groups if group.name == wanted), None)

    def plotted(self, progress: Progress) -> Group:
        """The detailed group, or else all the groups together, which are fitted when first wanted."""
        if self.detailed:
            return self.detailed
        if not self._pooled:
            whole = replace(self.spec, holdout=0.0)
            self._pooled.append(_fit_group(None, self.selection.tally, self.selection, whole, progress))
        return self._pooled[0]


def run_distributions(
    dataset: Dataset, spec: DistributionSpec, progress: Progress, previous: DistributionResult | None = None
) -> DistributionResult:
    _check(spec)
    if previous and previous.dataset is dataset and replace(previous.spec, group=spec.group) == spec:
        return replace(previous, spec=spec)
    progress.report("Preparing the data")
    selection = select(dataset, spec)
    groups = []
    for done, (name, values) in enumerate(selection.groups()):
        if spec.by:
            progress.report(
                f"Fitting group {done + 1:,} of {len(selection.levels):,}", done / len(selection.levels)
            )
        groups.append(_fit_group(name, values, selection, spec, progress))
    if not any(group.fits for group in groups):
        reasons = dict.fromkeys(o.reason for g in groups for o in g.outcomes if isinstance(o, Unfitted))
        raise InputError(
            f"No distribution could be fitted to “{spec.column}”. " + " ".join(list(reasons)[:3])
        )
    grid = None if selection.discrete else rounding_step(selection.tally.positive)
    if spec.bootstrap:
        groups = list(_bootstrapped(groups, spec, grid, progress))
    return DistributionResult(spec, selection, tuple(groups), grid)


def _check(spec: DistributionSpec) -> None:
    if not 0 <= spec.holdout <= LARGEST_HOLDOUT:
        raise InputError(f"The share to hold out must be from 0 to {LARGEST_HOLDOUT}, not {spec.holdout:g}.")
    check_simulation(spec.bootstrap, spec.seed)


def _stream(seed: int, *names: str | None) -> np.random.Generator:
    """Its own for each group and distribution, so that a result does not depend on what else was fitted."""
    return np.random.default_rng(
        [seed, *(zlib.crc32((name or "").encode(errors="replace")) for name in names)]
    )


def _fit_group(
    name: str | None, values: Tally, selection: Selection, spec: DistributionSpec, progress: Progress
) -> Group:
    fitted = tested = values if selection.discrete else values.positive
    zeros = values.zeros - fitted.zeros
    negatives = values.n - fitted.n - zeros
    if spec.holdout:
        fitted, tested = hold_out(fitted, spec.holdout, _stream(spec.seed, name))
    outcomes: list[Fitted | Unfitted] = []
    for done, distribution in enumerate(selection.distributions):
        if name is None:
            progress.report(f"Fitting {distribution.title}", done / len(selection.distributions))
        try:
            outcomes.append(_fit(distribution, fitted, tested, spec, progress))
        except CannotFit as refusal:
            outcomes.append(Unfitted(distribution, str(refusal)))
    tests = tuple(compare_pairs([o for o in outcomes if isinstance(o, Fitted)], fitted, progress))
    return Group(name, fitted, tested.n if spec.holdout else 0, zeros, negatives, tuple(outcomes), tests)


def _fit(
    distribution: Distribution, fitted: Tally, tested: Tally, spec: DistributionSpec, progress: Progress
) -> Fitted:
    solution = solve(distribution, fitted, progress)
    if not tested.n:
        raise CannotFit("There are too few values to hold any out.")
    loglik = float(fitted.frequencies @ at_values(solution.curve.log_density, fitted, progress))
    ks = ks_distance(solution.curve, tested, distribution.discrete, progress)
    if not math.isfinite(loglik + ks):
        raise CannotFit(TOO_WIDE)
    is_quick = spec.holdout and not spec.bootstrap and not distribution.discrete
    return Fitted(
        distribution, solution, fitted.n, loglik, ks, held_out_p(ks, tested.n) if is_quick else None
    )


def _bootstrapped(
    groups: list[Group], spec: DistributionSpec, grid: float | None, progress: Progress
) -> Iterator[Group]:
    total, done = spec.bootstrap * sum(len(group.fits) for group in groups), 0
    for group in groups:
        outcomes = list(group.outcomes)
        like = Replication(group.n_held_out, grid)
        for fit in group.fits:
            rng, distances = _stream(spec.seed, group.name, fit.name), []
            for _ in range(spec.bootstrap):
                progress.report(f"Bootstrap: {fit.distribution.title}", done / total)
                distances.append(simulated_distance(fit, like, rng, progress))
                done += 1
            outcomes[outcomes.index(fit)] = replace(fit, ks_p=bootstrap_p(fit.ks, distances))
        yield replace(group, outcomes=tuple(outcomes))
