"""What the commands do: make a project from the file and the options, then inspect or analyse it."""

import argparse
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.analyses.describe.inspection import inspection_document, inspection_record
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.spelling import agreeing_on_names
from engine.cli.loading import load_engine, while_loading
from engine.cli.outputs import check_outputs, write_data, write_results
from engine.cli.presenting import with_options
from engine.cli.reading import reading_options
from engine.cli.reshaping import data_edits
from engine.data.dataset import Dataset
from engine.data.editing.applying import apply_edits
from engine.data.reading.load import Reading, read_file
from engine.data.reading.options import Ambiguous
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.report.fields import Record
from engine.report.presentation import Presentation
from engine.spec import ModelSpec

_FIRST_NAME = "Analysis 1"
_LARGE_BYTES = 1_000_000
"""A small file is read sooner than pandas is loaded."""


def execute(options: argparse.Namespace) -> str:
    """Writes the files, and gives the text for standard output, whose closing then cannot lose them."""
    check_outputs(options)
    progress = Progress()
    if options.command == "run":
        from engine.project.storage import load_project

        project = load_project(options.file, progress)
        if newer := options.data or options.append:
            project = _renewed(project, newer, options, progress)
        project = _presented(project, options, progress)
        if any(analysis.spec != RegressionSpec() for analysis in project.analyses):
            return _analyse(project, options, progress)
        return _inspect(project, "As saved in the project", options, progress)
    read = partial(read_file, options.file, reading_options(options))
    size = options.file.stat().st_size if os.access(options.file, os.R_OK) else 0
    if options.command == "inspect":
        reading = while_loading(read, size, progress, engine=False) if size > _LARGE_BYTES else read(progress)
        _list_questions(reading)
        edits = data_edits(reading.dataset, options, progress)[0]
        project = _new_project(
            reading.dataset, Analysis(_FIRST_NAME, edits, RegressionSpec()), options, progress
        )
        return _inspect(project, reading.summary, options, progress)
    reading = while_loading(read, size, progress)
    dataset, spec = agreeing_on_names(reading.dataset, options.spec(options))
    edits, edited = data_edits(dataset, options, progress)
    if isinstance(spec, ModelSpec) and options.fill_zeros:
        from engine.analyses.questions.zero_times import zero_rows

        reading.ask_about([spec.time or ""], reading.options)
        edits = (*edits, *zero_rows(edited, spec, progress))
    project = _new_project(dataset, Analysis(_FIRST_NAME, edits, spec), options, progress)
    return _analyse(project, options, progress)


def _new_project(
    data: Dataset, analysis: Analysis, options: argparse.Namespace, progress: Progress
) -> Project:
    return _presented(Project(data, (analysis,), Presentation.starting(data)), options, progress)


def _presented(project: Project, options: argparse.Namespace, progress: Progress) -> Project:
    """A label may be for a column that an edit makes."""
    tables = [project.source]
    if options.column_labels or options.column_units:
        tables[:0] = (apply_edits(project.source, own.edits, progress) for own in project.analyses)
    return replace(project, presentation=with_options(project.presentation, options, tables))


def _list_questions(reading: Reading) -> None:
    """`inspect` shows what is in doubt as typed, but has nothing to show of dates or numbers that are."""
    if doubts := reading.open_doubts:
        questions = Ambiguous(doubts, reading.options)
        if any(doubt.topic in ("date-order", "decimal") for doubt in doubts):
            raise questions
        print(f"countwise: to be answered when the column is used:\n{questions}", file=sys.stderr)


def _renewed(project: Project, path: Path, options: argparse.Namespace, progress: Progress) -> Project:
    from engine.project.renewal import renew

    newer = read_file(path, reading_options(options), progress).dataset
    renewal = renew(project, newer, progress, append=bool(options.append))
    for change in renewal.changes:
        print(f"countwise: {change}", file=sys.stderr)
    return renewal.project


def _inspect(project: Project, read_as: str, options: argparse.Namespace, progress: Progress) -> str:
    """Also what `run` shows of a project that holds data and no model yet."""
    analysis = project.analyses[0]
    dataset = apply_edits(project.source, analysis.edits)

    def record() -> Record:
        found = inspection_record(dataset, read_as)
        is_run = options.command == "run"
        return {"analyses": [{"name": analysis.name, **found}], "refused": []} if is_run else found

    shown = write_results(
        options, project.presentation, record, lambda _: inspection_document(dataset, read_as), progress
    )
    write_data(project, dataset, list, options, progress)
    return shown


def _analyse(project: Project, options: argparse.Namespace, progress: Progress) -> str:
    load_engine()
    from engine.cli.analysing import analyse

    return analyse(project, options, progress)
