"""The options for comparing how well count models and tree learners predict unseen rows."""

from dataclasses import dataclass
from typing import Literal

from engine.analyses.regression.spec import RegressionSpec
from engine.options import Group, option, option_like
from engine.spec import FORMER, ModelSpec

ALL_LEARNERS = ("tree", "forest", "adaboost", "xgboost")
_SPLIT = "training and test rows"


# fmt: off
@dataclass(frozen=True, kw_only=True)
class ValidationSpec(ModelSpec):
    models: tuple[str, ...] = option_like(
        ModelSpec, "models",
        help=f"{ModelSpec.options()['models'].help}; the learners are {', '.join(ALL_LEARNERS)}",
    )
    seed: int = option_like(
        ModelSpec, "seed", group=Group.ROWS, tip="The same seed gives the same folds and trees."
    )
    learners: tuple[str, ...] = option(ALL_LEARNERS, Group.CANDIDATES, "Learners")
    folds: int = option(5, Group.ROWS, "Folds", _SPLIT, "cross-validation (the default, 5 folds)")
    holdout: float = option(
        0.0, Group.ROWS, "Share held out", _SPLIT, "a single test, such as on 0.2 of rows",
        metavar="SHARE", carried=False,
    )
    """It replaces `folds`, and `holdout_last` replaces both."""
    split: Literal["auto", "given"] = option(
        "auto", Group.ROWS, "Units and time", _SPLIT,
        "auto (the default) finds repeated units and a time column; given uses only --cluster and --time",
        tip="Whether to look for sites or people with several rows, and for a time column, when dividing "
        "the rows.",
        choices={"auto": "Find them", "given": "Only those set here"},
    )
    plain_scores: bool = option(
        False, Group.ROWS, "Plain scores", FORMER,
        "also score test rows in a cell of an interaction that the training rows lack, take the "
        "count model’s error as exact in a gain’s interval, and shuffle a square apart from its parent",
    )

    @property
    def regression(self) -> RegressionSpec:
        """The same models, to be fitted and examined."""
        return RegressionSpec(**{name: getattr(self, name) for name in ModelSpec.options()})
