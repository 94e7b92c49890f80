"""Asks for a report's format, paper and length."""

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QWidget

from engine.report.render.export import Kind
from engine.report.render.printed import Paper
from gui.exports import KINDS, usual_paper
from gui.session.runner import Run
from gui.widgets.basics import column, described, literal
from gui.widgets.inputs import Button, ComboBox, button_box

PAPERS: dict[Paper, str] = {"a4": "A4", "letter": "US Letter"}


class ExportReportDialog(QDialog):
    def __init__(self, run: Run, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export report")
        self.kinds, self.papers = described(ComboBox(), "Format"), described(ComboBox(), "Paper")
        self.kinds.offer([(title, kind) for kind, title in KINDS.items()], "pdf")
        self.papers.offer([(title, paper) for paper, title in PAPERS.items()], usual_paper())
        self.lengths = described(ComboBox(), "Length")
        self.lengths.offer(
            [("Short: findings, tests and main plots", True), ("Full: choose sections", False)], True
        )
        self.sections = {key: QCheckBox(literal(title)) for key, title in run.outline}
        for key in run.reported:
            self.sections[key].setChecked(True)
        buttons = button_box(self, Button.Cancel)
        self._export = buttons.addButton("Export…", buttons.ButtonRole.AcceptRole)
        self._export.setDefault(True)
        form = QFormLayout()
        form.setSpacing(10)
        form.addRow("&Format", self.kinds)
        form.addRow("&Paper", self.papers)
        form.addRow("&Length", self.lengths)
        form.addRow("Sections", column(*self.sections.values(), spacing=5, margins=(0, 3, 0, 0)))
        self._form, self._sections_row = form, form.rowCount() - 1
        self.setLayout(column(form, None, buttons, spacing=16, margins=(20, 18, 20, 16)))
        self.setMinimumWidth(360)
        choices = (box.currentIndexChanged for box in (self.kinds, self.lengths))
        for control in (*choices, *(box.toggled for box in self.sections.values())):
            control.connect(self._refresh)
        self._refresh()

    @property
    def kind(self) -> Kind:
        return list(KINDS)[self.kinds.currentIndex()]

    @property
    def paper(self) -> Paper:
        return list(PAPERS)[self.papers.currentIndex()]

    @property
    def keys(self) -> list[str]:
        """Empty for the short report."""
        return [key for key, box in self.sections.items() if box.isChecked() and not self.lengths.value]

    def accept(self) -> None:
        QSettings().setValue("paper", self.paper)
        super().accept()

    def _refresh(self) -> None:
        self._export.setEnabled(bool(self.lengths.value or self.keys))
        self._form.setRowVisible(self._sections_row, not self.lengths.value)
        self.adjustSize()
        self.papers.setEnabled(self.kind != "html")
