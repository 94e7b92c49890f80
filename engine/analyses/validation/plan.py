"""What every model in a validation shares: the rows, the folds, and the shuffles that measure importance."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.analyses.validation.features import Inputs
from engine.analyses.validation.grouping import find_grouping
from engine.analyses.validation.spec import ValidationSpec
from engine.analyses.validation.splits import (
    LastRows,
    LaterOfNewUnits,
    Splitter,
    Units,
    fewest_units,
    make_splitter,
    subsample,
)
from engine.arrays import Floats, Indices, Mask
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.fitting.estimators import estimator_for
from engine.fitting.fit import Estimator
from engine.formula.design import Designs, Levels
from engine.formula.ready_made import ReadyMade
from engine.formula.sample import Sample
from engine.inference.scores import Scores, score
from engine.progress import Progress
from engine.timeseries.naive import naive_errors
from engine.timeseries.timeline import arrange
from engine.timeseries.words import past_of

MAX_FOLDS = 100
_ORIGINS = {"trend": "trend", "step": "intervention", "ramp": "intervention"}


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    """From 1, as users see it."""
    train: Sample
    test: Sample
    """A level that `train` lacks has been replaced by a typical one."""
    units: Units
    """Of the training rows."""
    seed: int


@dataclass(frozen=True, eq=False)
class Tested:
    """The test rows of one fold."""

    number: int
    rows: Indices
    weights: Floats
    n_train: int
    stand_ins: Mapping[str, Floats]
    """New values for the columns in which some test rows have a level that training lacks."""


class Plan:
    def __init__(self, dataset: Dataset, spec: ValidationSpec, progress: Progress) -> None:
        progress.report("Dividing the rows")
        _check(spec)
        # Predictions do not depend on reference levels.
        self.source, self.spec, regression = dataset, spec, replace(spec.regression, references=())
        self.arranged = arranged = arrange(dataset, replace(regression, holdout_last=0), own=spec)
        self.sample, self.designs, self.timeline = arranged.sample, arranged.designs, arranged.timeline
        progress.check()
        self.grouping = find_grouping(arranged, spec, progress)
        self.units = self.grouping.units
        self.n_folds = count = self._n_folds()
        if spec.holdout_last and (last := arrange(dataset, regression).held_out):
            self._splitter: Splitter = LastRows(
                self.units.frequencies, np.isin(self.sample.positions, last.positions)
            )
        elif self.is_panel:
            self._splitter = panel = LaterOfNewUnits(self.units, spec.folds, spec.seed)
            self.n_folds = count = panel.folds
        else:
            _check_enough(self.units, count, spec)
            self._splitter = make_splitter(self.units, count, spec.holdout, spec.seed)
        self.tested: list[Tested] = []
        self.skipped: dict[int, str] = {}
        """Folds on which no model can be judged, and why."""
        self.unseen: Counter[str] = Counter()
        """For a column or an interaction, the test observations in a level that their training rows lack."""
        self.straddling = 0
        """Clusters with rows on both sides, which only holding out the last rows allows."""
        for number in range(1, count + 1):
            progress.check()
            self._add_fold(number)
        if not self.tested:
            raise InputError(f"The rows cannot be divided in this way: {self.skipped[1]}.")

    def estimator(self, rows: Sample) -> Estimator:
        return estimator_for(rows, self.designs, self.spec.link, self.spec.integration)

    def folds(self) -> Iterator[Fold]:
        """Built when wanted, since all of them together would copy the data many times."""
        for tested in self.tested:
            train = self._splitter.split(tested.number - 1).train
            test = replace(self.sample.take(tested.rows), weights=tested.weights)
            for name, values in tested.stand_ins.items():
                test = replace(test, frame=test.frame.with_column(name, values))
            seed = int(np.random.default_rng([self.spec.seed, tested.number]).integers(2**31))
            units = self.units.take(np.flatnonzero(train), train[train > 0])
            if self.is_panel:  # tuning on both would leave a handful of rows to judge by
                units = replace(units, times=None)
            yield Fold(tested.number, subsample(self.sample, train), test, units, seed)

    @cached_property
    def rows(self) -> Indices:
        """The tested rows, fold after fold, which is the order of all predictions."""
        return np.concatenate([tested.rows for tested in self.tested])

    @cached_property
    def weights(self) -> Floats:
        return np.concatenate([tested.weights for tested in self.tested])

    @cached_property
    def y(self) -> Floats:
        return self.sample.y[self.rows]

    @cached_property
    def naive_errors(self) -> Floats | None:
        """What scales each tested row in the MASE of a series; None unless every fold has it."""
        if not self.timeline:
            return None
        found = [naive_errors(self.timeline, fold.train, fold.test) for fold in self.folds()]
        known = [own for own in found if own is not None]
        return np.concatenate(known) if len(known) == len(found) else None

    @property
    def is_series(self) -> bool:
        return self.naive_errors is not None

    def scores(self, fold: Fold, rows: Sample, mean: Floats, log_p: Floats | None = None) -> Scores:
        """Of a fold's training or test rows."""
        return score(rows.y, mean, rows.weights, log_p, naive_errors(self.timeline, fold.train, rows))

    @property
    def n_train(self) -> float:
        """The observations in a training set, on average."""
        return float(np.mean([tested.n_train for tested in self.tested]))

    @cached_property
    def inputs(self) -> Inputs:
        designs = self.designs
        terms = (*designs.count.terms, *designs.inflation.terms, *designs.hurdle.terms)
        factors = [*(factor for term in terms for factor in term.factors), *designs.offsets]
        columns = tuple(dict.fromkeys([*(factor.column for factor in factors), *designs.fixed]))
        return Inputs(columns, designs, self.sample.totals_in)

    @cached_property
    def shuffled_together(self) -> Mapping[str, list[str]]:
        """Each original column, with those that are derived from it."""
        origins = {}
        for term in self.timeline.terms if self.timeline else ():
            past = past_of(term.source) if term.role in ("log lag", "zero lag") else term.source
            origins[term.column.name] = past or _ORIGINS.get(term.role, "season")
        groups: dict[str, list[str]] = {}
        for name in self.inputs.columns:
            if name not in self.ready_made.recipes:
                groups.setdefault(origins.get(name, name), []).append(name)
        return groups

    @cached_property
    def ready_made(self) -> ReadyMade:
        """A square or product is worked out anew when its parent is shuffled."""
        return ReadyMade({}) if self.spec.plain_scores else self.sample.ready_made.among(self.inputs.columns)

    @property
    def is_panel(self) -> bool:
        """Whether it cross-validates over both units and time, of which the user named at most one."""
        spec, has_both = self.spec, self.grouping.cluster and self.grouping.time
        return bool(has_both and not (spec.cluster and spec.time) and not (spec.holdout or spec.holdout_last))

    def _n_folds(self) -> int:
        """Fewer than were asked for, if units or times that the user did not name are too few."""
        spec = self.spec
        if spec.holdout or spec.holdout_last:
            return 1
        is_named = spec.time if self.grouping.time else spec.cluster or not self.grouping.cluster
        return (
            spec.folds if is_named else min(spec.folds, self.units.count // (2 if self.grouping.time else 1))
        )

    def _add_fold(self, number: int) -> None:
        train, test = self._splitter.split(number - 1)
        if not (train.any() and test.any()):
            self.skipped[number] = "nothing is left to train on, or to test on"
            return
        if not train @ self.sample.y:
            self.skipped[number] = "every count in the training rows is zero"
            return
        frame, stand_ins = self.sample.frame, {}
        for name, levels in self.designs.all_levels.items():
            codes = levels.codes(self.sample.frame)
            if (unseen := self._count_unseen(name, codes, train, test)).any():
                typical = _typical_level(levels, self.sample, self.designs, train)
                stand_ins[name] = np.where(unseen, typical, frame.columns[name])
                frame = frame.with_column(name, stand_ins[name])
        for name, cells in self.designs.cells(frame).items():
            unseen = self._count_unseen(name, cells, train, test)
            if not self.spec.plain_scores:  # a count model's prediction there is arbitrary
                test = test * ~unseen
        if not len(rows := np.flatnonzero(test)):
            self.skipped[number] = "every test row has a combination of levels that the training rows lack"
            return
        stand_ins = {name: values[rows] for name, values in stand_ins.items()}
        if (clusters := self.units.clusters) is not None and self.spec.holdout_last:
            self.straddling = len(np.intersect1d(clusters[train > 0], clusters[rows]))
        weights = self.sample.take(rows).frequencies if self.sample.has_sampling_weights else test[rows]
        self.tested.append(Tested(number, rows, weights, int(train.sum()), stand_ins))

    def _count_unseen(self, name: str, codes: Indices, train: Floats, test: Floats) -> Mask:
        unseen = (np.bincount(codes, train) == 0)[codes] & (test > 0)
        self.unseen += Counter({name: int(test[unseen].sum())})
        return np.asarray(unseen)


def _typical_level(levels: Levels, sample: Sample, designs: Designs, train: Floats) -> float:
    """The level whose training rate is nearest the overall rate, allowing for its sampling variance."""
    offset, codes = designs.offset(sample.frame), levels.codes(sample.frame)
    exposure = train if offset is None else train * np.exp(offset)
    if (totals := sample.totals) is not None:
        exposure = train * totals
    events, expected = np.bincount(codes, train * sample.y), np.bincount(codes, exposure)
    expected *= events.sum() / expected.sum()
    seen = np.flatnonzero(expected)
    distance = (events[seen] / expected[seen] - 1) ** 2 + 1 / expected[seen]
    return float(levels.values[seen[np.argmin(distance)]])


def _check(spec: ValidationSpec) -> None:
    if not 2 <= spec.folds <= MAX_FOLDS:
        raise InputError(f"Cross-validation takes 2 to {MAX_FOLDS} folds, not {spec.folds:,}.")
    if not 0 <= spec.holdout < 1:
        raise InputError(
            f"The share of rows to test on lies between 0 and 1, such as 0.2; {spec.holdout:g} does not."
        )


def _check_enough(units: Units, folds: int, spec: ValidationSpec) -> None:
    if units.count < (needed := fewest_units(units, folds)):
        column = spec.time or spec.cluster
        kind = f"different values of “{column}”" if column else "observations"
        need = f"{folds} folds need" if folds > 1 else "A training and a test set need"
        raise InputError(f"{need} at least {needed} {kind}, and the data have {units.count}.", column)
