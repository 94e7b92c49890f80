"""The description of the data, which needs no fit and follows the roles as they are filled."""

from engine.analyses.describe.sections import describe_section
from engine.analyses.distributions.spec import DistributionSpec
from engine.progress import Progress
from engine.report.document import Section
from gui.session.formulas import read_formula
from gui.session.state import Study

DESCRIBE = "describe"


def described_roles(study: Study) -> tuple[str | None, tuple[str, ...], str | None]:
    """The outcome, predictors and weights, as far as they are chosen and the data have them."""
    spec, known = study.spec, study.dataset.names
    if isinstance(spec, DistributionSpec):
        outcome, others = spec.column, [spec.by or ""]
    else:
        formula = read_formula(spec.subject)
        outcome, others = formula.outcome, list(formula.predictors)
    weights, predictors = getattr(spec, "weights", None), tuple(name for name in others if name in known)
    return outcome if outcome in known else None, predictors, weights if weights in known else None


def describe(study: Study, progress: Progress) -> Section:
    outcome, predictors, weights = described_roles(study)
    return describe_section(study.dataset, outcome, predictors, progress, weights)
