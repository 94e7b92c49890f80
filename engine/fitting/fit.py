"""What any estimator gives, and all that tests, plots and reports know of it.

Values for rows are in the order of the sample, whatever order the estimator works in.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from engine.arrays import Floats, Indices, Mask
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.basis import Basis
from engine.fitting.coordinates import Coordinates, consecutive, product
from engine.fitting.covariance import Covariance, Errors, Wald
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.estimate import Estimate, State
from engine.fitting.fixed_effects import FixedEffects
from engine.fitting.random import LARGEST_SD, RandomEffect, VarianceComponent
from engine.formula.description import Factor
from engine.formula.design import CONSTANT, Design, Designs
from engine.formula.groups import Grouping, outermost
from engine.formula.ready_made import ReadyMade
from engine.formula.sample import Frame, Sample
from engine.progress import Progress
from engine.spec import LinkName
from engine.structures.catalogue import Model
from engine.structures.distribution import CountDistribution, Predictors
from engine.structures.predictive import Predictive

FEWEST_INFLATED_ROWS = 4
_DEPENDS_ON_EDGE = 1e-7
# A sandwich collapses where a quantity rests on one row or one cluster; that is no precision.
_COLLAPSED = 1e-5
# A root-mean-square standard error of a linear predictor; at 3 the interval spans a factor of 100,000.
_WEAK_FROM = 3.0

Outcome = TypeVar("Outcome")
Integration: TypeAlias = Literal["quadrature", "laplace"]


@dataclass(frozen=True)
class Failure:
    """A model that has no estimates, and why."""

    model: Model
    reason: str
    seconds: float = 0.0


class Estimator(ABC):
    """Fits models to one sample. It remembers its work, so asking again costs nothing."""

    sample: Sample
    designs: Designs
    link: LinkName
    groupings: Mapping[tuple[str, ...], Grouping] = MappingProxyType({})
    """Of the random terms, by their columns."""

    def random_effects(self, model: Model) -> tuple[RandomEffect, ...]:
        return tuple(
            RandomEffect(part, term, place)
            for part in model.parts
            for term in self.designs.random.get(design_role(model, part), ())
            for place in range(term.design.width)
        )

    def random_effect(self, model: Model, name: str) -> RandomEffect | None:
        effects = () if name in model.all_parts else self.random_effects(model)
        return next((effect for effect in effects if effect.name == name), None)

    def integration(self, model: Model) -> Integration | None:
        return None

    @cached_property
    def units(self) -> Grouping | None:
        """The groups that are independent of one another; None for independent rows and crossed groups."""
        return outermost(self.groupings.values()) if self.groupings else None

    def design(self, model: Model, part: str) -> Design:
        """Of a part, or of a random effect's loadings."""
        if effect := self.random_effect(model, part):
            return effect.term.design
        design: Design = getattr(self.designs, design_role(model, part))
        return design

    def parts(self, model: Model) -> tuple[str, ...]:
        """The model's parts, and its dispersion too if that has predictors."""
        return model.parts if self.designs.dispersion is CONSTANT else model.all_parts

    def n_params(self, model: Model, progress: Progress) -> int:
        names = (*model.all_parts, *(effect.name for effect in self.random_effects(model)))
        return sum(self.basis(model, name, progress).rank for name in names)

    @abstractmethod
    def basis(self, model: Model, part: str, progress: Progress) -> Basis: ...

    @abstractmethod
    def maximise(self, model: Model, k: int | None, progress: Progress) -> "Fit | Failure":
        """With model-based errors and no notes; `fit_model` adds the rest."""

    @abstractmethod
    def max_loglik(self, model: Model, k: int | None, progress: Progress) -> float:
        """Quicker than a whole fit."""

    def may_exceed(self, loglik: float, model: Model, k: int | None, like: Model, progress: Progress) -> bool:
        """Whether the model's maximum may be higher. That of a `like` one, which is known, can speed this."""
        return self.max_loglik(model, k, progress) > loglik

    @abstractmethod
    def with_designs(self, designs: Designs) -> "Estimator": ...

    @abstractmethod
    def with_sample(self, sample: Sample) -> "Estimator": ...

    @abstractmethod
    def with_outcome(self, y: Floats, thorough: bool) -> "Estimator":
        """For a simulated outcome. Unless `thorough`, only the usual starting values are tried."""

    @cached_property
    def null(self) -> "Estimator":
        """For the same models with intercepts only."""
        return self.with_designs(self.designs.intercepts_only())


