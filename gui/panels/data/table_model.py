"""The dataset as a Qt table. Cells are formatted only when they are looked at."""

import math
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal

from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.applying import Recipe
from engine.data.editing.expression import UNDEFINED
from engine.labels import labelled, titled
from engine.wording import quoted
from gui.jobs import Task
from gui.panels.data.lookups import Order, Profile, profile, sort_order
from gui.widgets.basics import tip
from gui.workspace import Workspace

Index: TypeAlias = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

SORT_JOB = "data sort"
PROFILE_JOB = "data profiles"
ROOT = QModelIndex()
_NO_DATA = Dataset("", (), np.zeros(0, dtype=np.intp))
_FIXED = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _FIXED | Qt.ItemFlag.ItemIsEditable
_PROFILED_TOGETHER = 2_000_000
"""Cells. Headers fill in one by one for long data, and all at once for short."""


def fault(column: Column) -> str:
    """What is wrong with a column's bad cells."""
    if next(iter(column.bad_cells.values())) == UNDEFINED:
        return "undefined"
    return "not a date" if column.kind is Kind.DATE else "not a number"


class DataModel(QAbstractTableModel):
    repainted = Signal()
    """Cells look different, though the table has kept its shape."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.used: list[Column] = []
        self.dataset = _NO_DATA
        self.recipe = Recipe(())
        self.order: Order | None = None
        self.profiles: WeakKeyDictionary[Column, Profile] = WeakKeyDictionary()

    def follow_dataset(self) -> None:
        dataset = self._workspace.dataset or _NO_DATA
        same_rows = dataset.row_numbers is self.dataset.row_numbers
        reshaped = not same_rows or dataset.names != self.dataset.names
        if reshaped:
            self.beginResetModel()
            self._workspace.jobs.cancel(SORT_JOB)
        self.dataset, self.recipe = dataset, Recipe(self._workspace.edits)
        if self.order and not (same_rows and self.order.column.name in dataset.names):
            self.order = None
        if reshaped:
            self.endResetModel()
        if self.order and dataset.column(self.order.column.name) is not self.order.column:
            self.sort_by(self.order.column.name, self.order.descending)
        self.follow_spec()
        self._start_profiles()

    def follow_spec(self) -> None:
        used = set(self._workspace.used_columns)
        self.used = [column for column in self.dataset.columns if column.name in used]
        self.repainted.emit()

    def sort_by(self, name: str, descending: bool) -> None:
        column = self.dataset.column(name)

        def finish(order: Order) -> None:
            self._set_order(order)
            if self.dataset.column(name) is not column:  # It was edited meanwhile.
                self.sort_by(name, descending)

        self._workspace.jobs.start(
            SORT_JOB, lambda task: sort_order(column, descending, task), finish, label=f"Sorting by {name}"
        )

    def unsort(self) -> None:
        self._workspace.jobs.cancel(SORT_JOB)
        self._set_order(None)

    def position(self, row: int) -> int:
        return row if self.order is None else int(self.order.positions[row])

    def row_of(self, position: int) -> int:
        return position if self.order is None else int(self.order.rows[position])

    def left_out(self, position: int) -> str:
        """Why the analysis does not use a row; empty if it does."""
        if self.dataset.included is not None and not self.dataset.included[position]:
            return f"Left out by the filter: {self.recipe.condition}"
        empty = [
            quoted(column.name)
            for column in self.used
            if math.isnan(column.values[position]) and position not in column.bad_cells
        ]
        return f"Left out of the analysis: no value for {', '.join(empty)}" if empty else ""

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.dataset.row_numbers)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.dataset.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        return _FIXED if self.dataset.columns[index.column()].name in self.recipe.expressions else _EDITABLE

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        column, position = self.dataset.columns[index.column()], self.position(index.row())
        if role in (Role.DisplayRole, Role.EditRole):
            return column.text(position)
        if role == Role.AccessibleTextRole:
            return column.text(position) or "missing"
        if role == Role.AccessibleDescriptionRole:
            return self._remarks(column, position)
        if role == Role.ToolTipRole:
            text = column.text(position)
            lines = (text[:1000] if len(text) > 6 else "", self._remarks(column, position))
            return tip("\n".join(filter(None, lines)))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            if role == Role.DisplayRole:
                return str(self.dataset.row_numbers[self.position(section)])
            return tip(self.left_out(self.position(section))) if role == Role.ToolTipRole else None
        if role == Role.DisplayRole:
            return self.dataset.columns[section].name
        if role in (Role.ToolTipRole, Role.AccessibleDescriptionRole):
            about = self._about(self.dataset.columns[section])
            return tip(about) if role == Role.ToolTipRole else about
        return None

    def _remarks(self, column: Column, position: int) -> str:
        if position not in column.bad_cells:
            return self.left_out(position)
        if column.name in self.recipe.expressions:
            return "Undefined: a division by zero, the log of zero or less, or a cell that needs correcting."
        return f"This is {fault(column)}. Type the right value, or press Delete to make it missing."

    def _about(self, column: Column) -> str:
        with labelled(self._workspace.presentation.labels):
            title = titled(column.name)
        lines = [f"{column.name} ({column.kind})", column.label if column.label != title else ""]
        if title != column.name:
            lines.insert(1, title)
        if known := self.profiles.get(column):
            lines += [known.extent, f"{known.missing:,} missing" if known.missing else "None missing"]
        if column.bad_cells:
            lines.append(f"{len(column.bad_cells):,} to correct")
        return "\n".join(filter(None, lines))

    def _set_order(self, order: Order | None) -> None:
        self.order = order
        self.repainted.emit()

    def _start_profiles(self) -> None:
        wanted = [column for column in self.dataset.columns if column not in self.profiles]
        step = min(200, max(1, _PROFILED_TOGETHER // max(1, self.dataset.n_rows)))

        def work(task: Task) -> None:
            for start in range(0, len(wanted), step):
                task.check()
                task.publish({column: profile(column) for column in wanted[start : start + step]})

        if wanted:
            self._workspace.jobs.start(PROFILE_JOB, work, on_partial=self._keep_profiles)

    def _keep_profiles(self, profiles: dict[Column, Profile]) -> None:
        self.profiles.update(profiles)
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, self.columnCount() - 1)
