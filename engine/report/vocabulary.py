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
    link: str = "log"
    linear_predictor: str = "log of the mean"
    simplest: str = "Poisson"
    dispersed: str = "NB2"

    @property
    def ratios(self) -> str:
        return self.ratio.replace("ratio", "ratios")


OF_COUNTS = Vocabulary("ratio of means", "mean", "mean")
OF_RATES = Vocabulary("rate ratio", "rate", "mean", linear_predictor="log of the rate")
OF_RISKS = Vocabulary("risk ratio", "risk", "risk", linear_predictor="log of the risk")
OF_TOTALS = Vocabulary(
    "odds ratio", "odds", "proportion", "logit", "log odds", "binomial", "the beta-binomial"
)


def vocabulary(fit: Fit) -> Vocabulary:
    if fit.sample.has_total:
        return OF_TOTALS
    if is_risk(fit):
        return OF_RISKS
    return OF_RATES if fit.designs.offsets else OF_COUNTS
