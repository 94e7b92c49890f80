"""A fitted model, as every test, plot and report reads it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.linalg import block_diag

from engine.arrays import Floats
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.basis import Basis
from engine.fitting.curvature import Curvature
from engine.fitting.estimate import Z_95, Estimate, State
from engine.fitting.optimum import Optimum
from engine.fitting.problem import Problem
from engine.fitting.sandwich import Sandwich
from engine.formula.design import Design
from engine.formula.parser import Factor
from engine.formula.sample import Frame, Sample
from engine.progress import Progress
from engine.structures.catalogue import Model
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive

_DEPENDS_ON_EDGE = 1e-7
# A root-mean-square standard error of a linear predictor; at 3 the interval spans a factor of 100,000.
_WEAK_FROM = 3.0


@dataclass(frozen=True)
class Failure:
    """A model that has no estimates, and why."""

    model: Model
    reason: str
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A checked maximum.

    At an edge, `coefficients` holds finite stand-ins that give the limiting predictions. Show users only
    `estimates`, `dispersion` and quantities whose `standard_errors` exist.
    """

    model: Model
    k: int | None
    problem: Problem
    optimum: Optimum
    curvature: Curvature
    root: Floats
    """A square root of the reported covariance, in whitened coordinates."""
    sandwich: Sandwich | None = None
    notes: tuple[str, ...] = ()
    seconds: float = 0.0

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def sample(self) -> Sample:
        return self.problem.sample

    @property
    def limit(self) -> Model:
        """The model that is left at α = 0 or π = 0; otherwise `model`."""
        return self.optimum.likelihood.model

    @property
    def status(self) -> Literal["ok", "boundary"]:
        return "boundary" if self.limit != self.model or self.curvature.flat.size else "ok"

    @property
    def loglik(self) -> float:
        return float(self.optimum.loglik)

    @cached_property
    def n_params(self) -> int:
        return self.problem.n_params(self.model, Progress())

    @property
    def aic(self) -> float:
        return 2 * self.n_params - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.sample.n) * self.n_params - 2 * self.loglik

    def design(self, part: str) -> Design:
        return self.problem.design(self.model, part)

    def basis(self, part: str) -> Basis:
        return self.problem.basis(self.model, part, Progress())

    @property
    def factors(self) -> list[Factor]:
        """Of every term in every part, in order."""
        return [f for part in self.model.parts for term in self.design(part).terms for f in term.factors]

    @cached_property
    def spans(self) -> Mapping[str, slice]:
        """Where each part of `limit`, and then DISPERSION, lies in `parameters`."""
        spans, start = {}, 0
        for name in self.optimum.likelihood.spans:
            width = 1 if name == DISPERSION else self.design(name).width
            spans[name], start = slice(start, start + width), start + width
        return spans

    @cached_property
    def parameters(self) -> Floats:
        """The coefficients of the designs' columns (0 for a collinear one), and then φ."""
        return self.to_design @ self.optimum.point.theta

    def coefficients(self, part: str) -> Floats:
        return self.parameters[self.spans[part]]

    def predictive(self, frame: Frame | None = None) -> Predictive:
        """The distribution of each row of `frame`, or of the sample."""
        likelihood = self.optimum.likelihood
        if frame is None:
            at = self.optimum.predictive().at
            parts = {part: self.problem.unsorted(values) for part, values in at.parts.items()}
        else:
            parts = {
                part: self.design(part).times(frame, self.coefficients(part)) for part in self.limit.parts
            }
            if (offset := self.problem.designs.offset(frame)) is not None:
                parts[COUNT] += offset
        return Predictive(
            likelihood.distribution, Predictors(parts, self.parameters[-1] if DISPERSION in self.spans else 0)
        )

    def error_roots(self, gradients: Floats) -> Floats:
        """R such that RR' is the covariance of quantities with these gradients in `parameters`, one a row.

        A row is NaN if its quantity depends on a parameter that is at an edge.
        """
        whitened = gradients @ self.to_design
        drift = np.linalg.norm(whitened @ self.curvature.flat, axis=-1, keepdims=True)
        at_edge = drift > _DEPENDS_ON_EDGE * np.linalg.norm(whitened, axis=-1, keepdims=True)
        return np.where(at_edge, np.nan, whitened @ self.root)

    def standard_errors(self, gradients: Floats) -> Floats:
        """By the delta method; see `error_roots`."""
        return np.asarray(np.linalg.norm(self.error_roots(gradients), axis=-1))

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        return tuple(estimate for part in self.model.parts for estimate in self._part_estimates(part))

    @cached_property
    def dispersion(self) -> Estimate | None:
        """α or ν."""
        if not (kind := self.model.family.dispersion):
            return None
        if DISPERSION not in self.spans:
            return Estimate(DISPERSION, kind.symbol, 0.0, None, "edge")
        phi, (state, se) = float(self.parameters[-1]), self._judged[-1]
        if state == "edge":
            return Estimate(
                DISPERSION, kind.symbol, kind.natural(-math.inf) if phi < -5 else None, None, state
            )
        return Estimate(DISPERSION, kind.symbol, kind.natural(phi), se and se * math.exp(phi))

    @property
    def dispersion_interval(self) -> tuple[float, float] | None:
        """A 95% interval formed on the log scale, so that it stays within the parameter's range."""
        kind = self.model.family.dispersion
        if kind is None or DISPERSION not in self.spans or not (se := self._judged[-1][1]) or se > _WEAK_FROM:
            return None
        phi = float(self.parameters[-1])
        return kind.natural(phi - Z_95 * se), kind.natural(phi + Z_95 * se)

    def _part_estimates(self, part: str) -> list[Estimate]:
        kept = self.basis(part).kept
        estimates = []
        for j, name in enumerate(self.design(part).names):
            if not kept[j] or part not in self.spans:
                estimates.append(Estimate(part, name, None, None, "edge" if kept[j] else "collinear"))
                continue
            place = self.spans[part].start + j
            state, se = self._judged[place]
            estimates.append(
                Estimate(part, name, None if state == "edge" else float(self.parameters[place]), se, state)
            )
        return estimates

    @cached_property
    def _judged(self) -> list[tuple[State, float | None]]:
        """Each parameter's state and standard error."""
        errors = self.standard_errors(np.eye(len(self.parameters)))
        model_errors = np.linalg.norm(self.to_design @ self.curvature.root, axis=1)
        # A sandwich collapses where a coefficient rests on one row or one cluster; that is no precision.
        usable = errors > 1e-5 * model_errors
        weak = self._weakly_determined(model_errors) & (np.abs(self.parameters) < errors)
        return [
            ("edge" if np.isnan(se) else "weak" if is_weak else "regular", float(se) if is_usable else None)
            for se, is_usable, is_weak in zip(errors, usable, weak, strict=True)
        ]

    def _weakly_determined(self, model_errors: Floats) -> np.ndarray:
        """The parameters whose uncertainty comes mostly from a direction that the data barely touch."""
        if np.sum(self.curvature.root**2) < _WEAK_FROM**2:
            return np.zeros(len(model_errors), bool)
        directions, errors, _ = np.linalg.svd(self.curvature.root)
        wide = (directions * errors)[:, errors > _WEAK_FROM]
        return np.asarray(np.linalg.norm(self.to_design @ wide, axis=1) > 0.95 * model_errors)

    @cached_property
    def to_design(self) -> Floats:
        """From whitened coordinates to `parameters`."""
        bases = self.optimum.likelihood.bases
        blocks = [bases[part].to_design for part in self.limit.parts]
        return np.asarray(block_diag(*blocks, np.eye(int(DISPERSION in self.spans))))
