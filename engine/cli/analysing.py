"""Running a project's analyses for a command. Importing this loads the whole engine."""

import argparse
import shlex
import sys
from dataclasses import replace

from engine.analyses.questions.as_read import used_columns
from engine.analyses.questions.asking import ask
from engine.analyses.records import result_record
from engine.analyses.regression.run import RegressionResult
from engine.analyses.run import Result, result_columns, run_analysis
from engine.analyses.together import TOGETHER, Analysed, together_record
from engine.cli.flags import names
from engine.cli.outputs import REPORTS, write_data, write_results
from engine.cli.reading import second_file_options
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import Reshaping, SettleDoubt
from engine.data.editing.grouping import NeedsAddingUp
from engine.data.export import export_data
from engine.data.reading.load import read_file
from engine.errors import InputError
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.question import Question
from engine.report.document import Document
from engine.report.fields import Record
from engine.structures.catalogue import model_named


def analyse(project: Project, options: argparse.Namespace, progress: Progress) -> str:
    if options.seed is not None:
        seeded = tuple(replace(a, spec=a.spec.changed(seed=options.seed)) for a in project.analyses)
        project = replace(project, analyses=seeded)
    # An explicit --bootstrap 0 turns it off.
    quick = any(getattr(options, kind) for kind in REPORTS) and getattr(options, "bootstrap", None) is None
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

    shown = write_results(options, project.presentation, record, document, progress)
    write_data(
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
    from engine.inference.effects.second_file import predict_dataset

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
        layout = second_file_options(options, options.predict_sheet)
        reading = read_file(options.predict, layout, progress)
        if not result.spec.as_given:
            reading.ask_about(used_columns(result.dataset, result.spec), layout)
        rows = reading.dataset
        columns, warnings = predict_dataset(result.focus, rows, progress)
        export_data(rows, columns, options.predictions, progress)
        for warning in warnings:
            print(f"countwise: {rows.name}: {warning}", file=sys.stderr)
