"""The dialog that gives a column the label and unit that results print."""

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.data.dataset import Column
from engine.errors import InputError
from engine.labels import Label, labelled, titled
from engine.report.presentation import LONGEST_LABEL, LONGEST_UNIT, Presentation
from engine.wording import quoted
from gui.widgets.dialog import Dialog, Status, caption
from gui.widgets.inputs import Button, button_box
from gui.workspace import Workspace


class LabelDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, column: Column) -> None:
        super().__init__(parent, f"Label and unit of {quoted(column.name)}")
        self._workspace, self._name = workspace, column.name
        label = workspace.presentation.label(column.name)
        self.text = QLineEdit(label.text, maxLength=LONGEST_LABEL, placeholderText=column.name)
        self.unit = QLineEdit(label.unit, maxLength=LONGEST_UNIT, placeholderText="Such as °C, years or km²")
        self.status = Status()
        self.buttons = button_box(self, Button.Ok | Button.Cancel)
        unit_caption = caption("&Unit", self.unit)
        self.lay_out(
            caption("&Label", self.text), self.text, unit_caption, self.unit, self.status, self.buttons
        )
        for widget in (unit_caption, self.unit):
            widget.setVisible(column.is_numeric or bool(label.unit))
        for field in (self.text, self.unit):
            field.textChanged.connect(self._try)
        self._try()

    def accept(self) -> None:
        if presentation := self._try():
            self._workspace.present(presentation, f"Label {quoted(self._name)}")
            super().accept()

    def _try(self) -> Presentation | None:
        assert self._workspace.dataset
        label = Label(self.text.text(), self.unit.text())
        presentation = self._workspace.presentation.with_label(self._name, label)
        try:
            presentation.check_apart(self._name, self._workspace.dataset)
        except InputError as error:
            self._say(str(error), wrong=True)
            return None
        with labelled(presentation.labels):
            shown = quoted(titled(self._name))
        self._say(f"Every analysis will print {shown}. Formulas keep the column’s name.", wrong=False)
        return presentation

    def _say(self, text: str, wrong: bool) -> None:
        self.status.say(text, wrong)
        self.buttons.button(Button.Ok).setEnabled(not wrong)
