"""Inputs for scrolling pages: the wheel moves the page and never changes a value by accident."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QLayout,
    QLineEdit,
    QScrollArea,
    QSpinBox,
    QTabBar,
    QWidget,
)

from gui.widgets.basics import frame

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
Button = QDialogButtonBox.StandardButton


def button_box(dialog: QDialog, buttons: Button = Button.NoButton) -> QDialogButtonBox:
    box = QDialogButtonBox(buttons)
    box.accepted.connect(dialog.accept)
    box.rejected.connect(dialog.reject)
    return box


def scroll_bar(shown: bool) -> Qt.ScrollBarPolicy:
    return Qt.ScrollBarPolicy.ScrollBarAlwaysOn if shown else Qt.ScrollBarPolicy.ScrollBarAlwaysOff


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setWidget(frame(layout))
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


def set_tabs(bar: QTabBar, titles: list[str], chosen: int) -> None:
    with QSignalBlocker(bar):
        if titles != [bar.tabText(position) for position in range(bar.count())]:
            while bar.count():
                bar.removeTab(0)
            for title in titles:
                bar.addTab(title)
        bar.setCurrentIndex(chosen)


class UndoPasser(QObject):
    """Lets Undo and Redo pass a text box and reach the window, unless there is typing to undo."""

    def __init__(self, box: QWidget, is_typing: Callable[[], bool]) -> None:
        super().__init__(box)
        self._is_typing = is_typing
        box.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        keys = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
        return any(map(event.matches, keys)) and not self._is_typing()


class ComboBox(QComboBox):
    def __init__(self, letters: int = 8) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(letters)
        self.setMaxVisibleItems(20)
        self._choices: list[tuple[str, object]] = []

    @property
    def value(self) -> object:
        return self._choices[self.currentIndex()][1]

    def offer(self, choices: Iterable[tuple[str, object]], chosen: object) -> None:
        """Show pairs of a text and its value. A `chosen` value that is not among them is added."""
        choices = list(choices)
        if chosen not in [value for _, value in choices]:
            choices.append((str(chosen), chosen))
        if choices != self._choices:
            self._choices = choices
            self.clear()
            self.addItems([text for text, _ in choices])
        self.setCurrentIndex([value for _, value in choices].index(chosen))

    def offer_names(self, none: str, names: Iterable[str], chosen: object) -> None:
        """`none` is the text for choosing none of them."""
        self.offer([(none, None), *((name, name) for name in names)], chosen)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TypedBox(QLineEdit):
    """A value that is applied on Enter, on leaving the box, or by `finish`."""

    def __init__(self, placeholder: str, apply: Callable[[str], None]) -> None:
        super().__init__(placeholderText=placeholder)
        self._apply = apply
        UndoPasser(self, self.isModified)
        self.editingFinished.connect(self.finish)

    def finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self._apply(self.text().strip())

    def show_value(self, text: str) -> None:
        if not self.isModified():
            self.setText(text)


class SpinBox(QSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setKeyboardTracking(False)
        UndoPasser(self, lambda: False)

    def show_value(self, value: int) -> None:
        with QSignalBlocker(self):
            self.setValue(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
