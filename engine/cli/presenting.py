"""The options for a report's title, author and notes, the labels of columns, and grey figures."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from engine.cli.flags import column_and_text
from engine.errors import InputError
from engine.report.presentation import Presentation

if TYPE_CHECKING:  # `--help` must not wait for NumPy
    from engine.data.dataset import Dataset


def add_presentation_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("your own words and figures")
    group.add_argument("--title", metavar="TEXT", help="the report's title")
    group.add_argument("--author", metavar="TEXT", help="its author")
    group.add_argument("--notes", metavar="TEXT", help="notes to print under the title")
    group.add_argument("--grey", action="store_true", help="draw every figure in grey")
    for name, what in (("label", "what results call a column"), ("unit", "a column's unit, such as °C")):
        group.add_argument(
            f"--{name}",
            type=partial(column_and_text, form="COL=TEXT"),
            action="append",
            default=[],
            dest=f"column_{name}s",
            metavar="COL=TEXT",
            help=f"{what}; may be repeated",
        )


def with_options(
    shown: Presentation, options: argparse.Namespace, tables: Sequence["Dataset"]
) -> Presentation:
    """What the options give replaces what there was. A column may be in any of the tables."""
    from engine.analyses.spelling import name_in

    texts = {name: getattr(options, name) for name in ("title", "author", "notes")}
    shown = replace(shown, **{name: text.strip() for name, text in texts.items() if text is not None})
    shown = replace(shown, grey=shown.grey or options.grey)
    labelled = []
    for flag, field, pairs in (
        ("label", "text", options.column_labels),
        ("unit", "unit", options.column_units),
    ):
        for typed, words in pairs:
            table = next((own for own in tables if name_in(own, typed) in own.names), tables[0])
            try:
                name = table.column(name_in(table, typed)).name
            except InputError as error:
                raise InputError(f"--{flag}: {error}") from None
            shown = shown.with_label(name, replace(shown.label(name), **{field: words}))
            labelled.append((name, table))
    for name, table in labelled:
        shown.check_apart(name, table)
    return shown
