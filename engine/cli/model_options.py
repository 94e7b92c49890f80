"""Options that describe count models, and the spec that they make."""

import argparse
import unicodedata
from typing import Any

from engine.cli.predicting import add_prediction_options
from engine.cli.time_options import add_time_options, time_fields
from engine.errors import InputError
from engine.spec import DEFAULT_MODELS, RegressionSpec


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip().lower() for name in text.split(",") if name.strip())


def _reference(text: str) -> tuple[str, str]:
    column, equals, level = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form COL=LEVEL")
    return column.strip(), unicodedata.normalize("NFC", level)


def add_model_options(parser: argparse.ArgumentParser, other_names: str = "") -> None:
    """Those that `fit` and `validate` share."""
    parser.add_argument("formula", metavar="FORMULA", help="outcome ~ count terms | zero terms")
    group = parser.add_argument_group("models")
    group.add_argument(
        "--models",
        type=names,
        default=DEFAULT_MODELS,
        metavar="a,b,…",
        help=f"default {','.join(DEFAULT_MODELS)}; all is every model that applies{other_names}",
    )
    group.add_argument("--exposure", metavar="COL", help="its log enters the count part with coefficient 1")
    group.add_argument("--offset", metavar="COL", help="enters the count part as it is, with coefficient 1")
    group.add_argument("--weights", metavar="COL", help="how many times each row occurs")
    group.add_argument(
        "--k", type=int, metavar="N", help="the inflated count; found in the data if not given"
    )
    group.add_argument(
        "--link", choices=("logit", "probit"), default="logit", help="of the zero or spike part"
    )
    group.add_argument("--cluster", metavar="COL", help="rows with the same value belong together")
    group.add_argument(
        "--reference",
        type=_reference,
        action="append",
        default=[],
        metavar="COL=LEVEL",
        help="may be repeated",
    )
    add_time_options(parser)


def add_fit_options(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    group = parser.add_argument_group("errors, tests and forecasts")
    group.add_argument(
        "--se", choices=("model", "robust", "newey-west"), default="model", help="standard errors"
    )
    group.add_argument("--bandwidth", type=int, metavar="N", help="steps that Newey–West errors reach")
    group.add_argument("--forecast", type=int, default=0, metavar="N", help="steps ahead; needs --time")
    group.add_argument(
        "--bootstrap", type=int, default=0, metavar="N", help="replicates for tests that need them"
    )
    group.add_argument(
        "--focus", metavar="MODEL", help="the model shown in detail; default: the recommended one"
    )
    group.add_argument(
        "--without",
        action="append",
        default=[],
        metavar="[zero=]TERM",
        help="also fit the model in focus without this term, and test that; may be repeated",
    )
    add_prediction_options(parser)


def _omissions(options: argparse.Namespace) -> tuple[tuple[str, str], ...]:
    from engine.formula.parser import parse_formula, term_name

    omissions = []
    for text in options.without:
        formula = parse_formula(options.formula)
        part, term = text.split("=", 1) if text.startswith(("count=", "zero=")) else ("count", text)
        side = formula.zero if part == "zero" and formula.zero else formula.count
        if term not in (known := [term_name(factors) for factors in side.terms]):
            raise InputError(
                f"--without: the {part} part has no term “{term}”. It has: {', '.join(known) or 'none'}."
            )
        omissions.append((part, term))
    return tuple(omissions)


def model_fields(options: argparse.Namespace) -> dict[str, Any]:
    """The fields of a spec that `add_model_options` fills."""
    as_given = ("formula", "models", "exposure", "offset", "weights", "k", "link", "cluster")
    fields = {name: getattr(options, name) for name in as_given}
    return fields | {"references": tuple(options.reference)} | time_fields(options)


def regression_spec(options: argparse.Namespace) -> RegressionSpec:
    return RegressionSpec(
        se=options.se,
        bootstrap=options.bootstrap,
        focus=options.focus,
        without=_omissions(options),
        effects=options.effects,
        at=tuple(options.at),
        bandwidth=options.bandwidth,
        forecast=options.forecast,
        **model_fields(options),
    )
