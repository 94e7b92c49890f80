"""Fitting count models to a fold's training rows, and predicting from them, at an edge too."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Mask
from engine.fitting.fit import Failure, Fit
from engine.fitting.fitter import fit_model
from engine.fitting.problem import Problem
from engine.formula.sample import Sample
from engine.inference.hypotheses.zeros import find_spike
from engine.progress import Progress
from engine.structures.catalogue import MODELS, K, Model

# At an edge the parameters are large stand-ins for infinity. Going this share further out leaves a
# prediction that has a limit as it is, and changes the log of one that has none by 2 or so.
_FURTHER, _DRIFT = 0.1, 0.3


class FoldFitter:
    """The models of one fold share its problem, and a k that is found in its training rows alone."""

    def __init__(self, problem: Problem, k: int | None, progress: Progress) -> None:
        self._problem, self._given_k, self._progress = problem, k, progress

    def fit(self, model: Model) -> Fit | Failure:
        return fit_model(self._problem, model, self._progress, self._k if K in model.parts else None)

    @cached_property
    def _k(self) -> int | None:
        if self._given_k:
            return self._given_k
        nb2 = self.fit(MODELS["nb2"])
        spike = find_spike(nb2, self._progress) if isinstance(nb2, Fit) else None
        return spike.k if spike else None


def predict_held_out(fit: Fit, test: Sample) -> tuple[Floats, Floats]:
    """Each row's mean and log-probability; infinite where they are so at the edge that the fit nears."""
    predictive = fit.predictive(test.frame)
    mean, log_p = predictive.mean(), predictive.log_pmf(test.y)
    if not (flat := fit.curvature.flat).size:
        return mean, log_p
    optimum = fit.optimum
    theta = optimum.point.theta + _FURTHER * flat @ (optimum.point.theta @ flat)
    further = replace(fit, optimum=replace(optimum, point=replace(optimum.point, theta=theta)))
    beyond = further.predictive(test.frame)
    unbounded: Mask = beyond.mean() > np.exp(_DRIFT) * np.maximum(mean, fit.sample.y.max())
    impossible: Mask = beyond.log_pmf(test.y) < log_p - _DRIFT
    return np.where(unbounded, np.inf, mean), np.where(impossible, -np.inf, log_p)
