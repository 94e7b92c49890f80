"""Command-line options that say how a data file is read."""

import argparse
from dataclasses import replace
from functools import partial

from engine.data.reading.options import ANSWERS, DECIMAL_NAMES, SEPARATOR_NAMES, ReadOptions

_SEPARATORS = {name: mark for mark, name in SEPARATOR_NAMES.items()} | {r"\t": "\t"}
_DECIMALS = {name: mark for mark, name in DECIMAL_NAMES.items()}
_HELP = {
    "totals": "rows that look like totals",
    "tables": "what looks like a second table",
    "decimal": "the decimal mark",
    "date-order": "the order of day, month and year",
    "case": "levels that differ only in letter case",
    "na": "NA, null and the like among categories",
    "dash": "a dash or None among numbers",
    "codes": "values such as 01, or 2.1 beside 2.10",
    "ditto": "ditto marks",
    "serial": "what may be Excel's numbers for dates",
    "labelled": "codes such as 99 (Refused) among numbers",
}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file", "Each is decided from the file unless given.")
    group.add_argument("--sheet", metavar="NAME", help="the workbook's sheet that holds the table")
    group.add_argument(
        "--header-row", type=_row_number, metavar="N", help="the row of column names; 0 if there is none"
    )
    group.add_argument(
        "--separator",
        type=_separator,
        metavar="MARK",
        help=f"{', '.join(SEPARATOR_NAMES.values())} or any one character",
    )
    group.add_argument("--encoding", metavar="NAME", help="the text encoding, such as utf-8 or cp1250")
    group = parser.add_argument_group(
        "answers to questions about the file", "Each holds for all columns, or with COL= before it for one."
    )
    for topic, words in ANSWERS.items():
        group.add_argument(
            f"--{topic}",
            dest="answers",
            action="append",
            type=partial(_answer, topic),
            metavar="{" + ",".join(words) + "}",
            help=_HELP[topic],
        )
    group.add_argument(
        "--keep-case", dest="answers", action="append_const", const=("case", "", "keep"), help="--case keep"
    )


def reading_options(namespace: argparse.Namespace) -> ReadOptions:
    answers = tuple(namespace.answers or ())
    return ReadOptions(
        sheet=namespace.sheet,
        header_row=namespace.header_row,
        separator=namespace.separator,
        decimal=_DECIMALS.get(ReadOptions(answers=answers).answer("decimal") or ""),
        encoding=namespace.encoding,
        answers=answers,
    )


def second_file_options(namespace: argparse.Namespace, sheet: str | None) -> ReadOptions:
    """The answers hold for another file too, but its layout is its own."""
    return replace(reading_options(namespace), sheet=sheet, header_row=None, separator=None)


def _answer(topic: str, text: str) -> tuple[str, str, str]:
    column, _, word = text.rpartition("=")
    word = {".": "point", ",": "comma"}.get(word, word)
    if word not in ANSWERS[topic]:
        raise argparse.ArgumentTypeError(f"“{word}” is not one of {', '.join(ANSWERS[topic])}")
    return topic, column, word


def _row_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"“{text}” is not a row number")
    return int(text)


def _separator(text: str) -> str:
    separator = _SEPARATORS.get(text, text)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"“{text}” cannot separate columns")
    return separator