def design_role(model: Model, part: str) -> str:
    """The field of `Designs` that serves this part."""
    if part in (COUNT, DISPERSION):
        return part
    return "hurdle" if model.structure.truncated else "inflation"


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(ABC):
    """A checked maximum.

    At an edge, `parameters` holds finite stand-ins that give the limiting predictions. Show users only
    `estimates`, `dispersion` and quantities whose `errors` exist.
    """

    model: Model
    limit: Model
    """The model that is left at α = 0 or π = 0; otherwise `model`."""
    k: int | None
    estimator: Estimator
    loglik: float
    rounding: float
    """About how much rounding can move `loglik`."""
    coordinates: Coordinates
    covariance: Covariance
    integration_error: float = 0.0
    """The gap between the last two rules of quadrature that gave `loglik`."""
    is_spurious: bool = False
    """Whether an inflation part only singles out a few rows."""
    fixed: FixedEffects | None = None
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    _logliks: list[Floats] = field(default_factory=list)
    """Once they are known. The copies that get the errors and the notes share them."""

    @abstractmethod
    def predictive(self, frame: Frame | None = None) -> Predictive:
        """The distribution of each row of the sample, given its own unit; or of each new row of `frame`.

        It is that of the outcome as recorded, so it stops at the limit of a top-coded one.
        """

    def simulator(self, frame: Frame) -> Callable[[np.random.Generator], Floats]:
        """Draws a new outcome for these rows."""
        return self.predictive(frame).draw

    def logliks(self, progress: Progress) -> Floats:
        """Of each row, before any weight. The rows of one of `estimator.units` share its own equally."""
        if not self._logliks:
            self.map_noting_logliks(lambda block: None, progress, derivatives=False)
        return self._logliks[0]

    @abstractmethod
    def derivatives(self, rows: Indices) -> RowDerivatives:
        """Of these rows, which must be in ascending order of the outcome."""

    @abstractmethod
    def map_rows(
        self, work: Callable[[RowDerivatives], Outcome], progress: Progress, derivatives: bool = True
    ) -> list[Outcome]:
        """`work` on blocks that hold each row once, on several threads."""

    @abstractmethod
    def without(self, row: int, progress: Progress) -> Coordinates | None:
        """The estimates without one observation of this row, if they can be found."""

    def map_noting_logliks(
        self, work: Callable[[RowDerivatives], Outcome], progress: Progress, derivatives: bool = True
    ) -> list[Outcome]:
        """`map_rows`, which spares `logliks` a pass of its own."""
        values = np.empty(len(self.sample.y))

        def noting(block: RowDerivatives) -> Outcome:
            values[block.rows] = block.terms.value
            return work(block)

        found = self.map_rows(noting, progress, derivatives)
        values.flags.writeable = False
        self._logliks[:] = [values]
        return found

    def by_row(
        self, work: Callable[[RowDerivatives], Floats], progress: Progress, derivatives: bool = True
    ) -> Floats:
        """`map_rows`, for work that gives a number for each row."""
        values = np.empty(len(self.sample.y))

        def fill(block: RowDerivatives) -> None:
            values[block.rows] = work(block)

        self.map_rows(fill, progress, derivatives)
        return values

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def sample(self) -> Sample:
        return self.estimator.sample

    @property
    def designs(self) -> Designs:
        return self.estimator.designs

    @property
    def link(self) -> LinkName:
        return self.estimator.link

    @property
    def status(self) -> Literal["ok", "boundary"]:
        is_singular = any(own.is_singular or own.is_unbounded for own in self.random)
        return "boundary" if self.limit != self.model or self.coordinates.flat.size or is_singular else "ok"

    @property
    def integration(self) -> Integration | None:
        return self.estimator.integration(self.model)

    @cached_property
    def random_effects(self) -> tuple[RandomEffect, ...]:
        return self.estimator.random_effects(self.limit)

    @cached_property
    def random(self) -> tuple[VarianceComponent, ...]:
        """One for each random term of each part."""
        at, components = self.coordinates, []
        for first in (effect for effect in self.estimator.random_effects(self.model) if effect.place == 0):
            own = VarianceComponent(first.part, first.term, None)
            # Where every row of a part is certain, as in a hurdle without zeros, any variance fits alike.
            if first.name in self.spans and np.abs(at.root[at.spans[first.name]]).max() > _DEPENDS_ON_EDGE:
                columns = [at.theta[at.spans[name]] for name in own.blocks]
                own = replace(
                    own,
                    root=at.columns(at.theta, own.blocks),
                    is_singular=not all(column[0] for column in columns),
                    is_unbounded=any(np.abs(column).max() > LARGEST_SD for column in columns),
                )
            components.append(own)
        return tuple(components)

    @property
    def parts(self) -> tuple[str, ...]:
        """Those that have `estimates`. The dispersion is one of them only if it has predictors."""
        return self.estimator.parts(self.model)

    @property
    def fitted_parts(self) -> tuple[str, ...]:
        """Those that are left in `limit`."""
        return self.estimator.parts(self.limit)

    @property
    def predictors(self) -> tuple[str, ...]:
        """The blocks of parameters that give a value for each row: the parts, and the effects' loadings."""
        return (*self.fitted_parts, *(effect.name for effect in self.random_effects))

    @cached_property
    def n_params(self) -> int:
        return self.estimator.n_params(self.model, Progress())

    @property
    def aic(self) -> float:
        return 2 * self.n_params - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.sample.n) * self.n_params - 2 * self.loglik

    def design(self, part: str) -> Design:
        return self.estimator.design(self.model, part)

    def basis(self, part: str) -> Basis:
        return self.estimator.basis(self.model, part, Progress())

    @property
    def factors(self) -> list[Factor]:
        """Of every term in every part, in order, and then of the random slopes."""
        parts = dict.fromkeys([*self.parts, *self.predictors])
        return [f for part in parts for term in self.design(part).terms for f in term.factors]

    @cached_property
    def ready_made(self) -> ReadyMade:
        return self.sample.ready_made.among({factor.column for factor in self.factors})

    @cached_property
    def spans(self) -> Mapping[str, slice]:
        """Where each named block lies in `parameters`. A part that `limit` lacks has none."""
        return consecutive({name: len(block) for name, block in self.coordinates.blocks.items()})

    @cached_property
    def parameters(self) -> Floats:
        """The coefficients of the designs' columns; 0 for a collinear one."""
        return self.coordinates.to_parameters @ self.coordinates.theta

    def coefficients(self, part: str) -> Floats:
        return self.parameters[self.spans[part]]

    @property
    def phi(self) -> float:
        """The working dispersion, or its intercept; 0 if there is none."""
        return float(self.coefficients(DISPERSION)[0]) if DISPERSION in self.spans else 0.0

    @property
    def given_effects(self) -> "Fit":
        """The fit to check: one whose own rows are independent if this model is true."""
        return self

    def population(self, frame: Frame) -> Predictive:
        """For new rows, averaged over any random effects, whatever their groups; and never top-coded."""
        return self.predictive(frame).uncensored

    @property
    def distribution(self) -> CountDistribution:
        """Of a row's outcome as it is recorded, given any random effects."""
        return self.limit.distribution(self.k, self.link, self.sample.top)

    def predictive_at(self, frame: Frame, parameters: Floats) -> Predictive:
        """For new rows, with these values in place of `parameters`."""
        return Predictive(self.distribution, self.predictors_at(frame, parameters))

    def predictors_at(self, frame: Frame, parameters: Floats) -> Predictors:
        own = {part: parameters[span] for part, span in self.spans.items()}
        parts = {part: self.design(part).times(frame, own[part]) for part in self.predictors}
        if (offset := self.designs.offset(frame)) is not None:
            parts[COUNT] += offset
        at = Predictors(parts, own[DISPERSION][0] if DISPERSION in own else 0.0)
        return at.out_of(self.sample.totals_in(frame))

    def predictor_change(self, part: str, frame: Frame, change: Floats) -> Floats:
        """What this change of a part's coefficients does to its linear predictor. Fixed effects follow it."""
        direct = self.design(part).times(frame, change)
        if not self.fixed:
            return direct
        rows = self.fixed.at(frame)
        return direct * rows.is_finite + rows.total(self.fixed.following[:, self.spans[part]] @ change)

    @property
    def level_error(self) -> float:
        """The relative error that fixed effects give an average mean, beside that from `parameters`."""
        return math.sqrt(self.fixed.average_variance(self.covariance.is_robust)) if self.fixed else 0.0

    def whitened(self, gradients: Floats) -> Floats:
        """Gradients in `parameters`, one a line, as `covariance` takes them.

        A line is NaN if its quantity depends on a parameter that is at an edge.
        """
        whitened = product(gradients, self.coordinates.to_parameters)
        drift = np.linalg.norm(product(whitened, self.coordinates.flat), axis=-1, keepdims=True)
        at_edge = drift > _DEPENDS_ON_EDGE * np.linalg.norm(whitened, axis=-1, keepdims=True)
        return np.where(at_edge, np.nan, whitened)

    def errors(self, gradients: Floats) -> Errors:
        """By the delta method. An error is NaN at an edge, and 0 where a sandwich cannot give one."""
        return self.whitened_errors(self.whitened(gradients))

    def whitened_errors(self, whitened: Floats) -> Errors:
        se, df = self.covariance.errors(whitened)
        if self.covariance.is_robust:
            se = np.where(
                se < _COLLAPSED * np.linalg.norm(product(whitened, self.coordinates.root), axis=-1), 0, se
            )
        return Errors(se, df)

    def wald(self, places: Indices) -> Wald | None:
        """The test that these parameters are all zero, if they all have errors."""
        gradients = np.eye(len(self.parameters))[places]
        if not places.size or not (self.errors(gradients).se > 0).all():
            return None
        return self.covariance.wald(self.whitened(gradients), self.parameters[places])

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        return tuple(estimate for part in self.parts for estimate in self._part_estimates(part))

    @cached_property
    def dispersion(self) -> Estimate | None:
        """α, ν or ρ, if it is the same in every row."""
        if not (kind := self.model.family.dispersion) or DISPERSION in self.parts:
            return None
        if DISPERSION not in self.spans:
            return Estimate(DISPERSION, kind.symbol, 0.0, None, "edge")
        (phi,) = self._part_estimates(DISPERSION)
        if phi.state == "edge":
            at_zero = kind.natural(-math.inf) if self.phi < -5 else None
            return Estimate(DISPERSION, kind.symbol, at_zero, None, "edge")
        se = phi.se and phi.se * kind.slope(self.phi)
        return Estimate(DISPERSION, kind.symbol, kind.natural(self.phi), se, df=phi.df)

    @property
    def dispersion_interval(self) -> tuple[float, float] | None:
        """A 95% interval formed on the working scale, so that it stays within the parameter's range."""
        if not (kind := self.limit.family.dispersion) or DISPERSION in self.parts:
            return None
        (phi,) = self._part_estimates(DISPERSION)
        if not phi.interval or (phi.se or 0) > _WEAK_FROM:
            return None
        return kind.natural(phi.interval[0]), kind.natural(phi.interval[1])

    def _part_estimates(self, part: str) -> Iterator[Estimate]:
        kept, (errors, dfs) = self.basis(part).kept, self._parameter_errors
        for j, name in enumerate(self.design(part).names):
            if not kept[j] or part not in self.spans:
                yield Estimate(part, name, None, None, "edge" if kept[j] else "collinear")
            elif np.isnan(se := errors[place := self.spans[part].start + j]):
                yield Estimate(part, name, None, None, "edge")
            else:
                value = float(self.parameters[place])
                is_weak = self._barely_determined[place] and abs(value) < se
                state: State = "weak" if is_weak else "regular"
                yield Estimate(part, name, value, float(se) or None, state, float(dfs[place]))

    @cached_property
    def _parameter_errors(self) -> Errors:
        return self.errors(np.eye(len(self.parameters)))

    @cached_property
    def _barely_determined(self) -> Mask:
        """The parameters whose uncertainty comes mostly from a direction that the data barely touch."""
        root, to_parameters = self.coordinates.root, self.coordinates.to_parameters
        if np.sum(root**2) < _WEAK_FROM**2:
            return np.zeros(len(to_parameters), bool)
        directions, errors, _ = np.linalg.svd(root)
        wide = (directions * errors)[:, errors > _WEAK_FROM]
        from_wide, in_all = (np.linalg.norm(to_parameters @ part, axis=1) for part in (wide, root))
        return np.asarray(from_wide > 0.95 * in_all)
