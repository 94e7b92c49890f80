"""The options that reshape a table, or renew a project's."""

import argparse
import csv
from pathlib import Path


def add_reshaping_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reshaping the table")
    group.add_argument(
        "--count-by",
        type=_listed,
        metavar="a,month(date)",
        help="count the rows in each combination, zeros too; also day, week, quarter and year",
    )
    group.add_argument("--sum", type=_listed, metavar="a,b,…", help="with --count-by: add these up instead")
    group.add_argument(
        "--combinations", choices=("all", "seen"), help="with --count-by: which combinations can have events"
    )
    group.add_argument(
        "--stack", type=_listed, metavar="a,b,…", help="turn these columns into name and value"
    )
    group.add_argument(
        "--bands",
        type=_cuts,
        action="append",
        default=[],
        metavar="COL=18,65",
        help="add COL_band, with a band that begins at each number; may be repeated",
    )
    group.add_argument("--join", type=Path, metavar="FILE", help="bring in the columns of this file")
    group.add_argument("--join-sheet", metavar="NAME", help="bring in the columns of this sheet")
    group.add_argument(
        "--on", type=_listed, metavar="a,b=c", help="the keys for those; c is the other table's name for b"
    )


def add_renewal_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("newer data").add_mutually_exclusive_group()
    group.add_argument("--data", type=Path, metavar="FILE", help="run on this file instead")
    group.add_argument("--append", type=Path, metavar="FILE", help="add this file's rows to the project's")


def _listed(text: str) -> tuple[str, ...]:
    """A name that holds a comma goes between backticks, as in a formula."""
    cells = next(csv.reader([" ".join(text.splitlines())], quotechar="`", skipinitialspace=True), [])
    if not (names := tuple(filter(None, map(str.strip, cells)))):
        raise argparse.ArgumentTypeError("name at least one column")
    return names


def _cuts(text: str) -> tuple[str, str]:
    column, _, cuts = text.rpartition("=")
    if not column.strip() or not cuts.strip():
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form COL=18,65")
    return column.strip(), cuts
