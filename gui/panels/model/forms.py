"""One form for each kind of analysis. To add a kind, add a `Form` to `FORMS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.questions.answers import Change
from engine.analyses.questions.weights import kind_of_weight
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.validation.spec import ValidationSpec
from engine.inference.hypotheses.bootstrap import MAX_REPLICATES
from engine.options import Spec
from engine.question import Question
from engine.spec import ModelSpec
from gui.panels.model.distributions import BY, COLUMN, DistributionPicker, GroupChoice
from gui.panels.model.formula_box import FormulaBox
from gui.panels.model.groups import GROUPS
from gui.panels.model.model_picker import ModelPicker
from gui.panels.model.options import Control, OptionGroup, Part, References
from gui.panels.model.over_time import OverTime
from gui.panels.model.role_board import RoleBoard
from gui.panels.model.roles import EXPOSURE, OUTCOME, PREDICTORS, ZERO_PART, formula_of, formula_spec
from gui.panels.model.validation import LearnerPicker, SplitChoice
from gui.workspace import Workspace


@dataclass(frozen=True)
class Form:
    title: str
    parts: Callable[[Workspace], Sequence[Part]]


def _without_total(field: str) -> Callable[[Spec], bool]:
    """An option that cannot go with a total stays in sight while it is set, so that it can be cleared."""
    return lambda spec: not formula_spec(spec).out_of or bool(getattr(spec, field))


def _with_weights(spec: Spec, name: str | None) -> Spec | Question[Change]:
    """Their kind changes every error, and the numbers cannot prove it, so the window always asks."""
    if spec.changed(weights=name) == spec:
        return spec
    spec = spec.changed(weights=name, weight_kind=None)
    return kind_of_weight(spec) if name and isinstance(spec, ModelSpec) else spec


OFFSET = Control("offset", suits=lambda column: column.is_numeric, applies=_without_total("offset"))
OUT_OF = Control(
    "out_of",
    suits=lambda column: column.is_numeric,
    or_number="The total in every row, such as 30 for days of a month:",
    setting=ModelSpec.with_total,
)
WEIGHTS = Control("weights", suits=lambda column: column.is_numeric, setting=_with_weights)
WEIGHT_KIND, AS_GIVEN = Control("weight_kind"), Control("as_given")
SPIKE = Control("k", at_zero="Find it from the data")
BOOTSTRAP = Control("bootstrap", at_zero="None", step=199, most=MAX_REPLICATES)
QUICK_BOOTSTRAP = replace(BOOTSTRAP, at_zero="199, where quick")
INFLATION, RIVALS = Control("inflation"), Control("rivals")
TOP_CODED = Control("top_coded", at_zero="No limit", applies=_without_total("top_coded"))
DISPERSION = Control("dispersion", at_zero="Nothing", spelled=str)
LINK, SEED = Control("link"), Control("seed")
INTEGRATION = Control("integration", applies=lambda spec: formula_of(spec).random)
# A button under Checks turns it on.
RANK = Control("rank", applies=lambda spec: spec.rank)
PER = Control("per", at_zero="Automatic", step=1_000)


def _regression(workspace: Workspace) -> Sequence[Part]:
    more = (
        PER,
        RANK,
        OUT_OF,
        OFFSET,
        WEIGHTS,
        WEIGHT_KIND,
        Control("se"),
        Control("cluster"),
        INFLATION,
        RIVALS,
        DISPERSION,
        TOP_CODED,
        SPIKE,
        LINK,
        INTEGRATION,
        QUICK_BOOTSTRAP,
        Control("cure_limits"),
        AS_GIVEN,
        SEED,
    )
    return (
        RoleBoard(workspace, (OUTCOME, PREDICTORS, ZERO_PART, EXPOSURE, GROUPS)),
        FormulaBox(workspace),
        ModelPicker(workspace),
        OptionGroup(workspace, "More options", more),
        References(workspace),
        OverTime(workspace),
    )


def _validation(workspace: Workspace) -> Sequence[Part]:
    together = Control(
        "cluster", "Keep together", "Rows of the same site or person go all to training or all to testing."
    )
    more = (
        together,
        Control("split"),
        OUT_OF,
        OFFSET,
        WEIGHTS,
        WEIGHT_KIND,
        INFLATION,
        DISPERSION,
        TOP_CODED,
        SPIKE,
        LINK,
        AS_GIVEN,
        SEED,
    )
    return (
        RoleBoard(workspace, (OUTCOME, PREDICTORS, ZERO_PART, EXPOSURE, GROUPS)),
        FormulaBox(workspace),
        SplitChoice(workspace),
        LearnerPicker(workspace),
        ModelPicker(workspace),
        OverTime(workspace),
        OptionGroup(workspace, "More options", more),
    )


def _distribution(workspace: Workspace) -> Sequence[Part]:
    return (
        RoleBoard(workspace, (COLUMN, BY)),
        GroupChoice(workspace),
        DistributionPicker(workspace),
        OptionGroup(workspace, "Test the fit", (BOOTSTRAP, Control("holdout", "Hold out"), SEED)),
        OptionGroup(workspace, "More options", (WEIGHTS, AS_GIVEN)),
    )


FORMS: dict[type[Spec], Form] = {
    RegressionSpec: Form("Compare count models", _regression),
    ValidationSpec: Form("Test predictions", _validation),
    DistributionSpec: Form("Fit distributions", _distribution),
}
