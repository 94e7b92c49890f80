"""The textbook sandwich estimators, as R and Stata give them."""

import numpy as np

from engine.arrays import Indices
from engine.data.numbering import numbered
from engine.errors import InputError
from engine.fitting.covariance import Covariance
from engine.fitting.fit import Fit
from engine.fitting.fitter import ErrorRule
from engine.formula.groups import Grouping
from engine.formula.sample import Sample
from engine.formula.words import group_label
from engine.inference.covariance.scores import condensed_scores, group_scores, sandwich_root, score_products
from engine.progress import Progress
from engine.wording import counted

_HAC_BLOCK = 8_192


def robust(sample: Sample) -> ErrorRule:
    if (n := sample.n) < 2:
        raise InputError("Robust standard errors need at least two observations.")

    def rule(fit: Fit, progress: Progress) -> Covariance:
        if fit.estimator.groupings:  # the independent pieces are groups, not rows
            units = _whole_units(fit, None)
            return _clustered(fit, units.codes, units.columns, progress)
        meat = score_products(fit, progress) * n / (n - 1)
        return Covariance(sandwich_root(fit, meat), "robust", lambda: "robust (sandwich)", n)

    return rule


def clustered(sample: Sample, column: str) -> ErrorRule:
    distinct, groups = numbered(sample.frame.columns[column])
    count = len(distinct)
    if count < 2:
        raise InputError(f"“{column}” has one value in the rows used; clustering needs at least two.", column)

    def rule(fit: Fit, progress: Progress) -> Covariance:
        return _clustered(fit, groups, (column,), progress)

    return rule


def _clustered(fit: Fit, groups: Indices, columns: tuple[str, ...], progress: Progress) -> Covariance:
    if fit.estimator.groupings:
        _whole_units(fit, groups)
    scores, count = condensed_scores(fit, groups, np.arange(0), progress)[1], int(groups.max()) + 1
    root = sandwich_root(fit, scores.T @ scores * count / (count - 1))
    return Covariance(
        root, "cluster", lambda: f"clustered by {group_label(columns)} ({count:,} clusters)", count
    )


def _whole_units(fit: Fit, pieces: Indices | None) -> Grouping:
    """A mixed model has a score for each of its independent groups, and for nothing smaller."""
    if not (units := fit.estimator.units):
        raise InputError(
            "Crossed random effects leave no independent groups, so the errors must be the model’s."
        )
    if pieces is not None and not units.fixes(pieces):
        raise InputError(
            f"With random effects for “{units.name}”, errors can be clustered only by a column that holds "
            "each of those groups whole."
        )
    return units


def newey_west(steps: Indices, bandwidth: int | None) -> ErrorRule:
    """Rows of one time are pooled, and a gap adds a score of zero, so distances in time stay true."""
    groups = steps - steps.min()
    count = int(np.count_nonzero(np.bincount(groups)))
    lags = int(4 * (count / 100) ** (2 / 9)) if bandwidth is None else bandwidth
    if lags >= count - 1:
        raise InputError(f"Newey–West errors over {lags:,} steps need a longer series than {count:,} times.")

    def rule(fit: Fit, progress: Progress) -> Covariance:
        from statsmodels.stats.sandwich_covariance import S_hac_simple

        if fit.estimator.groupings:
            _whole_units(fit, groups)
        scores = group_scores(fit, groups, progress)
        meat = np.zeros((scores.shape[1],) * 2)
        # In blocks, for the cache and for Cancel. Pairs within an overlap belong to the next block.
        for start in range(0, len(scores), _HAC_BLOCK):
            progress.check()
            end = start + _HAC_BLOCK
            meat += S_hac_simple(scores[start : end + lags], lags) - S_hac_simple(
                scores[end : end + lags], lags
            )
        label = f"Newey–West (correlation up to {counted(lags, 'step')} apart)"
        root = sandwich_root(fit, meat * count / (count - 1))
        return Covariance(root, "newey-west", lambda: label, count, lags)

    return rule
