"""What to try for each kind of misfit, given what the model already has."""

from engine.data.dataset import Kind
from engine.families.genpois import GeneralisedPoisson
from engine.families.terms import COUNT
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.structures.catalogue import ZERO, K
from engine.wording import quoted

OTHER_SHAPE = "Another family, or a hurdle, may suit their shape better."


def more_spread(fit: Fit) -> str:
    if not fit.model.family.dispersion:
        return "A negative binomial allows for that."
    is_genpois = isinstance(fit.model.family, GeneralisedPoisson)
    other = "NB2" if is_genpois else "the generalised Poisson, which has a longer tail"
    return f"Look for a missing predictor, or try {other}."


def less_spread(fit: Fit) -> str:
    if not fit.limit.family.dispersion:
        return "The COM-Poisson allows for that."
    if ZERO in fit.model.parts or fit.model.structure.truncated:
        return "Another family may suit the counts better."
    return "A zero-inflated or hurdle model, or another family, may suit the counts better."


def more_zeros(fit: Fit, spread_first: bool) -> str:
    if ZERO in fit.model.parts:
        return "A hurdle model matches the zeros exactly."
    if spread_first:
        return "Extra spread alone can give extra zeros; if they remain, try a zero-inflated or hurdle model."
    return "A zero-inflated or hurdle model allows for that."


def fewer_zeros(fit: Fit) -> str:
    if fit.sample.tally.values[0] > 0:
        return "If zeros could not be recorded, use a zero-truncated model."
    return "A hurdle model allows for too few zeros."


def spike(fit: Fit, count: float) -> str:
    if K in fit.model.parts:
        return "A second spike may mean that the counts were rounded."
    return f"A k-inflated model with k = {count:.0f} allows for such a spike."


def variance_form(fit: Fit, rises_faster: bool) -> str:
    is_quadratic = fit.model.family.variance_power == 2
    if rises_faster and not is_quadratic:
        return "NB2 allows for that."
    if is_quadratic and not rises_faster:
        return "NB1 allows for that."
    return "Look for a missing predictor or interaction."


def reshape(fit: Fit, column: str | None, is_number: bool) -> str:
    if column is None:
        return "Look for a missing curve or interaction among the predictors."
    if any(factor.column == column for factor in fit.sample.derived):
        return "Try other lags or more seasonal terms, or look for a predictor that changes with time."
    designs = fit.designs
    has = {
        part: {
            factor for term in fit.design(part).terms for factor in term.factors if factor.column == column
        }
        for part in fit.model.parts
    }
    if not (count := has[COUNT]):
        offset = [factor for factor in designs.offsets if factor.column == column]
        if offset:
            return f"The counts may not be in proportion to the exposure: add {offset[0]} as a predictor."
        return f"Try {quoted(column)} in the count part too."
    if ZERO in has and not has[ZERO] and not is_number:
        return f"Try {quoted(column)} in the zero part too."
    if not is_number:
        return f"The spread or the zeros may differ with {quoted(column)}, or it may need an interaction."
    is_positive = fit.sample.frame.columns[column].min() > 0
    forms = [Factor(column, "power"), Factor(column, "log") if is_positive else Factor(column, "power", 3)]
    untried = [str(form) for form in forms if form not in count]
    if fit.sample.dataset.column(column).kind is Kind.DATE or not untried:
        return f"Try {quoted(column)} cut into groups."
    elsewhere = f", or putting {quoted(column)} in the zero part" if ZERO in has and not has[ZERO] else ""
    return f"Try adding {' or '.join(untried)}{elsewhere}."
