"""What several lags, waves or seasons of the count part say together."""

import numpy as np

from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import chi_squared_p
from engine.inference.hypotheses.terms import joint_wald
from engine.timeseries.terms import TimeTerm


def coefficient_sum(fit: Fit, terms: list[TimeTerm]) -> tuple[float, float] | None:
    """The sum of the terms' coefficients in the count part and its error, if all are well determined."""
    names, gradient = {term.column.name for term in terms}, np.zeros(len(fit.parameters))
    for place, estimate in enumerate(e for e in fit.estimates if e.part == COUNT):
        if estimate.term in names:
            if estimate.state != "regular" or not estimate.se:
                return None
            gradient[fit.spans[COUNT].start + place] = 1
    return float(gradient @ fit.parameters), float(fit.standard_errors(gradient))


def joint_p(fit: Fit, terms: list[TimeTerm]) -> float | None:
    """Of Wald's test that all their coefficients are zero, if the data determine them."""
    names, places = {term.column.name for term in terms}, np.arange(len(fit.parameters))[fit.spans[COUNT]]
    tested = np.concatenate([places[span] for term, span in fit.design(COUNT).spans() if term.name in names])
    statistic = joint_wald(fit, tested)
    return None if statistic is None else chi_squared_p(statistic, len(tested))
