"""What several lags, waves or seasons of the count part say together."""

import numpy as np

from engine.families.terms import COUNT
from engine.fitting.estimate import Estimate
from engine.fitting.fit import Fit
from engine.timeseries.terms import TimeTerm


def coefficient_sum(fit: Fit, terms: list[TimeTerm]) -> Estimate | None:
    """The sum of the terms' coefficients in the count part, if all are well determined."""
    names, gradient = {term.column.name for term in terms}, np.zeros(len(fit.parameters))
    for place, estimate in enumerate(e for e in fit.estimates if e.part == COUNT):
        if estimate.term in names:
            if estimate.state != "regular" or not estimate.se:
                return None
            gradient[fit.spans[COUNT].start + place] = 1
    se, df = fit.errors(gradient)
    return Estimate(COUNT, "sum", float(gradient @ fit.parameters), float(se), df=float(df))


def joint_p(fit: Fit, terms: list[TimeTerm]) -> float | None:
    """Of Wald's test that all their coefficients are zero, if the data determine them."""
    names, places = {term.column.name for term in terms}, np.arange(len(fit.parameters))[fit.spans[COUNT]]
    tested = np.concatenate([places[span] for term, span in fit.design(COUNT).spans() if term.name in names])
    wald = fit.wald(tested)
    return wald.p if wald else None
