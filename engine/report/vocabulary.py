"""The words that depend on what the outcome is: a count, a part of a total, or a yes or no."""

from dataclasses import dataclass

from engine.fitting.fit import Fit
from engine.inference.diagnostics.bounds import is_risk


@dataclass(frozen=True)
class Vocabulary:
    measure: str
    """What the count part's ratios are named after."""
    modelled: str
    """What its coefficients multiply."""
    mean: str
    """What its predictions are shown as."""
    link: str = "log"
    linear_predictor: str = "log of the mean"
    simplest: str = "Poisson"
    dispersed: str = "NB2"

    @property
    def ratio(self) -> str:
        return f"{self.measure} ratio"


OF_COUNTS = Vocabulary("rate", "mean", "mean")
OF_RISKS = Vocabulary("risk", "risk", "risk", linear_predictor="log of the risk")
OF_TOTALS = Vocabulary("odds", "odds", "proportion", "logit", "log odds", "binomial", "the beta-binomial")


def vocabulary(fit: Fit) -> Vocabulary:
    if fit.sample.has_total:
        return OF_TOTALS
    return OF_RISKS if is_risk(fit) else OF_COUNTS
