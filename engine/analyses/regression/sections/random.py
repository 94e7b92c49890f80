"""The random effects of the model in focus."""

from collections.abc import Iterator

from engine.analyses.regression.run import RegressionResult
from engine.fitting.fit import Fit
from engine.fitting.notes import PART_NAMES
from engine.report.document import Block, Format, Heading, Row, Table
from engine.wording import joined

_METHODS = {"quadrature": "adaptive Gauss–Hermite quadrature", "laplace": "Laplace’s approximation"}


def random_blocks(fit: Fit) -> Iterator[Block]:
    if not fit.random:
        return
    yield Table(
        "Random effects",
        (
            *(Heading("Part"), Heading("Groups"), Heading("Term")),
            Heading("SD", Format.NUMBER, "Between groups, on the scale of the estimates above."),
            Heading("Correlation", Format.FIXED, "With the intercept."),
        ),
        tuple(
            Row((PART_NAMES[own.part].capitalize(), own.group, name, own.sd(j), own.correlation(j)))
            for own in fit.random
            for j, name in enumerate(own.names)
        ),
        "The estimates above are for a given group. Marginal effects and adjusted means are averages over "
        "the population of groups.",
    )


def random_methods(result: RegressionResult) -> Iterator[str]:
    formula = result.sample.formula
    if methods := dict.fromkeys(_METHODS[fit.integration] for fit in result.fits if fit.integration):
        terms = list(map(str, formula.count.random))
        terms += [f"{term} in the zero part" for term in (formula.zero.random if formula.zero else ())]
        yield f"Normal random effects, {joined(terms)}, were integrated out by {joined(list(methods), 'or')}."
