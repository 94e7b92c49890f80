"""The words that depend on what the outcome is: a count, a rate, a part of a total, or a yes or no."""

from dataclasses import dataclass

from engine.fitting.fit import Fit
from engine.inference.diagnostics.bounds import is_risk


@dataclass(frozen=True)
class Vocabulary:
    ratio: str
    """What the count part's ratios are called."""
    modelled: str
    """What its coefficients multiply."""
    mean: str
    """What its predictions are shown as."""
    overall: str
    """What a ratio of two average predictions compares."""
    overall_ratio: str
    link: str = "log"
    linear_predictor: str = "log of the mean"
    simplest: str = "Poisson"
    dispersed: str = "NB2"
    overdispersed: str = "a negative binomial"
    """The families that allow only more spread than the simplest."""

    @property
    def ratios(self) -> str:
        return self.ratio.replace("ratio", "ratios")


OF_COUNTS = Vocabulary("ratio of means", "mean", "mean", "mean", "ratio of means")
OF_RATES = Vocabulary("rate ratio", "rate", "mean", "rate", "rate ratio", linear_predictor="log of the rate")
OF_RISKS = Vocabulary("risk ratio", "risk", "risk", "risk", "risk ratio", linear_predictor="log of the risk")
OF_TOTALS = Vocabulary(
    ratio="odds ratio",
    modelled="odds",
    mean="proportion",
    overall="proportion",
    overall_ratio="ratio of proportions",
    link="logit",
    linear_predictor="log odds",
    simplest="binomial",
    dispersed="the beta-binomial",
    overdispersed="the beta-binomial",
)


def vocabulary(fit: Fit) -> Vocabulary:
    if fit.sample.has_total:
        return OF_TOTALS
    if is_risk(fit):
        return OF_RISKS
    return OF_RATES if fit.designs.offsets else OF_COUNTS
