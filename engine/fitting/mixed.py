"""What a fit with random effects gives, beyond any fit."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.fitting.random import Modes, RandomEffect, VarianceComponent
from engine.formula.groups import Grouping
from engine.formula.sample import Frame
from engine.progress import Progress
from engine.structures.averaged import AveragedInflation, AveragedProcess
from engine.structures.distribution import CountDistribution, Predictors
from engine.structures.links import LINKS
from engine.structures.predictive import Predictive


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedFit(Fit):
    """`map_rows` gives scores that add up to each unit's, but a row's own has no meaning."""

    @property
    @abstractmethod
    def standard_modes(self) -> Mapping[RandomEffect, Floats]:
        """The conditional mode of each element of u, for each group."""

    @abstractmethod
    def modes(self, component: VarianceComponent) -> Modes | None:
        """For the groups in the order of their codes; None if they have no standard deviation."""

    @abstractmethod
    def through_modes(self, frame: Frame, slopes: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """For a value in each row with these derivatives in the parts: what the modes of fitted groups add to
        its gradient in `parameters`, and the error that they would leave if those were known."""

    @abstractmethod
    def sd_interval(
        self, component: VarianceComponent, place: int, progress: Progress
    ) -> tuple[float, float] | None:
        """95% limits by profile likelihood, the upper one adjusted as by REML. They may be 0 or infinite."""

    @abstractmethod
    def correlation_interval(
        self, component: VarianceComponent, place: int, progress: Progress
    ) -> tuple[float, float] | None:
        """The same for a slope's correlation with its intercept."""

    @abstractmethod
    def group_informations(self, codes: Indices, wanted: Indices, progress: Progress) -> Floats:
        """In whitened coordinates, the observed information of the rows with each wanted code.

        All of them add up to the whole. Sets of rows are independent if each holds whole `estimator.units`.
        For one of several crossed groupings they are its groups' shares, which the others leave correlated.
        """

    @property
    @abstractmethod
    def drawn_effects(self) -> Mapping[RandomEffect, Floats]:
        """One draw of u given the counts, always the same. `given_effects` takes it as known."""

    def grouping(self, effect: RandomEffect) -> Grouping:
        return self.estimator.groupings[effect.term.group]

    def population(self, frame: Frame) -> Predictive:
        return Predictive(self._averaged, self.predictors_at(frame, self.parameters)).uncensored

    def predictive_at(self, frame: Frame, parameters: Floats) -> Predictive:
        """Given the mode of a group that was fitted; averaged over groups for any other."""
        at = self.predictors_at(frame, parameters)
        parts = dict(at.parts)
        for effect, modes in self.standard_modes.items():
            codes, loading = self.grouping(effect).find(frame), parts[effect.name]
            parts[effect.part] = parts[effect.part] + np.where(codes < 0, 0, loading * modes[codes])
            parts[effect.name] = np.where(codes < 0, loading, 0)
        return Predictive(self._averaged, Predictors(parts, at.phi))

    def predictive_given(self, effects: Mapping[RandomEffect, Floats]) -> Predictive:
        """For the fitted rows, with these values of u."""
        at = self.predictors_at(self.sample.frame, self.parameters)
        parts = dict(at.parts)
        for effect, u in effects.items():
            parts[effect.part] = parts[effect.part] + parts[effect.name] * u[self.grouping(effect).codes]
        return Predictive(self.distribution, Predictors(parts, at.phi))

    def simulator(self, frame: Frame) -> Callable[[np.random.Generator], Floats]:
        """Each draw has new effects for the groups. A row of an unseen group is a group by itself."""
        at, distribution = self.predictors_at(frame, self.parameters), self.distribution
        groups = {}
        for effect in self.random_effects:
            codes = self.grouping(effect).find(frame)
            groups[effect] = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)

        def draw(rng: np.random.Generator) -> Floats:
            parts = {part: at.parts[part] for part in self.fitted_parts}
            for effect, codes in groups.items():
                drawn = rng.standard_normal(codes.max() + 1)[codes]
                parts[effect.part] = parts[effect.part] + at.parts[effect.name] * drawn
            return Predictive(distribution, Predictors(parts, at.phi).out_of(at.total)).draw(rng)

        return draw

    @cached_property
    def _averaged(self) -> CountDistribution:
        model = self.limit
        effects = {part: [e.name for e in self.random_effects if e.part == part] for part in model.parts}
        process = AveragedProcess(model.process(self.sample.top), model.family, effects[COUNT])
        if not model.structure.spikes:
            return process
        return AveragedInflation(process, model.spike_values(self.k), LINKS[self.link], effects)
