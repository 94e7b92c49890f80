"""Which model to suggest.

Each feature beyond a plain Poisson has a price in deviance: the critical value of its likelihood-ratio
test. The model with the lowest deviance plus prices wins, so a feature stays only if it would pass its
test, and the rule also ranks models that are not nested. Vuong's test plays no part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import chdtri

from engine.fitting.fit import Fit
from engine.structures.catalogue import ZERO_TRUNCATED, K

DISPERSION_LEVEL = 0.05
# Stricter, because several structures each get a chance, and because with predictors in an inflation part
# the likelihood ratio has a longer tail than χ².
STRUCTURE_LEVEL = 0.005
_PRICE_OF_A_RARER_FAMILY = 2.0
# Truncation costs no parameter, and gains 2 for each zero expected. With 3 expected, none is a 5% event.
_PRICE_OF_TRUNCATION = 6.0
# Among widely spread counts any one value is improbable, so a spike on a row or two always gains a lot.
_FEWEST_IN_A_SPIKE = 4
CLOSE = 2.0


@dataclass(frozen=True, eq=False)
class Recommendation:
    fit: Fit
    close: tuple[Fit, ...]
    """Other models whose AIC or BIC is lower than the suggested one's, or within `CLOSE` of it."""


def recommend(fits: Sequence[Fit], k_from_data: bool) -> Recommendation:
    # Beside fixed effects a dispersion is biased, while the Poisson's slopes hold whatever the spread.
    if poisson := next((fit for fit in fits if fit.fixed and not fit.model.family.dispersion), None):
        return Recommendation(poisson, ())

    def rank(fit: Fit) -> tuple[bool, float]:
        # Rounded, so that of two models that coincide the first asked for wins, whatever the rounding error.
        return singles_out_rows(fit), round(_price(fit, k_from_data) - 2 * fit.loglik, 3)

    best, *others = sorted(fits, key=rank)
    models = {fit.model for fit in fits}
    close = [
        fit
        for fit in others
        if min(fit.aic - best.aic, fit.bic - best.bic) <= CLOSE
        and not singles_out_rows(fit)
        and (fit.limit == fit.model or fit.limit not in models)  # else it only repeats a simpler model
        and not (k_from_data and fit.k and not best.k)  # the criteria do not pay for the search for k
    ]
    return Recommendation(best, tuple(close))


def singles_out_rows(fit: Fit) -> bool:
    """Whether the fit owes its likelihood to a part that describes only a few rows."""
    is_thin = K in fit.limit.parts and fit.sample.total(fit.sample.y == fit.k) < _FEWEST_IN_A_SPIKE
    return fit.is_spurious or is_thin


def _price(fit: Fit, k_from_data: bool) -> float:
    model = fit.model
    price = _PRICE_OF_TRUNCATION if model.structure is ZERO_TRUNCATED else 0.0
    if model.family.dispersion:
        price += chdtri(1, DISPERSION_LEVEL)
    if not model.family.is_usual:
        price += _PRICE_OF_A_RARER_FAMILY
    for part in model.structure.spikes:
        # Bonferroni's correction, for a k that could have been any of the counts.
        candidates = len(fit.sample.tally.values) if k_from_data and part == K else 1
        price += chdtri(fit.basis(part).rank, STRUCTURE_LEVEL / candidates)
    return float(price)
