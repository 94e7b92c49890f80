"""A tab for each section of the results. They stay in one row, each in a place of its own."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy, QWidget

from engine.analyses.distributions.sections.contents import DISTRIBUTION
from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.sections.contents import REGRESSION
from engine.analyses.validation.sections.contents import VALIDATION
from engine.analyses.validation.spec import ValidationSpec
from engine.options import Spec
from engine.report.outline import Report, always
from gui.panels.results.glossary import SECTIONS
from gui.widgets.basics import add_item, described, fill_on_opening, literal, styled, tool_button

_COMMONEST = "groups"
_GAP, _LEAST_GAP = 16, 8
_TYPE_SCALES = (1, 0.95, 0.9, 0.85, 0.8)
_REPORTS: dict[type, Report[Any]] = {ValidationSpec: VALIDATION, DistributionSpec: DISTRIBUTION}
_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}


def places_for(spec: Spec) -> list[tuple[str, str]]:
    """Every tab that such an analysis can have. Those that come and go are last, so they move no other."""
    topics = sorted(
        _REPORTS.get(type(spec), REGRESSION).topics,
        key=lambda topic: 0 if topic.applies is always else 1 if topic.key == _COMMONEST else 2,
    )
    return [(topic.key, topic.title) for topic in topics]


class _Tab(QPushButton):
    stepped = Signal(int)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _STEPS:
            self.stepped.emit(_STEPS[event.key()])
        else:
            super().keyPressEvent(event)


class SectionTabs(QWidget):
    chosen = Signal()
    """The user picked a tab."""

    def __init__(self) -> None:
        super().__init__()
        self.key = ""
        self.titles: dict[str, str] = {}
        self.buttons: dict[str, _Tab] = {}
        self._places: dict[str, str] = {}
        self._hidden: list[str] = []
        self.more = tool_button("more", "More tabs", fill_on_opening(QMenu(self), self._fill_menu))
        self.more.setParent(self)
        self.more.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The arrow keys reach every tab.
        self.setAccessibleName("Sections of the results")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_outline(
        self, outline: Sequence[tuple[str, str]], key: str, places: Sequence[tuple[str, str]] = ()
    ) -> None:
        """Pairs of a section's key and title, the key of the one on show, and the places to keep."""
        present, kept = dict(outline), dict([*places, *outline])
        titles = {own: title for own, title in kept.items() if own in present}
        if (list(titles.items()), list(kept)) != (list(self.titles.items()), list(self._places)):
            self.titles, self._places = titles, kept
            for own, title in titles.items():
                tab = self.buttons.get(own) or self._add(own)
                described(tab, title, SECTIONS.get(own, "")).setText(literal(title))
        elif key == self.key:
            return
        self._mark(key)

    def choose(self, key: str) -> None:
        self._mark(key)
        self.chosen.emit()

    def step(self, by: int) -> None:
        keys = list(self.titles)
        self.choose(keys[(keys.index(self.key) + by) % len(keys)])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _add(self, key: str) -> _Tab:
        tab = self.buttons[key] = styled(_Tab(self, autoDefault=False), "tab")
        tab.setCheckable(True)
        tab.clicked.connect(partial(self.choose, key))
        tab.stepped.connect(self.step)
        return tab

    def _mark(self, key: str) -> None:
        """As in any tab bar, the keyboard stops only at the tab on show."""
        self.key = key
        if key in self.buttons:
            self.buttons[key].show()
            if any(tab.hasFocus() for tab in self.buttons.values()):
                self.buttons[key].setFocus()
            self.setFocusProxy(self.buttons[key])
        for own, tab in self.buttons.items():
            tab.setChecked(own == key)
            tab.setFocusPolicy(Qt.FocusPolicy.TabFocus if own == key else Qt.FocusPolicy.NoFocus)
        self._arrange()

    def _arrange(self) -> None:
        font, widths = self._fitted()
        height = self.fontMetrics().height() + 16
        lefts = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False))
        shown, button = list(self.titles), self.more.sizeHint()
        if any(lefts[key] + widths[key] > self.width() for key in shown):
            # In a narrow window the last tabs go into a menu. The one on show then ends the row.
            room = self.width() - button.width()
            shown = [key for key in shown if lefts[key] + widths[key] <= room]
            if self.key in self.titles and self.key not in shown:
                lefts[self.key] = room - widths[self.key]
                shown = [*(key for key in shown if lefts[key] + widths[key] <= lefts[self.key]), self.key]
        self._hidden = [key for key in self.titles if key not in shown]
        for key in self.titles:
            self.buttons[key].setFont(font)
            self.buttons[key].setGeometry(lefts[key], 0, widths[key], height)
        for key, tab in self.buttons.items():
            tab.setVisible(key in shown)
        self.more.setGeometry(self.width() - button.width(), 2, button.width(), height - 4)
        self.more.setVisible(bool(self._hidden))
        self.setFixedHeight(height)

    def _fill_menu(self, menu: QMenu) -> None:
        for key in self._hidden:
            add_item(menu, self.titles[key], partial(self.choose, key))

    def _fitted(self) -> tuple[QFont, dict[str, int]]:
        """The type and the widths at which every place fits, taken or not. The gaps give way first."""
        font = QFont(self.font())
        for scale in _TYPE_SCALES:
            font.setPointSizeF(self.font().pointSizeF() * scale)
            texts = {key: QFontMetrics(font).horizontalAdvance(title) for key, title in self._places.items()}
            gap = (self.width() - sum(texts.values())) // max(len(texts), 1)
            if gap >= _LEAST_GAP:
                break
        return font, {key: text + min(max(gap, _LEAST_GAP), _GAP) for key, text in texts.items()}
