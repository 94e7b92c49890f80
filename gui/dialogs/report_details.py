"""The dialog for the title, author and notes that every report of a project has."""

from dataclasses import replace

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from gui.widgets.basics import column, described, label, styled
from gui.widgets.inputs import Button, button_box
from gui.workspace import Workspace


class ReportDetailsDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Title, author and notes")
        self._workspace, now = workspace, workspace.presentation
        self.title = described(QLineEdit(now.title, placeholderText="Taken from the analysis"), "Title")
        self.author = described(QLineEdit(now.author), "Author")
        self.notes = described(styled(QPlainTextEdit(now.notes, tabChangesFocus=True), "field"), "Notes")
        form = QFormLayout()
        form.setSpacing(10)
        form.addRow("&Title", self.title)
        form.addRow("&Author", self.author)
        form.addRow("&Notes", self.notes)
        about = label("They head every report, and are saved with the project.", "note", wrap=True)
        buttons = button_box(self, Button.Ok | Button.Cancel)
        self.setLayout(column(form, about, buttons, spacing=12, margins=(20, 18, 20, 16)))
        self.resize(520, 300)

    def accept(self) -> None:
        texts = self.title.text().strip(), self.author.text().strip(), self.notes.toPlainText().strip()
        changed = replace(self._workspace.presentation, title=texts[0], author=texts[1], notes=texts[2])
        self._workspace.present(changed, "Change the title, author or notes")
        super().accept()
