"""Asks for a figure's titles, size and colours."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit, QWidget

from engine.plots.draw import PRINT_WIDTH, chart_height
from engine.plots.style import HEIGHTS, MM_PER_INCH, WIDTHS, FigureStyle
from engine.report.document import Figure
from engine.report.presentation import Presentation
from gui.widgets.basics import column, described, elided, label, row, size_within_screen
from gui.widgets.inputs import Button, ComboBox, SpinBox, button_box, scrolling

_COLOURS = (("Colour", "colour"), ("Grey", "grey"), ("Grey, and so is every figure", "all"))
_LONGEST_TITLE = 200
_PAGE_WIDTH = round(PRINT_WIDTH * MM_PER_INCH)


class FigureDialog(QDialog):
    def __init__(self, figure: Figure, presentation: Presentation, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Change the figure")
        self._name, self._chart = figure.name, figure.chart
        self.titles = {
            title: described(QLineEdit(maxLength=_LONGEST_TITLE), title) for title in self._chart.titles
        }
        self.wide = _millimetres(
            "Width", WIDTHS, "A journal’s column is about 85 mm, and a report’s page 160."
        )
        self.high = _millimetres("Height", HEIGHTS, "A figure is never lower than its labels need.")
        self.automatic = QCheckBox("&Automatic")
        self.automatic.toggled.connect(self.high.setDisabled)
        self.colours = described(ComboBox(26), "Colours", "In grey, markers and dashes tell the lines apart.")
        form = QFormLayout()
        form.setSpacing(8)
        form.setContentsMargins(0, 0, 4, 0)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow(label("Titles", "strong"))
        for title, box in self.titles.items():
            box.setPlaceholderText("No title")
            form.addRow(label(elided(self, title, 190), help=title), box)
        form.addRow(label("Size and colours", "strong"))
        form.addRow("Width", row(self.wide, None))
        form.addRow("Height", row(self.high, self.automatic, None, spacing=10))
        form.addRow("&Colours", self.colours)
        self.buttons = button_box(self, Button.Ok | Button.Cancel | Button.RestoreDefaults)
        restore = self.buttons.button(Button.RestoreDefaults)
        restore.setText("Restore defaults")
        restore.clicked.connect(lambda: self._show(FigureStyle(self._name), "colour"))
        self.setLayout(column(scrolling(form), self.buttons, spacing=16, margins=(20, 18, 16, 16)))
        size_within_screen(self, 540, form.sizeHint().height() + self.buttons.sizeHint().height() + 60)
        style = presentation.style(self._name)
        self._show(style, "all" if presentation.grey else "grey" if style.grey else "colour")

    def applied_to(self, presentation: Presentation) -> Presentation:
        # Another analysis may show this figure with other titles, whose wording is kept.
        titles = dict(presentation.style(self._name).titles) | {
            title: box.text().strip() for title, box in self.titles.items()
        }
        style = FigureStyle(
            self._name,
            tuple((title, words) for title, words in titles.items() if words != title.strip()),
            self.wide.value() if self.wide.value() != _PAGE_WIDTH else None,
            self.high.value() if self.high.isEnabled() else None,
            self.colours.value == "grey",
        )
        return replace(presentation, grey=self.colours.value == "all").with_style(style)

    def _show(self, style: FigureStyle, colours: str) -> None:
        for title, box in self.titles.items():
            box.setText(dict(style.titles).get(title, title))
            box.setCursorPosition(0)
        self.wide.setValue(style.width or _PAGE_WIDTH)
        self.high.setValue(style.height or round(chart_height(self._chart) * MM_PER_INCH))
        self.automatic.setChecked(style.height is None)
        self.colours.offer(_COLOURS, colours)


def _millimetres(name: str, limits: tuple[int, int], help: str) -> SpinBox:
    box = described(SpinBox(), name, help)
    box.setRange(*limits)
    box.setSingleStep(5)
    box.setSuffix(" mm")
    return box
