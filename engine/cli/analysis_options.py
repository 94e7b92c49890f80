"""The arguments of `fit`, `validate` and `distributions`: each spec's flags, and what the command adds."""

import argparse
from pathlib import Path
from typing import Any

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.spec import PREDICTIONS, RegressionSpec
from engine.analyses.validation.spec import ALL_LEARNERS, ValidationSpec
from engine.cli.flags import add_flags, given_values
from engine.errors import InputError
from engine.spec import ALL_MODELS, DEFAULT_MODELS, QUESTIONS


def add_fit_options(parser: argparse.ArgumentParser) -> None:
    groups = add_flags(parser, RegressionSpec)
    _add_edits(groups[QUESTIONS])
    group = groups[PREDICTIONS]
    group.add_argument("--predict", type=Path, metavar="FILE", help="predict for every row of this file")
    group.add_argument("--predict-sheet", metavar="NAME", help="the sheet of that file")
    group.add_argument("--predictions", type=Path, metavar="PATH", help="where those go, as .xlsx or .csv")
    parser.set_defaults(spec=_regression_spec)


def add_validation_options(parser: argparse.ArgumentParser) -> None:
    _add_edits(add_flags(parser, ValidationSpec, omit=["bandwidth"])[QUESTIONS])
    group = parser.add_argument_group("options of fit that change no prediction")
    group.add_argument("--se", choices=tuple(RegressionSpec.options()["se"].choices))
    group.add_argument("--bootstrap", type=int, metavar="N")
    group.add_argument("--effects", action="store_true")
    parser.set_defaults(spec=_validation_spec)


def add_distribution_options(parser: argparse.ArgumentParser) -> None:
    _add_edits(add_flags(parser, DistributionSpec)[QUESTIONS], over_time=False)
    parser.set_defaults(spec=lambda options: DistributionSpec(**given_values(options, DistributionSpec)))


def _add_edits(group: argparse._ArgumentGroup, over_time: bool = True) -> None:
    """The answers that change the data, and not the spec."""
    group.add_argument(
        "--missing",
        type=_codes,
        action="extend",
        default=[],
        metavar="COL=-99,999",
        help="these values of the column mean “missing”; may be repeated",
    )
    group.add_argument(
        "--levels",
        type=_codes,
        action="append",
        default=[],
        metavar="COL=low,high",
        help="put these levels of the column first, in this order; may be repeated",
    )
    if over_time:
        group.add_argument("--fill-zeros", action="store_true", help="a time with no row has a count of zero")


def _codes(text: str) -> list[tuple[str, str]]:
    column, _, codes = text.rpartition("=")
    if not column.strip() or not all(map(str.strip, codes.split(","))):
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form COL=VALUE,VALUE")
    return [(column.strip(), code.strip()) for code in codes.split(",")]


def _with_offsets(given: dict[str, Any]) -> dict[str, Any]:
    from engine.analyses.spelling import offsets_as_options

    return given | offsets_as_options(given["formula"], given.get("exposure"), given.get("offset"))


def _regression_spec(options: argparse.Namespace) -> RegressionSpec:
    from engine.formula.description import term_name
    from engine.formula.parser import parse_formula

    given = _with_offsets(given_values(options, RegressionSpec))
    spec = RegressionSpec(**given, rivals=not set(given.get("models", ())) >= set(DEFAULT_MODELS))
    for part, term in spec.without:
        formula = parse_formula(spec.formula)
        side = formula.zero if part == "zero" and formula.zero else formula.count
        if term not in (known := [term_name(factors) for factors in side.terms]):
            raise InputError(
                f"--without: the {part} part has no term “{term}”. It has: {', '.join(known) or 'none'}."
            )
    return spec


def _validation_spec(options: argparse.Namespace) -> ValidationSpec:
    given = _with_offsets(given_values(options, ValidationSpec))
    spec = ValidationSpec(**given)
    if sum(["folds" in given, "holdout" in given, bool(spec.holdout_last)]) > 1:
        raise InputError("Choose one of --folds, --holdout and --holdout-last.")
    if given.get("holdout") == 0:
        raise InputError("--holdout 0 leaves no rows to test on. Give a share such as 0.2.")
    learners = tuple(name for name in spec.models if name in ALL_LEARNERS)
    return spec.changed(
        models=tuple(name for name in spec.models if name not in learners),
        learners=ALL_LEARNERS if ALL_MODELS in spec.models else learners,
    )
