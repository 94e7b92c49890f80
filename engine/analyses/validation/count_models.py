"""Fitting count models to a fold's training rows, and predicting from them, at an edge too."""

from functools import cached_property

import numpy as np

from engine.arrays import Floats, Mask
from engine.fitting.fit import Estimator, Failure, Fit
from engine.fitting.fitter import fit_model
from engine.formula.sample import Sample
from engine.inference.hypotheses.zeros import find_spike
from engine.progress import Progress
from engine.structures.catalogue import MODELS, K, Model

# At an edge the parameters are large stand-ins for infinity. Going this share further out leaves a
# prediction that has a limit as it is, and changes the log of one that has none by 2 or so.
_FURTHER, _DRIFT = 0.1, 0.3


class FoldFitter:
    """The models of one fold share its estimator, and a k that is found in its training rows alone."""

    def __init__(self, estimator: Estimator, k: int | None, progress: Progress) -> None:
        self._estimator, self._given_k, self._progress = estimator, k, progress

    def fit(self, model: Model) -> Fit | Failure:
        return fit_model(self._estimator, model, self._progress, self._k if K in model.parts else None)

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
    if not (coordinates := fit.coordinates).flat.size:
        return mean, log_p
    further = fit.parameters + _FURTHER * coordinates.to_parameters @ coordinates.edge
    beyond = fit.predictive_at(test.frame, further)
    unbounded: Mask = beyond.mean() > np.exp(_DRIFT) * np.maximum(mean, fit.sample.y.max())
    impossible: Mask = beyond.log_pmf(test.y) < log_p - _DRIFT
    return np.where(unbounded, np.inf, mean), np.where(impossible, -np.inf, log_p)
