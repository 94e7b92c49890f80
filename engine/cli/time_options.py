"""Options for counts over time."""

import argparse
from typing import Any

from engine.errors import InputError
from engine.timeseries.lag_list import parse_lags

_AS_GIVEN = ("time", "lags", "trend", "season", "waves", "period", "holdout_last")


def _lags(text: str) -> tuple[int, ...]:
    try:
        return parse_lags(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _predictor_lags(text: str) -> list[tuple[str, int]]:
    column, equals, lags = text.rpartition("=")
    return [(column.strip(), lag) for lag in _lags(lags)] if equals else [(text.strip(), 1)]


def add_time_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("counts over time")
    group.add_argument("--time", metavar="COL", help="numbers or dates that put the rows in order")
    group.add_argument("--lags", type=_lags, default=(), metavar="1,2,3", help="of the outcome")
    group.add_argument(
        "--lag",
        type=_predictor_lags,
        action="extend",
        default=[],
        metavar="COL=1,2",
        help="lags of a predictor; may be repeated",
    )
    group.add_argument("--trend", action="store_true", help="a steady rise or fall")
    group.add_argument("--season", action="store_true", help="a level for each month, weekday or the like")
    group.add_argument(
        "--waves", type=int, default=0, metavar="N", help="pairs of a seasonal sine and cosine"
    )
    group.add_argument("--period", type=float, metavar="N", help="steps in a cycle; default: from the dates")
    group.add_argument(
        "--holdout-last",
        type=int,
        default=0,
        metavar="N",
        help="fit without the last N rows, and predict them",
    )


def time_fields(options: argparse.Namespace) -> dict[str, Any]:
    """The fields of a spec that `add_time_options` fills."""
    return {name: getattr(options, name) for name in _AS_GIVEN} | {"predictor_lags": tuple(options.lag)}
