"""How a data file is read, and its questions, with a preview that follows each change."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QTableWidget, QTableWidgetItem, QWidget

from engine.data.dataset import Column, Dataset
from engine.data.reading.load import Reading, list_sheets, preview
from engine.data.reading.options import DECIMAL_NAMES, NO_HEADER, SEPARATOR_NAMES, Doubt, ReadOptions
from engine.errors import InputError
from engine.report.wording import capitalised
from gui.dialogs.import_questions import Questions
from gui.jobs import Jobs
from gui.theme import colours
from gui.widgets.banner import Banner
from gui.widgets.basics import column, described, label, row, shortened, size_within_screen, styled, tip
from gui.widgets.inputs import ComboBox, SpinBox, button_box

_SHOWN_ROWS = 50
_SHOWN_COLUMNS = 40
_SHOWN_IN_DOUBT = 10
_SHOWN_NOTES = 4
_NARROWEST_COLUMN, _WIDEST_COLUMN = 104, 220
_IF_MISSPELT = "If these words are misspelt, choose another encoding."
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
    "encoding": ("&Encoding", _ENCODINGS),
}
# These overrule what the reader took as certain, in every column.
_ANSWER_LISTS: dict[str, tuple[str, dict[Any, str]]] = {
    "date-order": ("D&ates", {"dmy": "day first", "mdy": "month first", "ymd": "year first"}),
    "totals": ("&Totals rows", {"drop": "leave out", "keep": "keep"}),
    "na": ("&NA in categories", {"missing": "missing", "level": "a level"}),
    "dash": ("Dash in n&umbers", {"missing": "missing", "zero": "zero"}),
}
_LISTS |= _ANSWER_LISTS


class ImportOptionsDialog(QDialog):
    def __init__(self, path: Path, options: ReadOptions, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import options")
        size_within_screen(self, 1020, 660)
        self.options = options
        self._path = path
        self._sheets: tuple[str, ...] = ()
        self._jobs = Jobs(self)
        self._jobs.crashed.connect(self._show_crash)

        self.lists = {name: ComboBox(16) for name in _LISTS}
        self.header_row = SpinBox()
        self.has_header = QCheckBox("The table has column na&mes")
        self.accented = described(label(selectable=True), "Accented words as read", _IF_MISSPELT)
        self.questions = Questions()
        self.questions.answered.connect(lambda doubt, word: self._choose(self.options.answering(doubt, word)))
        self.questions.pointed.connect(self._point_at)
        self.waiting = label(look="muted", wrap=True)
        self._rows: list[int] = []
        self._names: list[str] = []
        self._form = self._build_form()
        self.banner = Banner()
        self.summary = label(look="muted", wrap=True)
        self.notes = label(look="muted", wrap=True, selectable=True)
        self.table = described(QTableWidget(), "Preview of the first rows, and of those in question")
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
        foot = row(self.waiting, buttons, grow=[0])
        title = label(path.name, "heading", wrap=True)
        self.setLayout(
            column(
                title, self.banner, self.questions, body, foot, spacing=12, margins=(16, 14, 16, 14), grow=[3]
            )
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
        form.insertRow(1, "&Header row", self.header_row)
        form.insertRow(2, self.has_header)
        form.insertRow(form.rowCount() - len(_ANSWER_LISTS), "Read as", self.accented)
        form.setRowVisible(self.accented, False)
        form.setRowVisible(self.lists["sheet"], False)
        return form

    def _take_choice(self, name: str, _index: int) -> None:
        change: dict[str, Any] = {name: self.lists[name].value}
        if name in _ANSWER_LISTS:
            others = tuple(given for given in self.options.answers if given[0] != name)
            change = {"answers": (*others, (name, "", change[name])) if change[name] else others}
        elif name == "sheet":
            change |= {"header_row": None, "answers": ()}  # they applied to the previous sheet
        self._choose(replace(self.options, **change))

    def _take_header(self) -> None:
        number = (self.header_row.value() or None) if self.has_header.isChecked() else NO_HEADER
        self._choose(replace(self.options, header_row=number))

    def _choose(self, options: ReadOptions) -> None:
        self.options = options
        self._show_options()
        self.open_button.setEnabled(False)
        self.summary.setText("Reading the file…")
        work = partial(preview, self._path, options)
        self._jobs.start("preview", work, self._show_reading, on_error=self._show_error)

    def _show_options(self) -> None:
        for name, box in self.lists.items():
            named = [(capitalised(text), value) for value, text in _LISTS[name][1].items()]
            choices = [(sheet, sheet) for sheet in self._sheets] if name == "sheet" else named
            chosen = self.options.answer(name) if name in _ANSWER_LISTS else getattr(self.options, name)
            box.offer([(_AUTOMATIC, None), *choices], chosen)
        self.has_header.setChecked(self.options.header_row != NO_HEADER)
        self.header_row.setEnabled(self.has_header.isChecked())
        self.header_row.show_value(self.options.header_row or 0)

    def _show_sheets(self, sheets: tuple[str, ...]) -> None:
        self._sheets = sheets
        self._show_options()
        self._form.setRowVisible(self.lists["sheet"], bool(sheets))
        for name in ("separator", "encoding"):
            self._form.setRowVisible(self.lists[name], not sheets)

    def _show_reading(self, reading: Reading) -> None:
        self._show_sheets(reading.sheets)
        self._form.setRowVisible(self.lists["separator"], reading.options.separator is not None)
        for field in (self.header_row, self.has_header):
            self._form.setRowVisible(field, reading.options.header_row is not None)
        self.banner.hide()
        self.accented.setText("\n".join(shortened(word, 24) for word in reading.accented))
        self._form.setRowVisible(self.accented, bool(reading.accented))
        self.questions.put(reading.doubts, self.options)
        for topic in _ANSWER_LISTS:  # a topic that has its own questions needs no list beside them
            is_asked = not self.options.answer(topic) or topic == "totals"
            is_asked &= any(doubt.topic == topic for doubt in reading.doubts)
            self._form.setRowVisible(self.lists[topic], not is_asked)
        urgent = [doubt for doubt in reading.open_doubts if not doubt.can_wait]
        self.open_button.setEnabled(not urgent)
        later = "A question that you leave is asked when its column is used." if reading.open_doubts else ""
        self.waiting.setText("Say which rows are data before you open the file." if urgent else later)
        self.summary.setText(reading.summary)
        notes = reading.dataset.notes
        more = [f"And {len(notes) - _SHOWN_NOTES} more notes."] if len(notes) > _SHOWN_NOTES + 1 else []
        self.notes.setText("\n".join([*notes[:_SHOWN_NOTES], *more] if more else notes))
        self.notes.setVisible(bool(notes))
        self._show_rows(reading.dataset, reading.open_doubts)
        if reading.open_doubts:
            # Later, once the table has its size.
            QTimer.singleShot(0, self, partial(self._point_at, reading.open_doubts[0]))

    def _show_rows(self, dataset: Dataset, doubts: list[Doubt]) -> None:
        named = {doubt.column for doubt in doubts}
        columns = [one for at, one in enumerate(dataset.columns) if at < _SHOWN_COLUMNS or one.name in named]
        in_doubt = [number for doubt in doubts for number in doubt.rows[:_SHOWN_IN_DOUBT]]
        found = dataset.row_numbers.searchsorted(in_doubt).tolist()
        wanted = {*range(_SHOWN_ROWS), *(at + step for at in found for step in (-2, -1, 0, 1, 2))}
        positions = sorted(at for at in wanted if 0 <= at < dataset.n_rows)
        self._rows, self._names = dataset.row_numbers[positions].tolist(), [each.name for each in columns]
        self.table.setColumnCount(len(columns))
        self.table.setRowCount(len(positions))
        self.table.setHorizontalHeaderLabels([f"{each.name}\n({each.kind})" for each in columns])
        self.table.setVerticalHeaderLabels(list(map(str, self._rows)))
        for place, each in enumerate(columns):
            about = [doubt for doubt in doubts if doubt.column == each.name or not doubt.can_wait]
            marked = {number for doubt in about for number in doubt.rows}
            for line, (position, number) in enumerate(zip(positions, self._rows, strict=True)):
                self.table.setItem(line, place, _item(each, position, number in marked))
        self.table.resizeColumnsToContents()

    def _point_at(self, doubt: Doubt) -> None:
        line = next((self._rows.index(number) for number in doubt.rows if number in self._rows), 0)
        place = self._names.index(doubt.column) if doubt.column in self._names else 0
        if (item := self.table.item(line, place)) is not None:
            self.table.scrollToItem(item, QTableWidget.ScrollHint.PositionAtCenter)

    def _show_crash(self, error: Exception) -> None:
        self.banner.say(f"Countwise met a fault of its own while reading the file: {error!r}")

    def _show_error(self, error: InputError) -> None:
        self.banner.say(str(error))
        self.questions.hide()
        self.waiting.clear()
        self.summary.setText("The first rows will show here once the file can be read.")
        self.notes.hide()
        self.table.setRowCount(0)
        self.table.setColumnCount(0)
        if not self._sheets:
            self._jobs.start("sheets", partial(list_sheets, self._path), self._show_sheets)


def _item(shown: Column, index: int, in_doubt: bool) -> QTableWidgetItem:
    item = QTableWidgetItem(shown.text(index))
    if shown.is_numeric:
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    if in_doubt:
        item.setBackground(QColor(colours().warning_wash))
    elif index in shown.bad_cells:
        item.setForeground(QColor(colours().error))
        item.setToolTip(tip("This does not fit its column. After opening, correct it or mark it missing."))
    return item
