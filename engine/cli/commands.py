"""What the commands do: read, analyse, and write the outputs that were asked for."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from engine.analyses.describe.inspection import inspection_document, inspection_record
from engine.analyses.questions.as_read import used_columns
from engine.analyses.questions.asking import ask
from engine.analyses.questions.zero_times import zero_rows
from engine.analyses.records import result_record
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.run import Result, result_columns, run_analysis
from engine.analyses.spelling import agreeing_on_names
from engine.analyses.together import TOGETHER, Analysed, together_record
from engine.atomic import replacing
from engine.cli.flags import names
from engine.cli.presenting import with_options
from engine.cli.reading import reading_options
from engine.cli.reshaping import data_edits
from engine.data.dataset import Column, Dataset
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import Reshaping, SettleDoubt
from engine.data.editing.grouping import NeedsAddingUp
from engine.data.export import check_export_name, export_data
from engine.data.reading.load import Reading, read_file
from engine.data.reading.options import Ambiguous
from engine.errors import InputError
from engine.labels import labelled
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.question import Question
from engine.report.document import Document
from engine.report.fields import Record
from engine.report.presentation import Presentation
from engine.report.render.export import Kind, export_document
from engine.report.render.text import render_text
from engine.spec import ModelSpec
from engine.structures.catalogue import model_named

STANDARD_OUTPUT = "-"
_FIRST_NAME = "Analysis 1"
_OTHER_INPUTS = ("predict", "join", "data", "append")
_REPORTS: tuple[Kind, ...] = ("pdf", "docx", "html")


def execute(options: argparse.Namespace) -> str:
    """Writes the files, and gives the text for standard output, whose closing then cannot lose them."""
    _check_outputs(options)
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
    reading = read_file(options.file, reading_options(options), progress)
    if options.command == "inspect":
        _list_questions(reading)
        edits = data_edits(reading.dataset, options, progress)[0]
        project = _new_project(
            reading.dataset, Analysis(_FIRST_NAME, edits, RegressionSpec()), options, progress
        )
        return _inspect(project, reading.summary, options, progress)
    dataset, spec = agreeing_on_names(reading.dataset, options.spec(options))
    edits, edited = data_edits(dataset, options, progress)
    if isinstance(spec, ModelSpec) and options.fill_zeros:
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

    shown = _write(
        options, project.presentation, record, lambda _: inspection_document(dataset, read_as), progress
    )
    _keep(project, dataset, list, options, progress)
    return shown


def _analyse(project: Project, options: argparse.Namespace, progress: Progress) -> str:
    if options.seed is not None:
        seeded = tuple(replace(a, spec=a.spec.changed(seed=options.seed)) for a in project.analyses)
        project = replace(project, analyses=seeded)
    # An explicit --bootstrap 0 turns it off.
    quick = any(getattr(options, kind) for kind in _REPORTS) and getattr(options, "bootstrap", None) is None
    results: list[Analysed] = []
    refusals: list[tuple[str, InputError]] = []
    for analysis in project.analyses:
        try:
            dataset = apply_edits(project.source, analysis.edits)
            ask(dataset, analysis.spec, progress)
            result = run_analysis(dataset, analysis.spec, progress, quick_bootstrap=quick)
            results.append(Analysed(analysis.name, analysis.edits, result))
        except InputError as error:  # an unfinished analysis must not keep a project's others from running
            refusals.append((analysis.name, _explained(error, analysis, options)))
    if not results:
        raise refusals[0][1]
    if options.command == "fit":
        _predict(results[0].result, options, progress)

    def record() -> Record:
        if options.command != "run":
            return result_record(results[0].result, progress)
        return {
            "analyses": [{"name": own.name, **result_record(own.result, progress)} for own in results],
            "together": together_record(results, progress),
            "refused": [{"name": name, "reason": str(error)} for name, error in refusals],
        }

    def document(brief: bool) -> Document:
        from engine.analyses.reports import ALL_SECTIONS, chosen_sections, project_document

        chosen = names(options.sections or "")
        parts = [(own, chosen_sections(own.result, chosen, brief)) for own in results]
        together = not chosen or not {TOGETHER, ALL_SECTIONS}.isdisjoint(chosen)
        n_regressions = sum(isinstance(own.result, RegressionResult) for own in results)
        if not any(keys for _, keys in parts) and not (together and n_regressions > 1):
            raise InputError(f"--sections: the analysis has no section called “{chosen[0]}”.")
        is_short = not (brief or chosen or options.full)
        reasons = [(name, str(error)) for name, error in refusals]
        return project_document(parts, reasons, progress, is_short, together)

    shown = _write(options, project.presentation, record, document, progress)
    _keep(
        project,
        results[0].result.dataset,
        lambda: result_columns(results[0].result, progress),
        options,
        progress,
    )
    return shown


def _explained(error: InputError, analysis: Analysis, options: argparse.Namespace) -> InputError:
    if options.command == "run" and isinstance(error, Question):
        change = error.answers[0].change
        if (
            (options.data or options.append)
            and isinstance(change, tuple)
            and isinstance(change[0], SettleDoubt)
        ):
            return error  # The options for reading apply to the newer file.
        return InputError(f"{error.text} Answer this in the window, where the project keeps the answer.")
    if isinstance(error, NeedsAddingUp) and options.command != "run":
        flags = ["--count-by", ",".join(error.edit.by), "--sum", ",".join(error.edit.sums)]
        return InputError(f"{error} To do so, add {shlex.join(flags)}.")
    if len(error.rows) and any(isinstance(edit, Reshaping) for edit in analysis.edits):
        return InputError(f"{error}\nRows are those of the reshaped table, which “inspect --export” writes.")
    return error


def _predict(result: Result, options: argparse.Namespace, progress: Progress) -> None:
    """Refuse a focus or typed values that cannot be used, and write the predictions for a second file."""
    from engine.inference.effects.means import model_columns
    from engine.inference.effects.new_rows import typed_cases
    from engine.inference.effects.prediction import predict_dataset

    assert isinstance(result, RegressionResult)
    assert result.focus
    if (focus := result.spec.focus) and all(each.model != model_named(focus) for each in result.outcomes):
        raise InputError(f"--focus: “{focus}” is not among the models. Add it to --models.")
    if result.spec.per and not result.spec.exposure:
        raise InputError("--per gives rates for each N units of an exposure, so it needs --exposure.")
    if (interest := result.spec.interest) and interest not in (known := model_columns(result.focus)):
        raise InputError(f"--interest: “{interest}” is not among the predictors: {', '.join(known)}.")
    if refusals := typed_cases(result.focus, result.spec.at)[1]:
        raise InputError(f"--at: {refusals[min(refusals)]}")
    if options.predict:
        layout = replace(
            reading_options(options), sheet=options.predict_sheet, header_row=None, separator=None
        )
        reading = read_file(options.predict, layout, progress)
        if not result.spec.as_given:
            reading.ask_about(used_columns(result.dataset, result.spec), layout)
        rows = reading.dataset
        columns, warnings = predict_dataset(result.focus, rows, progress)
        export_data(rows, columns, options.predictions, progress)
        for warning in warnings:
            print(f"countwise: {rows.name}: {warning}", file=sys.stderr)


def _write(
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
    if reports := [kind for kind in _REPORTS if getattr(options, kind)]:
        full = presented(False)
        for kind in reports:
            export_document(full, getattr(options, kind), kind, options.paper, progress)
    return shown


def _keep(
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


def _check_outputs(options: argparse.Namespace) -> None:
    """Before any work: no output may replace the input or another output, or go to a missing folder."""
    given = {
        name: getattr(options, name, None) for name in ("json", *_REPORTS, "export", "save", "predictions")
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
    for name, path in paths.items():
        if path.is_symlink():
            raise InputError(f"--{name}: “{given[name]}” is a link that leads back to itself.")
        is_input = path.exists() and options.file.exists() and path.samefile(options.file)
        if is_input and (options.command, name) != ("run", "save"):
            raise InputError(f"--{name} would overwrite “{options.file}”, the input. Choose another name.")
        for other in filter(None, (getattr(options, key, None) for key in _OTHER_INPUTS)):
            if path.exists() and other.exists() and path.samefile(other):
                raise InputError(f"--{name} would overwrite “{other}”, an input. Choose another name.")
        if list(paths.values()).count(path) > 1:
            raise InputError(f"Two outputs are both called “{given[name]}”.")
        if not path.parent.is_dir():
            raise InputError(f"--{name}: the folder of “{given[name]}” does not exist.")
