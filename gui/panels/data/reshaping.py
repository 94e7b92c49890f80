"""Dialogs that reshape the table, each beside a preview of what it would become."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QStringListModel, Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListView, QTableView, QWidget

from engine.analyses.questions.zero_times import zero_rows_of
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.edits import AddZeroRows, ComputeColumn, Edit, cut_into_bands
from engine.data.editing.grouping import PERIODS, GroupRows, nesting_question
from engine.data.editing.joining import BringColumns, bring_columns
from engine.data.editing.reshaped import RENUMBERED, Caution, free_name
from engine.data.editing.shapes import usual_period
from engine.data.editing.stacking import StackColumns
from engine.data.reading.table import cell_text
from engine.errors import InputError
from engine.progress import Progress
from engine.question import Question
from engine.spec import FitSpec, ModelSpec
from engine.wording import counted, quoted
from gui.panels.data.dialogs import EditDialog
from gui.panels.data.second_file import SecondFile, named_with_sheet
from gui.session.formulas import read_formula
from gui.widgets.basics import (
    Item,
    column,
    described,
    frame,
    label,
    restyle,
    row,
    shortened,
    size_within_screen,
    styled,
)
from gui.widgets.dialog import TextList, caption
from gui.widgets.inputs import ComboBox
from gui.workspace import Workspace

_PREVIEWED = 50
_MOST_KEYS = 3
_FORM_WIDTH = 300


class _ColumnChoice(TextList):
    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__("Columns", "Click to choose, or drag over several")
        self._names = QStringListModel(self)
        self.setModel(self._names)
        self.setSelectionMode(QListView.SelectionMode.MultiSelection)
        self.setMinimumHeight(4 * self.fontMetrics().height())
        self.selectionModel().selectionChanged.connect(lambda: changed())

    def offer(self, names: Iterable[str], chosen: Iterable[str]) -> None:
        self._names.setStringList(list(names))
        self.choose(chosen)

    def choose(self, chosen: Iterable[str]) -> None:
        wanted = set(chosen)
        self.clearSelection()
        for place, name in enumerate(self._names.stringList()):
            if name in wanted:
                self.selectionModel().select(
                    self._names.index(place), QItemSelectionModel.SelectionFlag.Select
                )


class Preview(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.cells = QStandardItemModel(self)
        self.setModel(self.cells)
        described(styled(self, "data"), "Preview")
        self.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setTabKeyNavigation(False)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.verticalHeader().hide()

    def show_rows(self, columns: Sequence[Column], rows: range) -> None:
        self.cells.clear()
        columns = columns[-_PREVIEWED:]
        self.cells.setHorizontalHeaderLabels([shortened(own.name, 24) for own in columns])
        for position in rows[:_PREVIEWED]:
            self.cells.appendRow([_cell(own, position) for own in columns])
        self.resizeColumnsToContents()
        for place in range(len(columns)):
            self.setColumnWidth(place, self.columnWidth(place) + 16)


def _cell(own: Column, position: int) -> QStandardItem:
    item = QStandardItem(shortened(own.text(position), 30) or "–")
    if own.is_numeric:
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return item


class _PreviewDialog(EditDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(workspace, parent, title, verb)
        self.preview = Preview()
        self.status.setMinimumHeight(5 * self.fontMetrics().height())
        size_within_screen(self, 780, 560)

    def lay_out(self, *items: Item) -> None:
        form = frame(column(*items))
        form.setFixedWidth(_FORM_WIDTH)
        super().lay_out(row(form, column(label("Preview", "strong"), self.preview), spacing=16, grow=[1]))

    def effect(self, edit: Edit, after: Dataset) -> str:
        earlier = {*self.dataset.notes, RENUMBERED}
        return " ".join(note.removeprefix("Data edit: ") for note in after.notes if note not in earlier)

    def show_result(self, edit: Edit | None, after: Dataset | None) -> None:
        if edit and after:
            if any(isinstance(note, Caution) and note not in self.dataset.notes for note in after.notes):
                restyle(self.status, look="strong")
            self.preview.show_rows(*self.shown(edit, after))
        else:
            self.preview.cells.clear()

    def shown(self, edit: Edit, after: Dataset) -> tuple[Sequence[Column], range]:
        return after.columns, range(after.n_rows)

    def combo(self, none: str, names: Iterable[str], chosen: str | None) -> ComboBox:
        made, names = ComboBox(), list(names)
        made.offer_names(none, names, chosen if chosen in names else None)
        made.currentIndexChanged.connect(self.changed)
        return made

    def names(self, *kinds: Kind) -> list[str]:
        return [own.name for own in self.dataset.columns if own.kind in kinds]


def _name(combo: ComboBox) -> str | None:
    return None if combo.value is None else str(combo.value)


class GroupDialog(_PreviewDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, start: GroupRows | None = None) -> None:
        super().__init__(workspace, parent, "Count or add up rows", "Reshape")
        dates = self.names(Kind.DATE)
        if start is None:
            start = (
                GroupRows((), dates[0], usual_period(self.dataset.column(dates[0]))) if dates else GroupRows()
            )
        self.by, self.sums = _ColumnChoice(self.changed), _ColumnChoice(self.changed)
        self.time = self.combo("No date", dates, start.time)
        self.period = described(ComboBox(), "Period")
        self.period.offer([(f"by {period}", period) for period in PERIODS], start.period)
        self.period.currentIndexChanged.connect(self.changed)
        self.action = described(ComboBox(), "What each row is")
        actions = [("Each row is one event: count them", False), ("Rows hold counts: add them up", True)]
        self.action.offer(actions, bool(start.sums))
        self.action.currentIndexChanged.connect(self.changed)
        self.seen = QCheckBox("&Only the combinations that occur")
        self.seen.toggled.connect(self.changed)
        self._summing = frame(column(caption("&Add up (counts and exposures)", self.sums), self.sums))
        self._dating = frame(column(caption("And by the &date", self.time), row(self.time, self.period)))
        self.by.offer(self.dataset.names, start.by)
        self.sums.offer(self.names(Kind.COUNT, Kind.NUMBER), start.sums)
        self.lay_out(
            self.action, caption("&Group by", self.by), self.by, self.seen, self._dating, self._summing
        )
        self._dating.setVisible(bool(dates))
        self._show_what_applies()

    def changed(self) -> None:
        super().changed()
        if self.layout():
            self._show_what_applies()

    def _show_what_applies(self) -> None:
        self._summing.setVisible(bool(self.action.value))
        self.seen.setVisible(not self.action.value and len(self.by.chosen) > 1)
        self.period.setEnabled(self.time.value is not None)

    def make_edit(self) -> GroupRows:
        time, sums = _name(self.time), self.sums.chosen if self.action.value else ()
        by = tuple(name for name in self.by.chosen if name != time)
        if not by and not time:
            raise InputError("Click the columns to group the rows by.")
        if self.action.value and not sums:
            raise InputError("Click the columns to add up.")
        return GroupRows(by, time, PERIODS[self.period.currentIndex()], sums, not self.seen.isChecked())

    def doubt(self, edit: Edit) -> Question[Edit] | None:
        assert isinstance(edit, GroupRows)
        return nesting_question(self.dataset, edit)


class StackDialog(_PreviewDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, start: StackColumns | None = None) -> None:
        super().__init__(workspace, parent, "Stack columns", "Stack")
        start = start or StackColumns(())
        self.columns = _ColumnChoice(self.changed)
        self.columns.offer(self.dataset.names, start.columns)
        self.name = QLineEdit(free_name(start.name, self.dataset.names))
        self.value = QLineEdit(free_name(start.value, self.dataset.names))
        self.name.textChanged.connect(self.changed)
        self.value.textChanged.connect(self.changed)
        self.lay_out(
            caption("&Columns to stack", self.columns),
            self.columns,
            caption("New column for their &names", self.name),
            self.name,
            caption("New column for their &values", self.value),
            self.value,
        )

    def make_edit(self) -> Edit:
        if len(self.columns.chosen) < 2:
            raise InputError(
                "Click the columns that count the same kind of thing, such as one for each year."
            )
        return StackColumns(self.columns.chosen, cell_text(self.name.text()), cell_text(self.value.text()))


class ZerosDialog(_PreviewDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(workspace, parent, "Fill absent times with zeros", "Add rows")
        spec = workspace.spec if isinstance(workspace.spec, ModelSpec) else FitSpec()
        time = spec.time or next(iter(self.names(Kind.DATE)), None)
        self.count = self.combo("Choose…", self.names(Kind.COUNT), read_formula(spec.formula).outcome)
        self.time = self.combo("Choose…", self.names(Kind.DATE, Kind.COUNT, Kind.NUMBER), time)
        self.series = self.combo("Found from the data", self.names(Kind.CATEGORY, Kind.COUNT), spec.series)
        about = "Use this where a time has no row because nothing happened, and not where nobody looked."
        self.lay_out(
            *(caption("&Count", self.count), self.count, caption("&Time", self.time), self.time),
            *(caption("A &series for each", self.series), self.series, label(about, "note", wrap=True), None),
        )

    def make_edit(self) -> Callable[[Progress], Edit]:
        count, time = _name(self.count), _name(self.time)
        if not count or not time or count == time:
            raise InputError("Choose the column of counts, and the column of times.")
        find = partial(zero_rows_of, self.dataset, count, time, _name(self.series), self.workspace.spec)

        def make(progress: Progress) -> AddZeroRows:
            if not (edit := find(progress)).lookup.table.n_rows:
                raise InputError(f"{quoted(time)} skips no time, so there is nothing to add.")
            return edit

        return make

    def shown(self, edit: Edit, after: Dataset) -> tuple[Sequence[Column], range]:
        return after.columns, range(self.dataset.n_rows, after.n_rows)


class BandsDialog(_PreviewDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: str | None = None) -> None:
        super().__init__(workspace, parent, "Cut a number into bands", "Add column")
        self.number = self.combo("Choose…", self.names(Kind.COUNT, Kind.NUMBER), subject)
        self.cuts, self.name = QLineEdit(placeholderText="18, 40, 65"), QLineEdit()
        self.cuts.textChanged.connect(self.changed)
        self.name.textChanged.connect(self.changed)
        about = label(
            "A value on a cut belongs to the band above it. Write decimals with a point.", "note", wrap=True
        )
        self.lay_out(
            *(caption("N&umber", self.number), self.number, caption("&Bands begin at", self.cuts), self.cuts),
            *(about, caption("&New column", self.name), self.name, None),
        )
        self.cuts.setFocus()

    def make_edit(self) -> Edit:
        number = _name(self.number)
        self.name.setPlaceholderText(free_name(f"{number}_band", self.dataset.names) if number else "")
        if not number or not self.cuts.text().strip():
            raise InputError("Choose a column, and type the numbers at which its bands begin.")
        name = cell_text(self.name.text()) or self.name.placeholderText()
        self.check_unused(name)
        return cut_into_bands(number, self.cuts.text(), name)

    def effect(self, edit: Edit, after: Dataset) -> str:
        made = after.columns[-1]
        sizes = np.bincount(made.values[~np.isnan(made.values)].astype(np.intp))
        return "; ".join(
            f"{level}: {counted(size, 'row')}" for level, size in zip(made.levels, sizes, strict=True)
        )

    def shown(self, edit: Edit, after: Dataset) -> tuple[Sequence[Column], range]:
        assert isinstance(edit, ComputeColumn)
        return [after.column(str(self.number.value)), after.column(edit.column)], range(after.n_rows)


class JoinDialog(_PreviewDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(workspace, parent, "Bring in columns", "Bring in")
        self.file, self.columns = SecondFile(workspace, asks_all=True), _ColumnChoice(self.changed)
        self.keys = [
            (self.combo("This table", (), None), self.combo("That table", (), None))
            for _ in range(_MOST_KEYS)
        ]
        for number, (own, other) in enumerate(self.keys, 1):
            described(own, f"Key {number} in this table")
            described(other, f"Key {number} in that table")
        self.file.changed.connect(self._follow_file)
        self.finished.connect(self.file.stop)
        self.lay_out(
            label("From", "strong"),
            self.file,
            label("Match the rows where", "strong"),
            *(row(own, label("="), other, grow=[0, 2]) for own, other in self.keys),
            caption("&Bring in", self.columns),
            self.columns,
        )
        self._follow_file()
        self.file.load_other_sheet()

    def _follow_file(self) -> None:
        """Columns of one name are proposed as the keys."""
        names = self.file.reading.dataset.names if self.file.reading else ()
        ours = {name.casefold(): name for name in self.dataset.names}
        shared = [name for name in names if name.casefold() in ours][:_MOST_KEYS]
        for place, (own, other) in enumerate(self.keys):
            key = shared[place] if place < len(shared) else None
            own.offer_names("This table", self.dataset.names, key and ours[key.casefold()])
            other.offer_names("That table", names, key)
        self.columns.offer(names, (name for name in names if name not in shared))
        self.changed()

    def make_edit(self) -> Edit:
        table = named_with_sheet(self.file.loaded)
        pairs = [(_name(own), _name(other)) for own, other in self.keys]
        if any(bool(own) != bool(other) for own, other in pairs):
            raise InputError("Choose a column on both sides of each “=”.")
        keys = [(own, other) for own, other in pairs if own and other]
        names = [name for name in self.columns.chosen if name not in dict(keys).values()]
        return bring_columns(self.dataset, table, keys, names)

    def shown(self, edit: Edit, after: Dataset) -> tuple[Sequence[Column], range]:
        assert isinstance(edit, BringColumns)
        return [after.column(name) for name in (*edit.keys, *edit.names)], range(after.n_rows)
