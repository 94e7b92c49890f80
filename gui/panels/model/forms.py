"""One form for each kind of analysis. To add a kind, add a `Form` to `FORMS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from PySide6.QtWidgets import QWidget

from engine.inference.hypotheses.bootstrap import MAX_REPLICATES
from engine.spec import DistributionSpec, RegressionSpec, Spec, ValidationSpec
from gui.panels.model.distributions import COLUMN, GROUPS, HOLDOUT, DistributionPicker, GroupChoice
from gui.panels.model.formula_box import FormulaBox
from gui.panels.model.model_picker import ModelPicker
from gui.panels.model.options import Choice, ColumnChoice, Number, OptionGroup
from gui.panels.model.over_time import OverTime
from gui.panels.model.references import References
from gui.panels.model.role_board import RoleBoard
from gui.panels.model.roles import EXPOSURE, OUTCOME, PREDICTORS, ZERO_PART
from gui.panels.model.validation import LearnerPicker, SplitChoice
from gui.workspace import Workspace


class Part(Protocol):
    """A widget that shows its share of the workspace's spec, and sets it when the user acts."""

    def refresh(self) -> None: ...


@dataclass(frozen=True)
class Form:
    title: str
    parts: Callable[[Workspace], Sequence[Part]]


def as_widget(part: Part) -> QWidget:
    assert isinstance(part, QWidget)
    return part


OFFSET = ColumnChoice(
    "offset",
    "Offset",
    "A column that is already on the log scale, added with a coefficient of 1. Otherwise use Exposure.",
    lambda column: column.is_numeric,
)
WEIGHTS = ColumnChoice(
    "weights", "Weights", "How many observations each row stands for.", lambda column: column.is_numeric
)
SPIKE = Number(
    "k", "Spike at k", "The count that is too common, for k-inflated models.", at_zero="Find it from the data"
)
LINK = Choice(
    "link",
    "Zero-part link",
    "How predictors act on the chance of a zero. Logit gives odds ratios.",
    {"Logit": "logit", "Probit": "probit"},
)
ERRORS = Choice(
    "se",
    "Standard errors",
    "Robust errors stay valid when the model has the variance wrong. Newey–West errors also allow for "
    "autocorrelation, and need a column under Counts over time.",
    {"From the model": "model", "Robust": "robust", "Newey–West": "newey-west"},
)
CLUSTER = ColumnChoice(
    "cluster", "Cluster by", "Allow for rows that belong together, such as visits to the same site or person."
)
BOOTSTRAP = Number(
    "bootstrap",
    "Bootstrap replicates",
    "Simulations for tests that have no formula for p. 199 is a quick look; 999 is for publication.",
    at_zero="None",
    step=199,
    most=MAX_REPLICATES,
)
SEED = Number("seed", "Seed", "The same seed gives the same simulations and randomised residuals.")


def _regression(workspace: Workspace) -> Sequence[Part]:
    return (
        RoleBoard(workspace, (OUTCOME, PREDICTORS, ZERO_PART, EXPOSURE)),
        FormulaBox(workspace),
        ModelPicker(workspace),
        OptionGroup(
            workspace, "More options", (OFFSET, WEIGHTS, ERRORS, CLUSTER, SPIKE, LINK, BOOTSTRAP, SEED)
        ),
        References(workspace),
        OverTime(workspace),
    )


def _validation(workspace: Workspace) -> Sequence[Part]:
    together = ColumnChoice(
        "cluster", "Keep together", "Rows of the same site or person go all to training or all to testing."
    )
    seed = Number("seed", "Seed", "The same seed gives the same folds and trees.")
    return (
        RoleBoard(workspace, (OUTCOME, PREDICTORS, ZERO_PART, EXPOSURE)),
        FormulaBox(workspace),
        SplitChoice(workspace),
        LearnerPicker(workspace),
        ModelPicker(workspace),
        OverTime(workspace, last=()),
        OptionGroup(workspace, "More options", (together, OFFSET, WEIGHTS, SPIKE, LINK, seed)),
    )


def _distribution(workspace: Workspace) -> Sequence[Part]:
    seed = Number("seed", "Seed", "The same seed gives the same simulations and held-out rows.")
    return (
        RoleBoard(workspace, (COLUMN, GROUPS)),
        GroupChoice(workspace),
        DistributionPicker(workspace),
        OptionGroup(workspace, "Test the fit", (BOOTSTRAP, HOLDOUT, seed)),
    )


FORMS: dict[type[Spec], Form] = {
    RegressionSpec: Form("Compare count models", _regression),
    ValidationSpec: Form("Test predictions", _validation),
    DistributionSpec: Form("Fit distributions", _distribution),
}
