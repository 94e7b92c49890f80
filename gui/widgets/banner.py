"""A message in place, with the buttons that answer it."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton

from gui.widgets.basics import button, label, restyle, row, tool_button


class Banner(QFrame):
    def __init__(self, *, closable: bool = False) -> None:
        super().__init__()
        self._label = label(wrap=True, selectable=True)
        self._answers = row()
        self.buttons: dict[str, QPushButton] = {}
        layout = row(self._label, self._answers, margins=(12, 7, 8, 7), spacing=10, grow=[0])
        if closable:
            layout.addWidget(tool_button("close", "Dismiss this message", self.hide))
        self.setLayout(layout)
        self.hide()

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self._label.text()

    def say(
        self, text: str, look: str = "error", answers: Mapping[str, Callable[[], object]] | None = None
    ) -> None:
        """`look` is hint, warning or error."""
        for old in self.buttons.values():
            old.hide()
            old.deleteLater()
        self.buttons = {title: button(title, act) for title, act in (answers or {}).items()}
        for new in self.buttons.values():
            new.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # It is about to go, so a click must not focus it.
            self._answers.addWidget(new)
        self._label.setText(text)
        self.setAccessibleName(text)
        restyle(self, look=look)
        self.show()
