"""The options that analyses with a formula share. Each analysis has its own spec in its folder.

The first window imports the specs, so none of them may import NumPy.
"""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from engine.options import Group, Spec, column_option, option

DEFAULT_MODELS = ("poisson", "nb2", "zi-poisson", "zi-nb2")
DEFAULT_WITH_FIXED_EFFECTS = ("poisson", "nb2")
DEFAULT_WITH_TOTAL = ("binomial", "betabinomial", "zi-binomial", "zi-betabinomial")
ALL_MODELS = "all"

LinkName: TypeAlias = Literal["logit", "probit"]
WeightKind: TypeAlias = Literal["frequency", "sampling"]
ErrorKind: TypeAlias = Literal["auto", "model", "robust", "newey-west"]
TypedValues: TypeAlias = tuple[tuple[str, str], ...]
"""Pairs of a column and a value as the user typed it."""

# Headings in `--help`.
MODELS, OVER_TIME, TESTS = "models", "counts over time", "errors, tests and forecasts"
QUESTIONS = "answers to questions about the columns"
FORMER = "for the results of version 0.1"


# fmt: off
@dataclass(frozen=True, kw_only=True)
class ModelSpec(Spec):
    """The count models and their rows."""

    formula: str = option("", Group.ROWS | Group.MODEL, "Formula", help="outcome ~ count terms | zero terms")
    models: tuple[str, ...] = option(
        DEFAULT_MODELS, Group.CANDIDATES, "Models", MODELS,
        f"default {','.join(DEFAULT_MODELS)}; all is every model that applies",
        metavar="a,b,…", carried=False,
    )
    exposure: str | None = column_option(
        Group.MODEL, "Exposure", MODELS, "its log enters the count part with coefficient 1"
    )
    offset: str | None = column_option(
        Group.MODEL, "Offset", MODELS, "enters the count part as it is, with coefficient 1",
        tip="A column that is already on the log scale, added with a coefficient of 1. "
        "Otherwise use Exposure.",
    )
    out_of: str | int | None = option(
        None, Group.ROWS | Group.MODEL, "Out of", MODELS,
        "the outcome counts successes out of this column, or out of this number",
        tip="For counts that cannot pass a total, such as seeds grown out of those sown, or days out of 30. "
        "The models become binomial, and the ratios odds ratios.",
        metavar="COL|N", column=True,
    )
    weights: str | None = column_option(
        Group.MODEL, "Weights", MODELS, "how many times each row occurs",
        tip="How often each row occurs, or a survey’s weight for it.",
    )
    weight_kind: WeightKind | None = option(
        None, Group.ROWS | Group.MODEL, "Kind of weight", MODELS,
        tip="A frequency says how many observations a row holds. A sampling weight says how much of a "
        "population one observation represents.",
        choices={"frequency": "Frequencies", "sampling": "Sampling weights"},
        needs="weights", qualifies="weights",
    )
    top_coded: int | None = option(
        None, Group.ROWS | Group.MODEL, "Top-coded at", MODELS,
        "an outcome of N or more, or a cell such as 5+, means only “N or more”",
        tip="The count that was recorded for “this or more”, such as 5 for “5+”.",
    )
    dispersion: str = option(
        "", Group.ROWS | Group.MODEL, "Spread differs with", MODELS,
        "predictors of the dispersion, such as \"arm + age\"",
        tip="Predictors of the dispersion, where some kinds of row vary more than others at the same mean. "
        "Write them as in a formula: arm + age.",
        metavar="TERMS",
    )
    k: int | None = option(
        None, Group.CANDIDATES, "Spike at k", MODELS, "the inflated count; found in the data if not given",
        tip="The count that is too common, for k-inflated models.",
    )
    link: LinkName = option(
        "logit", Group.MODEL, "Zero-part link", MODELS, "of the zero or spike part",
        tip="How predictors act on the chance of a zero. Logit gives odds ratios.",
        choices={"logit": "Logit", "probit": "Probit"},
    )
    inflation: Literal["auto", "constant"] = option(
        "auto", Group.MODEL, "Empty zero part", MODELS,
        "without a | in the formula: auto adds the count terms that the data call for",
        tip="With no predictors in the zero part, an inflated model can take those of the count part that "
        "the data call for, or give every row the same chance of an extra zero.",
        choices={"auto": "Terms the data call for", "constant": "The same for every row"},
    )
    integration: Literal["auto", "laplace"] = option(
        "auto", Group.MODEL, "Integration", MODELS, "of random effects; laplace is what glmmTMB uses",
        tip="Quadrature gives the true likelihood where there is one grouping column. Laplace’s "
        "approximation matches glmmTMB, and is biased where groups have few events.",
        choices={"auto": "Quadrature where possible", "laplace": "Laplace"},
    )
    cluster: str | None = column_option(
        Group.ERRORS, "Cluster by", MODELS, "rows with the same value belong together",
        tip="Allow for rows that belong together, such as visits to the same site or person.",
    )
    references: tuple[tuple[str, str], ...] = option(
        (), Group.MODEL, "Reference levels", MODELS, "may be repeated",
        flags=("--reference",), metavar="COL=LEVEL", column=True,
    )
    as_given: bool = option(
        False, Group.OUTPUT, "Doubtful columns", QUESTIONS, "take the columns as they stand, and ask nothing",
        tip="Whether to ask about a value such as −99, a numbered category and the like.",
        choices={False: "Ask about them", True: "Take them as given"},
    )
    settled: tuple[tuple[str, str], ...] = option((), Group.OUTPUT, "Answers", column=True)
    """Each column that the user has said is right as it stands, and what the question was about."""
    seed: int = option(
        0, Group.OUTPUT, "Seed", tip="The same seed gives the same simulations and randomised residuals."
    )
    time: str | None = column_option(
        Group.MODEL, "Time", OVER_TIME, "numbers or dates that put the rows in order",
        tip="Dates or numbers that put the rows in order, such as 2024-01-31, 202401, 2024Q1 or 1, 2, 3.",
    )
    series: str | None = column_option(
        Group.MODEL, "A series for each", OVER_TIME, "the file holds one series for each value of COL",
        tip="The site, town or person, where the file holds a series for each.", needs="time",
    )
    pool_times: bool = option(
        False, Group.MODEL, "Rows of one time", FORMER,
        "pool the rows of each time, even if a column seems to mark several series",
        tip="Whether to look for a column that marks several series, where times are repeated.",
        choices={False: "Look for several series", True: "Pool them"}, needs="time",
    )
    lags: tuple[int, ...] = option(
        (), Group.ROWS | Group.MODEL, "Lags", OVER_TIME, "of the outcome",
        tip="Lets the counts this many steps earlier predict each count: 1, or 1-3, 12.",
        metavar="1,2,3", needs="time",
    )
    lags_of: Literal["rate", "count"] = option(
        "rate", Group.ROWS | Group.MODEL, "Lags are of", FORMER,
        "what is lagged where there is an exposure or offset; default rate",
        tip="With an exposure, an earlier count says little until it is divided by its own exposure.",
        choices={"rate": "The rate", "count": "The count"}, needs="time",
    )
    predictor_lags: tuple[tuple[str, int], ...] = option(
        (), Group.ROWS | Group.MODEL, "Lags of predictors", OVER_TIME, "lags of a predictor; may be repeated",
        flags=("--lag",), metavar="COL=1,2", column=True, needs="time",
    )
    trend: bool = option(
        False, Group.MODEL, "Trend", OVER_TIME, "a steady rise or fall",
        tip="A steady rise or fall over time.",
        choices={False: "None", True: "Steady rise or fall"}, needs="time",
    )
    season: bool = option(
        False, Group.MODEL, "Seasons", OVER_TIME, "a level for each month, weekday or the like",
        tip="A level of its own for each month, quarter, day of the week or hour.",
        choices={False: "None", True: "A level for each"}, needs="time",
    )
    waves: int = option(
        0, Group.MODEL, "Seasonal waves", OVER_TIME, "pairs of a seasonal sine and cosine",
        tip="A smooth curve through the year or the period. One wave has one peak; more allow a finer shape.",
        needs="time",
    )
    period: float | None = option(
        None, Group.MODEL, "Period", OVER_TIME, "steps in a cycle; default: from the dates",
        tip="The steps in one seasonal cycle, such as 12 for months.", needs="time",
    )
    intervention: str | None = option(
        None, Group.ROWS | Group.MODEL, "Intervention", OVER_TIME,
        "a change of level and of the trend's slope from TIME on, such as 2019-01 or 2019Q1",
        tip="The first time under a new law, policy or treatment. The series may change its level and its "
        "slope there, and is compared with what would have been.",
        metavar="TIME", needs="time",
    )
    level_only: bool = option(
        False, Group.ROWS | Group.MODEL, "It changes", OVER_TIME, "the intervention changes no slope",
        tip="Decide this from how the intervention works, before you look at the results.",
        choices={False: "The level and the slope", True: "The level only"}, needs="time",
    )
    bandwidth: int | None = option(
        None, Group.ERRORS, "Newey–West lags", OVER_TIME, "steps that Newey–West errors reach",
        tip="How many steps apart the standard errors let rows be correlated.", needs="time",
    )
    holdout_last: int = option(
        0, Group.ROWS, "Last rows held out", OVER_TIME, "fit without the last N rows, and predict them",
        tip="Fit without this many of the last rows, and see how well they are predicted.",
    )

    @property
    def changes_slope(self) -> bool:
        """Then the model has a trend, or the intervention would be credited with any that came before it."""
        return bool(self.intervention) and not self.level_only

    def with_total(self, total: str | int | None) -> Self:
        """Models and options that suit only the other kind of count go back to their defaults."""
        if (total is None) == (self.out_of is None) and 1 not in (total, self.out_of):
            return self.changed(out_of=total)
        names = {"models", "focus", "k", "exposure", "offset", "top_coded"} & self.options().keys()
        return self.changed(out_of=total, **{name: self.options()[name].default for name in names})


