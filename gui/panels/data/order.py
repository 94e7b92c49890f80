"""Putting a category's levels in another order."""

from functools import partial

from PySide6.QtCore import QModelIndex, QStringListModel
from PySide6.QtWidgets import QListView, QWidget

from engine.data.dataset import Column, Dataset
from engine.data.editing.edits import Edit, OrderLevels
from engine.wording import quoted
from gui.panels.data.dialogs import EditDialog, TextList
from gui.widgets.basics import button, column, label, row
from gui.workspace import Workspace


class OrderDialog(EditDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, subject: Column) -> None:
        super().__init__(workspace, parent, "Reorder the levels", "Reorder")
        self._name = subject.name
        self._order = QStringListModel(list(subject.levels), self)
        self._order.rowsMoved.connect(self.changed)
        self.levels = TextList(f"Levels of {subject.name}")
        self.levels.setModel(self._order)
        self.levels.setDragDropMode(QListView.DragDropMode.InternalMove)
        self.levels.setCurrentIndex(self._order.index(0))
        self.up = button("Move up", partial(self._move, -1))
        self.down = button("Move down", partial(self._move, 1))
        about = label(
            f"Drag the levels of {quoted(subject.name)} into the order for tables and plots.", wrap=True
        )
        self.lay_out(about, row(self.levels, column(self.up, self.down, None), grow=[0]))

    def make_edit(self) -> Edit:
        return OrderLevels(self._name, tuple(self._order.stringList()))

    def effect(self, edit: Edit, after: Dataset) -> str:
        return f"{quoted(after.column(self._name).levels[0])} comes first, so it is the default reference."

    def _move(self, step: int) -> None:
        at = self.levels.currentIndex().row()
        if 0 <= at + step < self._order.rowCount():
            # Qt takes the row before which it lands, counted before the move.
            self._order.moveRow(QModelIndex(), at, QModelIndex(), at + (2 if step > 0 else -1))
