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
    known = study.dataset.names
    if isinstance(spec := study.spec, DistributionSpec):
        return (
            spec.column if spec.column in known else None,
            (spec.by,) if spec.by and spec.by in known else (),
            None,
        )
    formula = read_formula(spec.subject)
    outcome = formula.outcome if formula.outcome in known else None
    weights = getattr(study.spec, "weights", None)
    predictors = tuple(name for name in formula.predictors if name in known)
    return outcome, predictors, weights if weights in known else None


def describe(study: Study, progress: Progress) -> Section:
    outcome, predictors, weights = described_roles(study)
    return describe_section(study.dataset, outcome, predictors, progress, weights)
