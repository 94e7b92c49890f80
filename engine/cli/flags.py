"""The flags of any spec, made from its declared options, and their way back into a spec."""

import argparse
import re
import unicodedata
from collections.abc import Collection
from functools import partial
from typing import Any, get_args, get_type_hints

from engine.errors import InputError
from engine.options import Option, Spec
from engine.spec import FORMER
from engine.timeseries.lag_list import parse_lags

# A comma starts a new pair only if an equals sign follows before the next, so levels may hold commas.
_BETWEEN_PAIRS = re.compile(r"[,;](?=[^,;=]*=)")


def add_flags(
    parser: argparse.ArgumentParser, spec: type[Spec], omit: Collection[str] = ()
) -> dict[str, argparse._ArgumentGroup]:
    """Gives the groups of flags by their headings. A flag that is not given sets nothing."""
    (subject, first), *others = spec.options().items()
    parser.add_argument(subject, metavar=subject.upper(), help=first.help)
    hints, groups = get_type_hints(spec), {}
    for name, option in sorted(others, key=lambda pair: pair[1].heading == FORMER):
        if option.heading and name not in omit:
            if option.heading not in groups:
                groups[option.heading] = parser.add_argument_group(option.heading)
            if option.qualifies:
                _add_qualified(groups[option.heading], name, option)
                continue
            groups[option.heading].add_argument(
                *(option.flags or ["--" + name.replace("_", "-")]),
                dest=name,
                default=argparse.SUPPRESS,
                help=option.help,
                **_how_to_read(name, option, hints[name]),
            )
    return groups


def _add_qualified(group: argparse._ArgumentGroup, name: str, option: Option) -> None:
    """`--sampling-weights COL` says both which column holds the weights and what kind they are."""
    for choice, words in option.choices.items():
        group.add_argument(
            f"--{choice}-{option.qualifies}",
            dest=name,
            type=lambda column, choice=choice: (choice, column),  # type: ignore[misc]
            action="append",
            metavar="COL",
            help=f"as --{option.qualifies}, and they are {words.lower()}",
        )


def given_values(options: argparse.Namespace, spec: type[Spec]) -> dict[str, Any]:
    """The fields of the spec that the command line sets."""
    given = {name: getattr(options, name, None) for name in spec.options()}
    for name, option in spec.options().items():
        if option.qualifies and (pairs := given[name]):
            if len(pairs) > 1 or given[option.qualifies]:
                raise InputError(f"Give the {option.qualifies} once, with one option.")
            given[name], given[option.qualifies] = pairs[0]
    return {name: tuple(v) if isinstance(v, list) else v for name, v in given.items() if v is not None}


def _how_to_read(name: str, option: Option, hint: Any) -> dict[str, Any]:
    if name in _LISTS:
        return {"metavar": option.metavar, **_LISTS[name]}
    if hint is bool:
        return {"action": "store_true"}
    if {str, int} <= set(get_args(hint)):
        return {"type": _column_or_number, "metavar": option.metavar}
    for number in (int, float):
        if number in (hint, *get_args(hint)):
            return {"type": number, "metavar": option.metavar or "N"}
    return {"choices": tuple(option.choices)} if option.choices else {"metavar": option.metavar or None}


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip().lower() for name in text.split(",") if name.strip())


def _column_or_number(text: str) -> str | int:
    """Backticks mark a column whose name is a number, as in a formula."""
    if re.fullmatch(r"-?\d*\.\d+", text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number")
    return int(text) if re.fullmatch(r"-?\d+", text) else text.strip("`")


def column_and_text(text: str, form: str) -> tuple[str, str]:
    """The text may hold an equals sign too."""
    column, equals, words = text.partition("=")
    if not column.strip() or not equals:
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form {form}")
    return column.strip(), unicodedata.normalize("NFC", words)


def _lags(text: str) -> tuple[int, ...]:
    try:
        return parse_lags(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _predictor_lags(text: str) -> list[tuple[str, int]]:
    column, equals, lags = text.rpartition("=")
    return [(column.strip(), lag) for lag in _lags(lags)] if equals else [(text.strip(), 1)]


def _omission(text: str) -> tuple[str, ...]:
    return tuple(text.split("=", 1)) if text.startswith(("count=", "zero=")) else ("count", text)


def _typed_values(text: str) -> tuple[tuple[str, str], ...]:
    pairs = [piece.partition("=") for piece in _BETWEEN_PAIRS.split(text)] if text.strip() else []
    if not all(column.strip() and equals for column, equals, _ in pairs):
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form COL=VALUE,COL=VALUE")
    return tuple((column.strip(), value.strip()) for column, _, value in pairs)


_LISTS: dict[str, dict[str, Any]] = {
    "models": {"type": names},
    "references": {"type": partial(column_and_text, form="COL=LEVEL"), "action": "append"},
    "lags": {"type": _lags},
    "predictor_lags": {"type": _predictor_lags, "action": "extend"},
    "without": {"type": _omission, "action": "append"},
    "at": {"type": _typed_values, "action": "append"},
}
"""How to read the options that hold a tuple. Any other is read by its type."""
