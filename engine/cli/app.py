"""The command line's arguments and exit status. Nothing heavy is imported until a command runs."""

import argparse
import errno
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from engine import __version__
from engine.cli.analysis_options import add_distribution_options, add_fit_options, add_validation_options
from engine.cli.presenting import add_presentation_options
from engine.cli.reading import add_reading_options
from engine.cli.reshaping_options import add_renewal_options, add_reshaping_options
from engine.errors import InputError

REFUSED, INTERRUPTED = 2, 130
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL if sys.platform == "win32" else errno.EPIPE)
"""As with `| head`: the reader has all that it wants."""


def run_command(arguments: Sequence[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would otherwise fail on α or “
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        options = _parser().parse_args(arguments)
        from engine.cli.commands import execute

        print(execute(options), flush=True)
    except InputError as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("This computer has too little memory for that analysis.")
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if error.filename:
            return _refuse(f"“{error.filename}” cannot be used: {error.strerror}.")
        _discard_output()
        if error.errno not in _CLOSED_PIPE:
            return _refuse(f"The output could not be written: {error.strerror or error}.")
    return 0


def _refuse(message: str) -> int:
    print(f"countwise: {message}", file=sys.stderr)
    return REFUSED


def _discard_output() -> None:
    """Or Python would try to write the rest as it exits, and complain."""
    with suppress(OSError):
        sys.stdout.close()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="countwise",
        description="Fit, compare and report models for count data. With no command, or with just a file, "
        "it opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"Countwise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, help: str, file: str = "FILE") -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        sub.add_argument("file", type=Path, metavar=file)
        _add_output_options(sub)
        add_presentation_options(sub)
        add_reading_options(sub)
        if name == "run":
            add_renewal_options(sub)
        else:
            add_reshaping_options(sub)
        return sub

    command("inspect", "show how a file is read")
    add_fit_options(command("fit", "fit count models, test them and recommend one"))
    add_validation_options(command("validate", "compare count models and tree learners on unseen rows"))
    add_distribution_options(command("distributions", "fit and rank distributions for one column"))
    command("run", "run a saved project's analyses again", "PROJECT")
    return parser


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--json", metavar="PATH", help="every number at full precision; - is standard output")
    for kind, name in (("pdf", "PDF"), ("docx", "Word"), ("html", "HTML")):
        group.add_argument(f"--{kind}", type=Path, metavar="PATH", help=f"write the report as {name}")
    length = group.add_mutually_exclusive_group()
    length.add_argument("--full", action="store_true", help="the full report, in place of the short one")
    length.add_argument("--sections", metavar="a,b,…", help="these sections in full, or all")
    group.add_argument("--paper", choices=("a4", "letter"), default="a4")
    group.add_argument(
        "--export", type=Path, metavar="PATH", help="the data and fitted values, as .xlsx or .csv"
    )
    group.add_argument("--save", type=Path, metavar="PROJECT", help="save the data and analysis as a project")
    group.add_argument("--seed", type=int, metavar="N", help="seed of everything random (default 0)")
