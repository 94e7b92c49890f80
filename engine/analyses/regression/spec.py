"""The options for fitting and comparing count models."""

from dataclasses import dataclass
from typing import Literal

from engine.options import Group, option
from engine.spec import FORMER, TESTS, FitSpec, TypedValues

PREDICTIONS = "effects and predictions"


# fmt: off
@dataclass(frozen=True, kw_only=True)
class RegressionSpec(FitSpec):
    rivals: bool = option(
        True, Group.CANDIDATES, "Other models",
        tip="While the four usual models are ticked, NB1, the COM-Poisson or a hurdle joins them if it fits "
        "clearly better.",
        choices={True: "Add a clearly better one", False: "Only those ticked"},
    )
    """It acts only while `models` holds the default four. Naming those on the command line turns it off."""
    selection: Literal["auto", "textbook"] = option(
        "auto", Group.OUTPUT, "Choice of model", FORMER,
        "how a model is suggested; textbook trusts χ² and takes the rows as independent",
        choices={"auto": "Allows for the design", "textbook": "By χ² alone"},
    )
    bootstrap: int = option(
        0, Group.OUTPUT, "Bootstrap replicates", TESTS, "replicates for tests that need them",
        tip="Simulations for tests that have no formula for p. 199 is a quick look; 999 is for publication.",
        carried=False,
    )
    focus: str | None = option(
        None, Group.OUTPUT, "Model shown in detail", TESTS,
        "the model shown in detail; default: the recommended one", metavar="MODEL",
    )
    interest: str | None = option(
        None, Group.OUTPUT, "Predictor of interest", PREDICTIONS,
        "the predictor that the findings are about; the rest are adjusted for",
        tip="The Summary leads with its effect, and takes the other predictors as adjustments.",
        metavar="COL", column=True,
    )
    per: float | None = option(
        None, Group.OUTPUT, "Rates per", PREDICTIONS, "rates are for each N units of exposure",
        tip="Rates, and effects on them, are for this many units of the exposure.", needs="exposure",
    )
    effects: bool = option(
        False, Group.OUTPUT, "Effects", PREDICTIONS, "marginal effects, adjusted means, contrasts and rates"
    )
    """For the JSON and the terminal; the window and reports always give them. It also asks for the intervals
    of random effects where those are slow."""
    rank: str | None = option(
        None, Group.OUTPUT, "Rank by excess", PREDICTIONS,
        "rank the values of COL, such as sites, by empirical Bayes excess over their prediction",
        tip="Lists the sites or other units with the most events beyond their prediction, allowing for "
        "chance.",
        metavar="COL", column=True,
    )
    cure_limits: bool = option(
        False, Group.OUTPUT, "CURE plots", TESTS, "add CURE plots with limits of two sigma, to reports",
        tip="Road-safety studies show cumulative residuals between Hauer and Bamfo’s limits of ±2σ.",
        choices={False: "95% band", True: "Also with ±2σ limits"},
    )
    at: tuple[TypedValues, ...] = option(
        (), Group.OUTPUT, "Predictions for", PREDICTIONS,
        "predict for these values, with typical ones for other columns; may be repeated",
        metavar="COL=VALUE,…",
    )
