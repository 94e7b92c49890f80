"""Columns that the tables of several analyses have, each with its one format and explanation."""

from engine.inference.scores import Scores
from engine.report.document import Format, Heading

CRITERIA_OF_FIT = (
    Heading("Log-likelihood", Format.FIXED, "Higher is a closer fit, but more parameters always raise it."),
    Heading("AIC", Format.FIXED, "Fit, with a penalty of 2 for each parameter. Lower is better."),
    Heading("ΔAIC", Format.FIXED, "Above the lowest AIC. Up to 2 is level; beyond 10 has no real support."),
    Heading("BIC", Format.FIXED, "Fit, with a penalty of log(n) for each parameter. Lower is better."),
)


def ratio_headings(title: str, help: str = "") -> tuple[Heading, Heading]:
    return Heading(title, Format.RATIO, help), Heading("95% CI", Format.RATIO)


def mase_yardstick(is_series: bool) -> str:
    """Completes “MASE is the mean absolute error over that of …”."""
    return "guessing the previous count, in the rows fitted" if is_series else "the scored rows’ own mean"


def score_headings(is_series: bool) -> tuple[Heading, ...]:
    return (
        Heading("RMSE", Format.NUMBER, "Root mean squared error, in counts. Lower is better."),
        Heading("MASE", Format.NUMBER, f"Mean absolute error over that of {mase_yardstick(is_series)}."),
        Heading("R²", Format.NUMBER, "The share of the variation that is predicted. Higher is better."),
        Heading("Log score", Format.NUMBER, "Minus the mean log-probability of the counts. Lower is better."),
    )


def score_cells(scores: Scores, is_series: bool) -> tuple[float | None, ...]:
    """A series gets the MASE that forecasters expect."""
    return scores.rmse, scores.naive_mase if is_series else scores.mase, scores.r2, scores.log_score
