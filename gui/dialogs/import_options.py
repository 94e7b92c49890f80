"""How a data file is read, with a preview that follows each change."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QTableWidget, QTableWidgetItem, QWidget

from engine.data.reading.options import (
    DATE_ORDER_NAMES,
    DECIMAL_NAMES,
    NO_HEADER,
    SEPARATOR_NAMES,
    Ambiguous,
    ReadOptions,
)
from engine.errors import InputError
from engine.progress import Progress
from gui.jobs import Jobs
from gui.theme import colours
from gui.widgets.banner import Banner
from gui.widgets.basics import column, described, label, row, size_within_screen, styled, tip
from gui.widgets.inputs import ComboBox, SpinBox, button_box

if TYPE_CHECKING:
    from engine.data.dataset import Column, Dataset
    from engine.data.reading.load import Reading

_SHOWN_ROWS = 50
_SHOWN_COLUMNS = 40
_SHOWN_NOTES = 4
_NARROWEST_COLUMN, _WIDEST_COLUMN = 104, 220
_AUTOMATIC = "Automatic"
_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "mac-roman": "Western European (Mac)",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese (simplified)",
    "big5": "Chinese (traditional)",
}
# For each option chosen from a list: its title, and the names of its values.
_LISTS: dict[str, tuple[str, dict[Any, str]]] = {
    "sheet": ("&Sheet", {}),
    "separator": ("Se&parator", SEPARATOR_NAMES),
    "decimal": ("&Decimal mark", DECIMAL_NAMES),
    "date_order": ("D&ates", DATE_ORDER_NAMES),
    "encoding": ("&Encoding", _ENCODINGS),
    "keep_totals": ("&Totals rows", {False: "leave out", True: "keep"}),
    "na_is_level": ("&NA in categories", {False: "missing", True: "a level"}),
    "dash_is_zero": ("Dash in n&umbers", {False: "missing", True: "zero"}),
}


class ImportOptionsDialog(QDialog):
    def __init__(self, path: Path, options: ReadOptions, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import options")
        size_within_screen(self, 980, 560)
        self.options = options
        self._path = path
        self._sheets: tuple[str, ...] = ()
        self._jobs = Jobs(self)
        self._jobs.crashed.connect(self._show_crash)

        self.lists = {name: ComboBox(16) for name in _LISTS}
        self.header_row = SpinBox()
        self.has_header = QCheckBox("The table has column na&mes")
        self.keep_case = QCheckBox("&Keep “Aa” and “aa” apart")
        self._form = self._build_form()
        self.banner = Banner()
        self.summary = label(look="muted", wrap=True)
        self.notes = label(look="muted", wrap=True, selectable=True)
        self.table = described(QTableWidget(), "Preview of the first rows")
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setTabKeyNavigation(False)
        self.table.setWordWrap(False)
        self.table.horizontalHeader().setMaximumSectionSize(_WIDEST_COLUMN)
        self.table.horizontalHeader().setMinimumSectionSize(_NARROWEST_COLUMN)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)

        buttons = button_box(self)
        buttons.addButton("Cancel", buttons.ButtonRole.RejectRole)
        self.open_button = styled(buttons.addButton("Open", buttons.ButtonRole.AcceptRole), "primary")
        self.open_button.setDefault(True)
        shown = column(self.summary, self.table, self.notes, spacing=8, grow=[1])
        body = row(column(self._form, None), shown, spacing=18, grow=[1])
        title = label(path.name, "heading", wrap=True)
        self.setLayout(
            column(title, self.banner, body, buttons, spacing=12, margins=(16, 14, 16, 14), grow=[2])
        )
        self._choose(options)

    def done(self, result: int) -> None:
        self._jobs.close()
        super().done(result)

    def _build_form(self) -> QFormLayout:
        form = QFormLayout()
        form.setVerticalSpacing(8)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, box in self.lists.items():
            box.activated.connect(partial(self._take_choice, name))
            form.addRow(_LISTS[name][0], box)
        self.header_row.setRange(0, 1_000_000)
        self.header_row.setSpecialValueText(_AUTOMATIC)
        self.header_row.valueChanged.connect(self._take_header)
        self.has_header.clicked.connect(self._take_header)
        self.keep_case.clicked.connect(lambda keep: self._choose(replace(self.options, keep_case=keep)))
        form.insertRow(1, "&Header row", self.header_row)
        form.insertRow(2, self.has_header)
        form.addRow(self.keep_case)
        form.setRowVisible(self.lists["sheet"], False)
        return form

    def _take_choice(self, name: str, _index: int) -> None:
        change: dict[str, Any] = {name: self.lists[name].value}
        if name == "sheet":
            change["header_row"] = None  # it applied to the previous sheet
        self._choose(replace(self.options, **change))

    def _take_header(self) -> None:
        number = (self.header_row.value() or None) if self.has_header.isChecked() else NO_HEADER
        self._choose(replace(self.options, header_row=number))

    def _choose(self, options: ReadOptions) -> None:
        self.options = options
        self._show_options()
        self.open_button.setEnabled(False)
        self.summary.setText("Reading the first rows…")
        work = partial(_preview, self._path, options)
        self._jobs.start("preview", work, self._show_reading, on_error=self._show_error)

    def _show_options(self) -> None:
        for name, box in self.lists.items():
            named = [(text[0].upper() + text[1:], value) for value, text in _LISTS[name][1].items()]
            choices = [(sheet, sheet) for sheet in self._sheets] if name == "sheet" else named
            box.offer([(_AUTOMATIC, None), *choices], getattr(self.options, name))
        self.has_header.setChecked(self.options.header_row != NO_HEADER)
        self.header_row.setEnabled(self.has_header.isChecked())
        self.header_row.show_value(self.options.header_row or 0)
        self.keep_case.setChecked(self.options.keep_case)

    def _show_sheets(self, sheets: tuple[str, ...]) -> None:
        self._sheets = sheets
        self._show_options()
        self._form.setRowVisible(self.lists["sheet"], bool(sheets))
        for name in ("separator", "encoding"):
            self._form.setRowVisible(self.lists[name], not sheets)

    def _show_reading(self, reading: "Reading") -> None:
        self._show_sheets(reading.sheets)
        self._form.setRowVisible(self.lists["separator"], reading.options.separator is not None)
        for field in (self.header_row, self.has_header):
            self._form.setRowVisible(field, reading.options.header_row is not None)
        self.banner.hide()
        self.open_button.setEnabled(True)
        self.summary.setText(reading.summary)
        notes = reading.dataset.notes
        more = [f"And {len(notes) - _SHOWN_NOTES} more notes."] if len(notes) > _SHOWN_NOTES + 1 else []
        self.notes.setText("\n".join([*notes[:_SHOWN_NOTES], *more] if more else notes))
        self.notes.setVisible(bool(notes))
        self._show_rows(reading.dataset)

    def _show_rows(self, dataset: "Dataset") -> None:
        columns, numbers = dataset.columns[:_SHOWN_COLUMNS], dataset.row_numbers[:_SHOWN_ROWS]
        self.table.setColumnCount(len(columns))
        self.table.setRowCount(len(numbers))
        self.table.setHorizontalHeaderLabels([f"{each.name}\n({each.kind})" for each in columns])
        self.table.setVerticalHeaderLabels([str(number) for number in numbers])
        for position, each in enumerate(columns):
            for index in range(len(numbers)):
                self.table.setItem(index, position, _item(each, index))
        self.table.resizeColumnsToContents()

    def _show_crash(self, error: Exception) -> None:
        self.banner.say(f"Countwise met a fault of its own while reading the file: {error!r}")

    def _show_error(self, error: InputError) -> None:
        if isinstance(error, Ambiguous):
            answers = {answer.label: partial(self._choose, answer.change) for answer in error.answers}
            self.banner.say(error.text, "warning", answers)
        else:
            self.banner.say(str(error))
        self.summary.setText("The first rows will show here once the file can be read.")
        self.notes.hide()
        self.table.setRowCount(0)
        self.table.setColumnCount(0)
        if not self._sheets:
            self._jobs.start("sheets", partial(_list_sheets, self._path), self._show_sheets)


def _item(shown: "Column", index: int) -> QTableWidgetItem:
    item = QTableWidgetItem(shown.text(index))
    if shown.is_numeric:
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    if index in shown.bad_cells:
        item.setForeground(QColor(colours().error))
        item.setToolTip(tip("This does not fit its column. After opening, correct it or mark it missing."))
    return item


# The readers import NumPy, which is left to the worker so that the dialog opens at once.
def _preview(path: Path, options: ReadOptions, progress: Progress) -> "Reading":
    from engine.data.reading.load import preview

    return preview(path, options, progress)


def _list_sheets(path: Path, progress: Progress) -> tuple[str, ...]:
    from engine.data.reading.load import list_sheets

    return list_sheets(path, progress)
