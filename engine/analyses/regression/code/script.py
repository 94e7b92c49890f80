"""The shape that both scripts share: read the data, then fit each model or say why not."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine.analyses.regression.code.variables import Variables
from engine.analyses.regression.run import RegressionResult
from engine.fitting.fit import Failure, Fit
from engine.formula.design import CodedTerm, RandomDesign
from engine.inference.inflation import chosen_terms
from engine.progress import Progress

DATA_FILE = "countwise-data.csv"


class Script(ABC):
    comment: ClassVar[str]
    unavailable: str
    """Follows the name of a model that the language lacks."""

    def __init__(self, result: RegressionResult, progress: Progress | None = None) -> None:
        self._progress = progress or Progress()
        self._result, self._spec, self._variables = result, result.spec, Variables(result)
        self._outcome = self._variables.name(result.outcome.name)
        self._weights = self._spec.weights and self._variables.name(self._spec.weights)
        total = self._spec.out_of
        self._total = self._variables.name(total) if isinstance(total, str) else total

    @cached_property
    def _cluster(self) -> str | None:
        """The column that the script clusters by. It cannot do so where some rows name no unit."""
        sample, units = self._result.sample, self._result.preparation.study.units
        if sample.formula.random:  # the groups are in the model
            return self._spec.cluster
        plain = (unit.column for unit in units if not unit.within)
        whole = (
            name for name in plain if not np.isnan(sample.dataset.column(name).values[sample.positions]).any()
        )
        return self._spec.cluster or next(whole, None)

    def _on_errors(self) -> Iterator[str]:
        if self._spec.se == "auto":
            is_sandwich = self._cluster or self._result.sample.has_sampling_weights
            own = "the textbook sandwich" if is_sandwich else "model-based"
            yield f"{self.comment} The errors here are {own}, with normal p-values."
            yield f"{self.comment} Countwise's automatic errors can be larger, and use t: they also allow for"
            yield f"{self.comment} few rows or units, a wrong variance and autocorrelation."

    def text(self) -> str:
        # The models come first, since they decide which variables and packages the preamble needs.
        models = [line for outcome in self._result.outcomes for line in ("", *self._model(outcome))]
        return "\n".join([*self._on_errors(), *self._preamble(), *models]) + "\n"

    def _model(self, outcome: Fit | Failure) -> Iterator[str]:
        opening = f"{self.comment} {outcome.model.short_label}"
        if isinstance(outcome, Failure):
            yield f"{opening} could not be fitted."
        elif outcome.limit != outcome.model:
            yield f"{opening} reduces to {outcome.limit.short_label}."
        elif not self._is_available(outcome):
            yield f"{opening} {self.unavailable}."
        else:
            at_edge = outcome.status == "boundary"
            edge = " Some estimates are at an edge, where errors will differ." if at_edge else ""
            yield f"{opening}: the log-likelihood should be {self._loglik(outcome)}.{edge}"
            if chosen_terms(outcome):
                yield f"{self.comment} Countwise chose the terms of its inflation part from the data."
            yield from self._fitting(outcome)

    def _loglik(self, fit: Fit) -> str:
        return f"{fit.loglik:.3f}"

    @abstractmethod
    def _preamble(self) -> Iterator[str]: ...

    @abstractmethod
    def _is_available(self, fit: Fit) -> bool: ...

    @abstractmethod
    def _fitting(self, fit: Fit) -> Iterator[str]: ...


def random_terms(fit: Fit, part: str) -> list[RandomDesign]:
    return [own.term for own in fit.random if own.part == part]


def estimated_terms(fit: Fit, part: str) -> list[CodedTerm]:
    """Without those that are wholly collinear, which other programs may refuse or resolve differently."""
    collinear = {e.term for e in fit.estimates if e.part == part and e.state == "collinear"}
    return [term for term in fit.design(part).terms if not set(term.names) <= collinear]
