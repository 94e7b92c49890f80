"""The options for fitting and ranking distributions of one column, overall or in each group."""

from dataclasses import dataclass

from engine.options import Group, Spec, column_option, option, option_like
from engine.spec import ModelSpec, WeightKind

_HEADING = "distributions"


# fmt: off
@dataclass(frozen=True, kw_only=True)
class DistributionSpec(Spec):
    column: str = option(
        "", Group.ROWS, "Column", help="the measurements, counts or differences of counts", column=True
    )
    models: tuple[str, ...] = option(
        (), Group.CANDIDATES, "Models", _HEADING,
        "exponential, gamma, lognormal, weibull and exp-weibull; or count models and skellam; "
        "default: those that suit the column",
        metavar="a,b,…", carried=False,
    )
    by: str | None = column_option(
        Group.ROWS, "Groups", _HEADING, "fit each group of this column, and rank over the groups"
    )
    weights: str | None = option_like(
        ModelSpec, "weights", group=Group.ROWS, label="Frequencies", heading=_HEADING,
        tip="How often each row’s value occurs, where the data are a frequency table.",
    )
    weight_kind: WeightKind | None = option_like(
        ModelSpec, "weight_kind", group=Group.ROWS, heading=_HEADING, choices={"frequency": "Frequencies"}
    )
    group: str | None = option(
        None, Group.OUTPUT, "Group", _HEADING, "the group to plot and show in detail", metavar="NAME"
    )
    holdout: float = option(
        0.0, Group.ROWS, "Share held out", _HEADING,
        "keep this share, such as 0.25, for a quick, approximate Kolmogorov–Smirnov test",
        tip="Rows kept from the fit for a quick, approximate test of it. A bootstrap is slower, but valid.",
        metavar="SHARE", choices={0.0: "Nothing", 0.25: "A quarter of the rows"}, carried=False,
    )
    bootstrap: int = option(
        0, Group.OUTPUT, "Bootstrap replicates", _HEADING, "replicates for a valid Kolmogorov–Smirnov p",
        tip="Simulations for tests that have no formula for p. 199 is a quick look; 999 is for publication.",
        carried=False,
    )
    seed: int = option_like(
        ModelSpec, "seed", group=Group.ROWS, tip="The same seed gives the same simulations and held-out rows."
    )
    as_given: bool = option_like(ModelSpec, "as_given")
    settled: tuple[tuple[str, str], ...] = option_like(ModelSpec, "settled")
