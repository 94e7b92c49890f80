"""Every distribution that a column can be fitted with."""

from engine.analyses.distributions.fitting.base import Distribution
from engine.analyses.distributions.fitting.counts import count_distribution
from engine.analyses.distributions.fitting.exp_weibull import fit_exp_weibull
from engine.analyses.distributions.fitting.positive import (
    fit_exponential,
    fit_gamma,
    fit_lognormal,
    fit_weibull,
)
from engine.analyses.distributions.fitting.skellam import fit_skellam
from engine.errors import InputError
from engine.structures.catalogue import MODELS, MODELS_WITH_TOTAL, model_named

CONTINUOUS = (
    Distribution(
        "exponential",
        "exponential",
        "Exponential",
        "Waiting times when the chance of ending is the same at every moment.",
        1,
        False,
        fit_exponential,
    ),
    Distribution(
        "gamma",
        "gamma",
        "Gamma",
        "Skewed amounts with a moderate tail, such as the sum of several waits.",
        2,
        False,
        fit_gamma,
        ("exponential",),
    ),
    Distribution(
        "lognormal",
        "lognormal",
        "Lognormal",
        "Amounts whose logarithms are normal, as when many factors multiply.",
        2,
        False,
        fit_lognormal,
    ),
    Distribution(
        "weibull",
        "Weibull",
        "Weibull",
        "Times whose chance of ending steadily rises (shape above 1) or falls (below 1).",
        2,
        False,
        fit_weibull,
        ("exponential",),
    ),
    Distribution(
        "exp-weibull",
        "exponentiated Weibull",
        "Exp. Weibull",
        "A Weibull with a second shape, so that the chance of ending can rise and then fall, or the reverse.",
        3,
        False,
        fit_exp_weibull,
        ("exponential", "weibull"),
    ),
)
SKELLAM = Distribution(
    "skellam",
    "Skellam",
    "Skellam",
    "One Poisson count minus another, such as a goal difference.",
    2,
    True,
    fit_skellam,
    ("poisson",),
)
COUNTS = tuple(map(count_distribution, MODELS.values()))
DISTRIBUTIONS = {one.name: one for one in (*CONTINUOUS, *COUNTS, SKELLAM)}


def distribution_named(name: str) -> Distribution:
    if name.strip().lower() in MODELS_WITH_TOTAL:
        raise InputError(
            f"“{name}” needs a total, which this analysis does not take. Compare count models instead, with "
            "no predictors and the total (fit with --out-of)."
        )
    try:
        return DISTRIBUTIONS.get(name.strip().lower()) or DISTRIBUTIONS[model_named(name).name]
    except InputError:
        known = ", ".join(one.name for one in (*CONTINUOUS, SKELLAM))
        raise InputError(
            f"There is no distribution called “{name}”. There are {known}, and the count models, such as "
            "poisson, nb2 and zi-poisson."
        ) from None
