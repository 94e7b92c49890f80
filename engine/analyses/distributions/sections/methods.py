"""A methods section to paste into a manuscript. It describes what was run, and nothing else."""

from collections.abc import Iterator

import engine
from engine.analyses.distributions.run import DistributionResult
from engine.analyses.distributions.sections.shared import set_aside
from engine.labels import named
from engine.progress import Progress
from engine.report.document import Block, Paragraph
from engine.report.model_names import model_sources, spelled_out
from engine.report.references import cite
from engine.report.reproducibility import reproducibility_blocks
from engine.report.rows_used import rows_for_methods
from engine.report.wording import percent, sentences
from engine.structures.catalogue import MODELS
from engine.wording import counted, joined, plural

_SOURCES = {"exp-weibull": "Mudholkar and Srivastava 1993", "skellam": "Skellam 1946"}


def methods_blocks(result: DistributionResult, progress: Progress) -> Iterator[Block]:
    spec = result.spec
    yield Paragraph(sentences(_distributions(result), *_rows(result)))
    yield Paragraph(sentences(*_goodness(result), *_comparison(result)))
    yield from reproducibility_blocks(result.dataset, spec.role_columns, result.sample.positions, spec.seed)


def _distributions(result: DistributionResult) -> str:
    spec, distributions = result.spec, result.selection.distributions
    names = [spelled_out(MODELS[one.name]) if one.name in MODELS else one.label for one in distributions]
    sources = model_sources([MODELS[one.name] for one in distributions if one.name in MODELS])
    sources += [_SOURCES[one.name] for one in distributions if one.name in _SOURCES]
    location = "" if result.selection.discrete else ", with the location fixed at zero,"
    groups = f" in each of the {counted(len(result.groups), 'group')} of {named(spec.by)}" if spec.by else ""
    return (
        f"We fitted the {joined(names)} {plural('distribution', len(names))}{cite(*sorted(sources))}"
        f"{location} to {named(spec.column)}{groups}, by maximum likelihood in Countwise "
        f"{engine.__version__}. Standard errors came from the observed information."
    )


def _rows(result: DistributionResult) -> Iterator[str]:
    yield rows_for_methods(
        result.dataset, result.sample, result.n_used, result.spec.weights, set_aside(result)
    )
    if result.spec.holdout:
        yield (
            f"A random {percent(result.spec.holdout)} of {'each group' if result.spec.by else 'them'} "
            "was held out from the fit."
        )
    if edges := sum(fit.solution.at_boundary for group in result.groups for fit in group.fits):
        yield (
            f"In {counted(edges, 'fit')} the likelihood was highest at an edge of the parameter space, "
            "and its supremum was used."
        )


def _goodness(result: DistributionResult) -> Iterator[str]:
    where = " on the held-out observations" if result.spec.holdout else ""
    yield f"Goodness of fit was measured by the Kolmogorov–Smirnov (KS) distance{where}."
    if result.ks_method == "bootstrap":
        grid = f" and values rounded to steps of {result.grid:.6g}, as the data were" if result.grid else ""
        yield (
            "Its p-value came from a parametric bootstrap of "
            f"{counted(result.spec.bootstrap, 'replicate')}, with "
            f"the parameters estimated again in each{cite('Stute et al. 1993')}{grid}."
        )
    elif result.ks_method:
        yield "Its p-value treats the estimates as known, so it is approximate and somewhat too small."


def _comparison(result: DistributionResult) -> Iterator[str]:
    if len(result.ranking) < 2:
        return
    criteria = f"AIC{cite('Akaike 1974')}, BIC{cite('Schwarz 1978')} and KS distance"
    if len(result.ranked) > 1:
        ranking = f"Within each group the distributions were ranked by {criteria}"
        if unranked := len(result.groups) - len(result.ranked):
            ranking += f", leaving out {counted(unranked, 'group')} too small or too uniform to rank"
        yield f"{ranking}; the {result.best.label} had the best mean rank by AIC."
    else:
        yield (
            f"The distributions were compared by {criteria}. We chose the one with the fewest "
            f"parameters among those within 2 of the lowest AIC{cite('Burnham and Anderson 2004')}, which "
            f"was the {result.best.label}."
        )
    yield (
        "Standard errors and p-values assume independent observations, and do not allow for the choice "
        "of distribution."
    )