@dataclass(frozen=True, kw_only=True)
class FitSpec(ModelSpec):
    """Adds what the shared packages compute from a fit: its errors, a forecast and a reduced model."""

    se: ErrorKind = option(
        "auto", Group.ERRORS, "Standard errors", TESTS,
        "auto, the default, follows the study's design; the others are the textbook ones",
        tip="Automatic errors allow for repeated units, autocorrelation, a wrong variance and few rows. "
        "The others are the textbook ones. Newey–West errors need a column under Counts over time.",
        choices={
            "auto": "Automatic", "model": "From the model", "robust": "Robust", "newey-west": "Newey–West"
        },
    )
    plain_slopes: bool = option(
        False, Group.MODEL, "Plain slopes", FORMER,
        "every number’s effect is its slope with all other columns held still, even for 0/1 or a square",
    )
    forecast: int = option(
        0, Group.OUTPUT, "Forecast steps", TESTS, "steps ahead; needs --time",
        tip="How far past the last count to forecast.", needs="time",
    )
    without: tuple[tuple[str, str], ...] = option(
        (), Group.OUTPUT, "Without", TESTS,
        "also fit the model in focus without this term, and test that; may be repeated",
        metavar="[zero=]TERM",
    )
    """Pairs of `count` or `zero` and a term's name."""
