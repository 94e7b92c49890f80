"""Variance inflation factors, generalised to terms with several coefficients (Fox and Monette 1992)."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Mask
from engine.fitting.added_terms import added_terms
from engine.fitting.fit import Fit
from engine.formula.description import Term
from engine.formula.design import INTERCEPT
from engine.progress import Progress


@dataclass(frozen=True)
class VarianceInflation:
    part: str
    term: str
    df: int
    vif: float
    """Per coefficient: the generalised factor to the power 1/df. With one coefficient, the usual VIF."""
    from_other_columns: float
    """The same for the term together with its powers and interactions, which overlap by construction."""


def variance_inflation(fit: Fit, progress: Progress) -> list[VarianceInflation]:
    """For each distinct design of the model that has an intercept and at least two other terms.

    With fixed effects, which take the intercept's place, they are of what varies within the levels.
    """
    parts = {fit.design(part): part for part in reversed(fit.model.parts)}
    wanted = [
        part
        for part in fit.model.parts
        if part in parts.values() and (fit.fixed or INTERCEPT in fit.design(part).terms)
    ]
    # Terms over time overlap by construction. What they do to a predictor shows in that predictor's factor.
    added = added_terms(fit) | {factor.name for factor in fit.sample.derived}
    return [one for part in wanted for one in _part_inflation(fit, part, progress) if one.term not in added]


def _part_inflation(fit: Fit, part: str, progress: Progress) -> list[VarianceInflation]:
    basis, weights = fit.estimator.basis(fit.model, part, progress), fit.sample.weights
    terms, slopes = basis.design.terms, slice(0 if fit.fixed else 1, None)
    owners = np.repeat(np.arange(len(terms)), np.array([term.width for term in terms], int))[basis.kept][
        slopes
    ]
    if len(set(owners)) < 2:
        return []
    # `root` is a square root of (X'X)⁻¹. Working with roots keeps the digits of near-collinear columns.
    root = basis.to_design[basis.kept]
    if weights is not None:
        gram = basis.gram(weights[basis.order] / weights.sum(), progress)
        root = np.linalg.solve(np.linalg.cholesky(gram), root.T).T
    root = np.asarray(
        np.linalg.qr((root[slopes] / np.linalg.norm(root[slopes], axis=1)[:, None]).T, mode="r")
    )
    progress.check()
    inverse = np.asarray(np.linalg.inv(root).T)

    def factor(own: Mask) -> float:
        progress.check()
        return float(np.exp(2 * (_log_volume(root[:, own]) + _log_volume(inverse[:, own])) / own.sum()))

    kin = _kin([fit.ready_made.written(term.factors) for term in terms])
    shared = {group: factor(kin[owners] == group) for group in set(kin[owners])}
    return [
        VarianceInflation(
            part, terms[index].name, int(np.sum(owners == index)), factor(owners == index), shared[kin[index]]
        )
        for index in np.unique(owners)
    ]


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.linalg.svd(columns, compute_uv=False)).sum())


def _kin(terms: list[Term]) -> np.ndarray:
    """A number for each term, the same for terms that are linked by the data columns they use."""
    used = [{factor.column for factor in term} for term in terms]
    names = set().union(*used)
    uses = np.array([[name in columns for name in names] for columns in used], float)
    if uses.sum(axis=0).max(initial=0) <= 1:
        return np.arange(len(terms))
    from scipy.sparse.csgraph import connected_components  # slow to load

    return np.asarray(connected_components(uses @ uses.T)[1])
