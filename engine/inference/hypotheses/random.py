"""Do the groups differ by more than chance? A likelihood ratio for each grouping's random terms."""

from collections.abc import Iterator, Sequence
from functools import cache

from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import Test, chi_squared_p
from engine.progress import Progress
from engine.structures.catalogue import Model


def random_tests(fits: Sequence[Fit], progress: Progress) -> Iterator[Test[Model]]:
    """With d parameters, p is from ½χ²(d − 1) + ½χ²(d).

    That is exact for one intercept (Self and Liang 1987). A variance cannot be negative, so for more the
    true mixture has less weight on the higher degrees of freedom, and this one errs on the safe side.
    """
    without = cache(lambda estimator, group: estimator.with_designs(estimator.designs.without_random(group)))
    for fit in fits:
        for group in dict.fromkeys(component.term.group for component in fit.random):
            fewer = without(fit.estimator, group)
            gain = fit.loglik - fewer.max_loglik(fit.model, fit.k, progress)
            df = fit.n_params - fewer.n_params(fit.model, progress)
            has_variance = any(own.term.group == group and not own.has_vanished for own in fit.random)
            statistic, p = max(2 * gain, 0.0) if has_variance else 0.0, 1.0
            if statistic > 0:
                p = sum(chi_squared_p(statistic, own) for own in (df - 1, df) if own) / 2
            yield Test("lrt-random", (fit.model,), statistic, p, "mixture", df, term=":".join(group))
