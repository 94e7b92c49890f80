"""The files and the text that a command was asked for."""

import argparse
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from engine.atomic import replacing
from engine.data.dataset import Column, Dataset
from engine.data.export import check_export_name, export_data
from engine.errors import InputError
from engine.labels import labelled
from engine.progress import Progress
from engine.project.model import Project
from engine.report.document import Document
from engine.report.fields import Record
from engine.report.presentation import Presentation
from engine.report.render.export import Kind, export_document
from engine.report.render.text import render_text

STANDARD_OUTPUT = "-"
_INPUTS = ("file", "predict", "join", "data", "append")
REPORTS: tuple[Kind, ...] = ("pdf", "docx", "html")


def write_results(
    options: argparse.Namespace,
    presentation: Presentation,
    record: Callable[[], Record],
    document: Callable[[bool], Document],
    progress: Progress,
) -> str:
    """`document(True)` is the brief one for the terminal. The JSON has no labels."""

    def presented(brief: bool) -> Document:
        with labelled(presentation.labels):
            return presentation.applied_to(document(brief))

    numbers = json.dumps(record(), indent=1, ensure_ascii=False, allow_nan=False) if options.json else ""
    shown = numbers if options.json == STANDARD_OUTPUT else render_text(presented(True))
    if options.json and options.json != STANDARD_OUTPUT:
        with replacing(Path(options.json)) as temporary:
            temporary.write_text(numbers + "\n", encoding="utf-8")
    if reports := [kind for kind in REPORTS if getattr(options, kind)]:
        full = presented(False)
        for kind in reports:
            export_document(full, getattr(options, kind), kind, options.paper, progress)
    return shown


def write_data(
    project: Project,
    dataset: Dataset,
    extra: Callable[[], Sequence[Column]],
    options: argparse.Namespace,
    progress: Progress,
) -> None:
    if options.export:
        export_data(dataset, extra(), options.export, progress)
    if options.save:
        from engine.project.storage import save_project

        save_project(project, options.save, progress)


def check_outputs(options: argparse.Namespace) -> None:
    """Before any work: no output may replace the input or another output, or go to a missing folder."""
    given = {
        name: getattr(options, name, None) for name in ("json", *REPORTS, "export", "save", "predictions")
    }
    if bool(getattr(options, "predict", None)) != bool(given["predictions"]):
        raise InputError(
            "--predict FILE and --predictions PATH go together: the rows, and where to write them."
        )
    for table in filter(None, (given["export"], given["predictions"])):
        check_export_name(table)
    paths = {
        name: Path(os.path.realpath(path)) for name, path in given.items() if path and path != STANDARD_OUTPUT
    }
    inputs = [path for name in _INPUTS if (path := getattr(options, name, None))]
    for name, path in paths.items():
        if path.is_symlink():
            raise InputError(f"--{name}: “{given[name]}” is a link that leads back to itself.")
        for source in inputs:
            is_saved_again = (options.command, name) == ("run", "save") and source is options.file
            if path.exists() and source.exists() and path.samefile(source) and not is_saved_again:
                raise InputError(f"--{name} would overwrite “{source}”, an input. Choose another name.")
        if list(paths.values()).count(path) > 1:
            raise InputError(f"Two outputs are both called “{given[name]}”.")
        if not path.parent.is_dir():
            raise InputError(f"--{name}: the folder of “{given[name]}” does not exist.")
