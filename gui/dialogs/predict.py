"""Asking for predictions: typed values, which go into the spec, or a second file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QGridLayout, QLineEdit, QScrollArea, QTabBar, QWidget

from engine.analyses.questions.as_read import used_columns
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset
from engine.data.editing.recode import find_level
from engine.data.export import export_data
from engine.data.reading.load import read_file
from engine.data.reading.options import Ambiguous, ReadOptions
from engine.errors import InputError
from engine.fitting.fit import Fit
from engine.inference.effects.new_rows import Input, model_inputs, typed_cases
from engine.inference.effects.second_file import predict_dataset, recoded_like
from engine.labels import labelled, titled
from engine.progress import Progress
from engine.spec import TypedValues
from gui.widgets import prompts
from gui.widgets.basics import button, described, elided, label, row
from gui.widgets.dialog import Dialog, Status
from gui.widgets.inputs import ComboBox, scrolling, set_tabs
from gui.workspace import Workspace

JOB = "predict"
_MOST_WARNINGS = 6
_TALLEST_FORM = 380
_MOST_LISTED = 2_000  # a level of a larger group is typed


def ask_for_values(workspace: Workspace, window: QWidget, then: Callable[[], object]) -> None:
    """`then` is called once the values are in the spec."""
    fit, study = _focus(workspace), workspace.study

    def show(_: object) -> None:
        if workspace.study is not study:  # The user has moved on meanwhile.
            return
        dialog = PredictDialog(workspace, fit, window)
        dialog.accepted.connect(then)
        dialog.open()

    # Medians of a million rows would stall the window.
    workspace.jobs.start(JOB, lambda task: model_inputs(fit), show, label="Finding typical values")


def ask_for_file(workspace: Workspace, window: QWidget) -> None:
    if path := prompts.file_to_open(window):
        workspace.files.protect(path)
        _predict_file(workspace, window, _focus(workspace), path, ReadOptions())


def _focus(workspace: Workspace) -> Fit:
    result = workspace.runner.run.result if workspace.runner.run else None
    assert isinstance(result, RegressionResult)
    assert result.focus
    return result.focus


def _predict_file(
    workspace: Workspace, window: QWidget, fit: Fit, source: Path, options: ReadOptions
) -> None:
    """The file is checked, and any doubts are put, before the user is asked where to save."""
    edits, spec = workspace.edits, workspace.spec

    def work(task: Progress) -> tuple[Dataset, list[Column], list[str]]:
        reading = read_file(source, options, task)
        reading.ask_about(used_columns(fit.sample.dataset, spec), options)
        rows = recoded_like(reading.dataset, edits)
        return rows, *predict_dataset(fit, rows, task)

    def refuse(error: InputError) -> None:
        if not isinstance(error, Ambiguous):
            workspace.refused.emit(str(error))
        else:
            prompts.settle(window, error, partial(_predict_file, workspace, window, fit, source))

    def save(found: tuple[Dataset, list[Column], list[str]]) -> None:
        rows, columns, warnings = found
        doubts = "\n\n".join(warnings[:_MOST_WARNINGS])
        if len(warnings) > _MOST_WARNINGS:
            doubts += f"\n\nAnd {len(warnings) - _MOST_WARNINGS} more like these."
        if doubts and prompts.choose(window, doubts, ["Save the predictions…"]) is None:
            return
        path = prompts.file_to_save(
            window, "Save the predictions", f"{source.stem} predictions", prompts.DATA_KINDS
        )
        if path:
            workspace.files.write(path, lambda path, task: export_data(rows, columns, path, task))

    workspace.jobs.start(JOB, work, save, label=f"Predicting for {source.name}", on_error=refuse)


class PredictDialog(Dialog):
    """One form, which shows the case whose tab is chosen."""

    def __init__(self, workspace: Workspace, fit: Fit, parent: QWidget) -> None:
        super().__init__(parent, f"Predict with the {fit.model.mention} model")
        self._workspace, self._fit = workspace, fit
        self._inputs = [own for own in model_inputs(fit) if own.name not in fit.ready_made.recipes]
        self._cases = [self._still_used(typed) for typed in workspace.spec_as(RegressionSpec).at] or [{}]
        self.fields = {own.name: self._field(own) for own in self._inputs}
        self.tabs = described(QTabBar(expanding=False, usesScrollButtons=True), "Cases")
        self.add_button = button("Add a case", self._add, help="Starts as a copy of this one.")
        self.remove_button = button("Remove", self._remove)
        self.status = Status()
        self.ok_button = button("Predict", self.accept, "primary")
        self.ok_button.setDefault(True)
        self.file_button = button("Predict for a file…", self._use_file)
        hint = label(
            "A value that you leave out is typical: the median, or the commonest level.", "muted", wrap=True
        )
        self.lay_out(
            hint,
            row(self.tabs, None, self.add_button, self.remove_button),
            self._form(),
            self.status,
            row(self.file_button, None, button("Cancel", self.reject), self.ok_button),
        )
        self.setMinimumWidth(560)
        self._show_cases(0)
        self.tabs.currentChanged.connect(self._show_case)
        if self.fields:
            next(iter(self.fields.values())).setFocus()

    @property
    def at(self) -> tuple[TypedValues, ...]:
        return tuple(tuple(case.items()) for case in self._cases)

    def accept(self) -> None:
        if refusals := typed_cases(self._fit, self.at)[1]:
            self.tabs.setCurrentIndex(min(refusals) - 1)
            self.status.say(refusals[min(refusals)], wrong=True)
            return
        self._workspace.set_options("Change the predictions", at=self.at)
        super().accept()

    def _still_used(self, typed: TypedValues) -> dict[str, str]:
        """A value that only another of the models needs is kept, though it has no field."""
        used = self._workspace.used_columns
        return {used[place]: text for name, text in typed if (place := find_level(used, name)) is not None}

    def _field(self, own: Input) -> ComboBox | QLineEdit:
        if 0 < len(own.levels) <= _MOST_LISTED:
            box = described(ComboBox(), own.name, own.column.label)
            box.activated.connect(lambda: self._set(own.name, str(box.value)))
            return box
        edit = described(QLineEdit(placeholderText=_typical(own)), own.name, own.column.label)
        edit.textEdited.connect(lambda text: self._set(own.name, text.strip()))
        return edit

    def _form(self) -> QScrollArea:
        grid = QGridLayout()
        grid.setContentsMargins(0, 4, 0, 4)
        grid.setHorizontalSpacing(12)
        for place, own in enumerate(self._inputs):
            with labelled(self._workspace.presentation.labels):
                name = elided(self, titled(own.name), 180, middle=True)
            extent = f"{len(own.levels):,} levels" if own.levels else f"Fitted: {own.fitted_range}"
            for position, widget in enumerate((label(name), self.fields[own.name], label(extent, "note"))):
                grid.addWidget(widget, place, position)
        grid.setColumnStretch(1, 1)
        grid.setRowStretch(len(self._inputs), 1)
        area = scrolling(grid)
        area.setMinimumHeight(min(grid.sizeHint().height(), _TALLEST_FORM))
        return area

    def _show_cases(self, chosen: int) -> None:
        set_tabs(self.tabs, [f"Case {place + 1}" for place in range(len(self._cases))], chosen)
        self.ok_button.setText("Predict" if self._cases else "Clear the predictions")
        self.remove_button.setEnabled(bool(self._cases))
        self._show_case()

    def _show_case(self) -> None:
        case = self._cases[self.tabs.currentIndex()] if self._cases else {}
        for own in self._inputs:
            field, text = self.fields[own.name], case.get(own.name, "")
            field.setEnabled(bool(self._cases))
            if isinstance(field, QLineEdit):
                field.setText(text)
            else:
                field.offer([(_typical(own), ""), *zip(own.levels, own.levels, strict=True)], text)
        self._check()

    def _set(self, name: str, text: str) -> None:
        case = self._cases[self.tabs.currentIndex()]
        case[name] = text
        if not text:
            del case[name]
        self._check()

    def _check(self) -> None:
        place = self.tabs.currentIndex()
        cases, refusals = typed_cases(self._fit, self.at[place : place + 1])
        warnings = [warning for case in cases for warning in case.warnings]
        self.status.say(" ".join([*refusals.values(), *warnings]), wrong=bool(refusals))

    def _add(self) -> None:
        self._cases.append(dict(self._cases[self.tabs.currentIndex()]) if self._cases else {})
        self._show_cases(len(self._cases) - 1)

    def _remove(self) -> None:
        del self._cases[place := self.tabs.currentIndex()]
        self._show_cases(max(place - 1, 0))

    def _use_file(self) -> None:
        workspace, window = self._workspace, self.parentWidget()
        assert window
        self.reject()
        ask_for_file(workspace, window)


def _typical(own: Input) -> str:
    return "A new group (the average over groups)" if own.is_random else f"Typical ({own.text(own.typical)})"
