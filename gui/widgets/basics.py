"""Makers of ordinary widgets. Whatever text they are given is shown as it is, never as markup."""

import html
from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QFont, QFontDatabase, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gui.theme import icon

W = TypeVar("W", bound=QWidget)
L = TypeVar("L", bound=QBoxLayout)
Item = QWidget | QLayout | None
"""In a row or column, None is a space that stretches."""
Margins = tuple[int, int, int, int]
_FLUSH = (0, 0, 0, 0)


def tip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so give it HTML that shows the text. It then wraps, too."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def literal(text: str) -> str:
    """For buttons, tabs and menus, where & marks a shortcut."""
    return text.replace("&", "&&")


def key_names(keys: str) -> str:
    """As this system writes them: "Ctrl+F" is "⌘F" on a Mac."""
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def elided(widget: QWidget, text: str, width: int, *, middle: bool = False) -> str:
    mode = Qt.TextElideMode.ElideMiddle if middle else Qt.TextElideMode.ElideRight
    return widget.fontMetrics().elidedText(text, mode, width)


def styled(widget: W, look: str) -> W:
    widget.setProperty("look", look)
    return widget


def restyle(widget: QWidget, **properties: str) -> None:
    """Change what the style sheet sees of a widget that may already be on show."""
    for name, value in properties.items():
        if widget.property(name) != value:
            widget.setProperty(name, value)
            widget.style().unpolish(widget)
            widget.style().polish(widget)
            widget.update()


def described(widget: W, name: str, help: str = "") -> W:
    widget.setAccessibleName(name)
    widget.setAccessibleDescription(help)
    widget.setToolTip(tip(help))
    return widget


def label(
    text: str = "", look: str = "", *, wrap: bool = False, selectable: bool = False, help: str = ""
) -> QLabel:
    made = styled(QLabel(), look)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setToolTip(tip(help))
    if wrap:
        made.setWordWrap(True)
        made.setMinimumWidth(1)  # One long word must not widen the whole page.
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def button(text: str, act: Callable[[], object], look: str = "", help: str = "") -> QPushButton:
    made = described(styled(QPushButton(literal(text)), look), text, help)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: act())
    return made


def tool_button(picture: str, name: str, act: Callable[[], object] | QMenu, text: str = "") -> QToolButton:
    made = described(styled(QToolButton(), "quiet"), name, name)
    made.setIcon(icon(picture))
    if text:
        made.setText(literal(text))
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    if isinstance(act, QMenu):
        made.setMenu(act)
        made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    else:
        made.clicked.connect(lambda: act())
    return made


def add_item(menu: QMenu, text: str, act: Callable[[], object]) -> QAction:
    action = menu.addAction(literal(text))
    action.triggered.connect(lambda: act())
    return action


def fill_on_opening(menu: QMenu, fill: Callable[[QMenu], object]) -> QMenu:
    def refill() -> None:
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        fill(menu)

    menu.aboutToShow.connect(refill)
    return menu


def passing_menu(parent: QWidget) -> QMenu:
    """A context menu that is deleted once it has been used."""
    menu = QMenu(parent)
    menu.aboutToHide.connect(menu.deleteLater)
    return menu


def row(*items: Item, spacing: int = 6, margins: Margins = _FLUSH, grow: Sequence[int] = ()) -> QHBoxLayout:
    """The items at the positions in `grow` share any spare room."""
    return _filled(QHBoxLayout(), items, spacing, margins, grow)


def column(
    *items: Item, spacing: int = 6, margins: Margins = _FLUSH, grow: Sequence[int] = ()
) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins, grow)


def frame(layout: QLayout, look: str = "") -> QFrame:
    made = styled(QFrame(), look)
    made.setLayout(layout)
    return made


def size_within_screen(dialog: QWidget, width: int, height: int) -> None:
    dialog.resize(QSize(width, height).boundedTo(dialog.screen().availableSize() * 0.92))


def bold(font: QFont) -> QFont:
    heavier = QFont(font)
    heavier.setWeight(QFont.Weight.DemiBold)
    return heavier


def code_box(text: str = "") -> QPlainTextEdit:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF())
    made = styled(QPlainTextEdit(text, readOnly=True, tabChangesFocus=True), "code")
    made.setFont(font)
    return made


def _filled(layout: L, items: tuple[Item, ...], spacing: int, margins: Margins, grow: Sequence[int]) -> L:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    for position in grow:
        layout.setStretch(position, 1)
    return layout


def logo(size: int) -> QLabel:
    picture = QLabel()
    picture.setPixmap(QApplication.windowIcon().pixmap(size))
    picture.setFixedSize(size, size)
    return picture
