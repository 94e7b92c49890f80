"""Which model to suggest.

Each feature beyond a plain Poisson has a price in deviance: the critical value of its likelihood-ratio
test. The model with the lowest deviance plus prices wins, so a feature stays only if it would pass its
test, and the rule also ranks models that are not nested. Vuong's test plays no part. With clusters,
autocorrelation or sampling weights, the winner's gain over each cheaper model is first divided by its design
effect.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from scipy.special import chdtri

from engine.arrays import Indices
from engine.families.terms import DISPERSION
from engine.fitting.fit import Fit
from engine.inference.design_effect import adds_only_spread, design_effect
from engine.inference.inflation import candidate_terms, chosen_terms, with_constant_inflation
from engine.progress import Progress
from engine.structures.catalogue import ZERO_TRUNCATED, K

DISPERSION_LEVEL = 0.05
# Stricter, because several structures each get a chance.
STRUCTURE_LEVEL = 0.005
# Without inflation its slopes are not identified, and can steer it to any corner that has a few zeros. In
# simulations each adds about as much to the likelihood ratio as two degrees of freedom would, or three
# where the corner is cut off outright, by coefficients at infinity.
_DF_OF_A_SLOPE, _DF_OF_A_SLOPE_AT_AN_EDGE = 2, 3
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
    discounted: Mapping[Fit, float]
    """Larger models that would win if rows were independent, each with the design effect that undoes it."""
    allows_for_design: bool


def recommend(
    fits: Sequence[Fit],
    k_from_data: bool,
    progress: Progress,
    groupings: Sequence[Indices] = (),
    is_textbook: bool = False,
) -> Recommendation:
    """`groupings` give each row's cluster. The textbook rule has χ² prices, and takes rows as independent."""
    # Beside fixed effects a dispersion is biased, while the Poisson's slopes hold whatever the spread.
    if poisson := next((fit for fit in fits if fit.fixed and not fit.model.family.dispersion), None):
        return Recommendation(poisson, (), {}, allows_for_design=False)
    has_design = not is_textbook and (bool(groupings) or fits[0].sample.has_sampling_weights)
    price = cache(lambda fit: _price(fit, k_from_data, is_textbook))

    def in_order(candidates: Iterable[Fit]) -> tuple[list[Fit], dict[Fit, float]]:
        # Rounded, so that of two models that coincide the first asked for wins, whatever the rounding error.
        ranked = sorted(
            candidates, key=lambda fit: (singles_out_rows(fit), round(price(fit) - 2 * fit.loglik, 3))
        )
        discounted = _discounted(ranked, price, groupings, progress) if has_design else {}
        return sorted(ranked, key=lambda fit: fit in discounted), discounted

    (best, *others), discounted = in_order(fits)
    # Inflation that would pass as a constant must not be lost for the price of predictors that add little.
    # So a model that might win in that form enters in both.
    hopeful = [
        fit
        for fit in fits
        if not is_textbook
        and _has_slopes(fit)
        and _price(fit, k_from_data, is_textbook, slopes=False) - 2 * fit.loglik
        < price(best) - 2 * best.loglik
    ]
    if any(fit is not best for fit in hopeful):
        forms = {form: fit for fit in hopeful if (form := _constant_form(fit, progress))}
        ranked, discounted = in_order([*fits, *forms])
        best = forms.get(ranked[0], ranked[0])
        others = [fit for fit in ranked if fit in fits and fit is not best]
        discounted = {fit: effect for fit, effect in discounted.items() if fit in fits and fit is not best}
    models = {fit.model for fit in fits}
    close = [
        fit
        for fit in others
        if min(fit.aic - best.aic, fit.bic - best.bic) <= CLOSE
        and not singles_out_rows(fit)
        and (fit.limit == fit.model or fit.limit not in models)  # else it only repeats a simpler model
        and not (k_from_data and fit.k and not best.k)  # the criteria do not pay for the search for k
    ]
    return Recommendation(best, tuple(close), discounted, has_design)


def singles_out_rows(fit: Fit) -> bool:
    """Whether the fit owes its likelihood to a part that describes only a few rows."""
    is_thin = K in fit.limit.parts and fit.sample.total(fit.sample.y == fit.k) < _FEWEST_IN_A_SPIKE
    return fit.is_spurious or is_thin


def _discounted(
    ranked: Sequence[Fit], price: Callable[[Fit], float], groupings: Sequence[Indices], progress: Progress
) -> dict[Fit, float]:
    """The leaders that fail to beat some cheaper model once their gain is divided by its design effect."""
    logliks = cache(lambda fit: fit.logliks(progress))
    discounted: dict[Fit, float] = {}
    for place, fit in enumerate(ranked):
        for simpler in ranked[place + 1 :]:
            if (extra := price(fit) - price(simpler)) > 0 and not singles_out_rows(simpler):
                clusters = () if adds_only_spread(simpler.model, fit.model) else groupings
                effect = design_effect(logliks(fit) - logliks(simpler), fit.sample, clusters)
                if 2 * (fit.loglik - simpler.loglik) < effect * extra:
                    discounted[fit] = effect
                    break
        else:
            break
    return discounted


def _has_slopes(fit: Fit) -> bool:
    """Whether its inflation part has predictors beside a constant."""
    if not fit.model.structure.inflated or singles_out_rows(fit):
        return False
    basis = fit.basis(fit.model.parts[1])
    return basis.rank > 1 and basis.has_constant


def _constant_form(fit: Fit, progress: Progress) -> Fit | None:
    form = with_constant_inflation(fit.estimator).maximise(fit.model, fit.k, progress)
    return form if isinstance(form, Fit) else None


def _is_at_an_edge(fit: Fit, part: str) -> bool:
    return any(one.part == part and one.state in ("edge", "weak") for one in fit.estimates)


def _price(fit: Fit, k_from_data: bool, is_textbook: bool, slopes: bool = True) -> float:
    model = fit.model
    price = _PRICE_OF_TRUNCATION if model.structure is ZERO_TRUNCATED else 0.0
    if model.family.dispersion:
        price += chdtri(fit.basis(DISPERSION).rank, DISPERSION_LEVEL)
    if not model.family.is_usual:
        price += _PRICE_OF_A_RARER_FAMILY
    for part in model.structure.spikes:
        # Bonferroni's correction, for a k that could have been any of the counts, and for chosen terms.
        candidates = len(fit.sample.tally.values) if k_from_data and part == K else 1
        df = fit.basis(part).rank
        if model.structure.inflated and not is_textbook:
            each = _DF_OF_A_SLOPE_AT_AN_EDGE if _is_at_an_edge(fit, part) else _DF_OF_A_SLOPE
            df = 1 + each * (df - 1) if slopes else 1
            if slopes and (chosen := chosen_terms(fit)):
                candidates *= math.comb(len(candidate_terms(fit.estimator)), len(chosen))
        price += chdtri(df, STRUCTURE_LEVEL / candidates)
    return float(price)
