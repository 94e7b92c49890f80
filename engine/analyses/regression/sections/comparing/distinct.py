"""Which fits get a column or a panel. One that reduces to a simpler model would only repeat it."""

from collections.abc import Sequence
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.fitting.fit import Fit
from engine.report.wording import capitalised
from engine.structures.catalogue import K_INFLATED, PLAIN, ZERO, K
from engine.wording import joined

_SAME_LOGLIK = 1e-3


def without_idle_inflation(result: RegressionResult) -> RegressionResult:
    """Where no count is zero, a zero-inflated model says nothing that the model within it does not."""
    fitted, tried = ({own.model for own in some} for some in (result.fits, result.outcomes))
    idle = {
        own.model
        for own in result.outcomes
        if ZERO in own.model.parts and own.model.structure.inflated and own is not result.focus
        if replace(own.model, structure=K_INFLATED if K in own.model.parts else PLAIN)
        in (fitted if own.model in fitted else tried)
    }
    if result.outcome.zeros or not idle:
        return result
    outcomes = tuple(outcome for outcome in result.outcomes if outcome.model not in idle)
    tests = tuple(test for test in result.tests if idle.isdisjoint(test.models))
    return replace(result, outcomes=outcomes, tests=tests)


def distinct_fits(result: RegressionResult) -> list[Fit]:
    """In the order asked for. The model in focus is always one."""
    kept = [fit for fit in result.fits if fit.limit == fit.model or fit is result.focus]
    for fit in result.fits:
        if not any(fit.limit == own.limit and abs(fit.loglik - own.loglik) < _SAME_LOGLIK for own in kept):
            kept.append(fit)
    return [fit for fit in result.fits if fit in kept]


def repeats_note(result: RegressionResult) -> str:
    distinct = distinct_fits(result)
    names = [fit.model.mention for fit in result.fits if fit not in distinct]
    if not names:
        return ""
    reason = "are not shown, since each" if names[1:] else "is not shown, since it"
    return f"{capitalised(joined(names, most=4))} {reason} reduces to a simpler model."


def leading_fits(fits: Sequence[Fit], focus: Fit, most: int) -> list[Fit]:
    """The one in focus and the best others by AIC, in the order given."""
    best = sorted(fits, key=lambda fit: (fit is not focus, fit.aic))[:most]
    return [fit for fit in fits if fit in best]
