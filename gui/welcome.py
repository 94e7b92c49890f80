"""The first screen: every way to bring data in."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea

from engine.analyses.examples import EXAMPLES
from gui.commands import Commands
from gui.session.files import recent_files
from gui.widgets.basics import button, column, described, elided, frame, label, logo, restyle, row, styled

WIDTH = 780
RECENT_SHOWN = 5


class Card(QPushButton):
    """A button with a title and a line under it."""

    def __init__(self, title: str, detail: str, act: Callable[[], object]) -> None:
        super().__init__()
        described(styled(self, "card"), title, detail)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._lines = column(
            label(title, "strong"), label(detail, "note", wrap=True), spacing=1, margins=(12, 7, 12, 7)
        )
        self.setLayout(self._lines)
        self.setFixedHeight(self._lines.heightForWidth(WIDTH // 2 - 14))
        self.clicked.connect(lambda: act())


class Welcome(QScrollArea):
    def __init__(self, commands: Commands) -> None:
        super().__init__(widgetResizable=True)
        self._commands = commands
        self.open = button("Open a file…", commands.open, "primary", "Open data or a saved project.")
        paste = button(
            "Paste from a spreadsheet", commands.paste, help="Copy the cells, with their headings, first."
        )
        invitation = label("Drop a spreadsheet here", "heading")
        kinds = label("Excel, CSV, OpenDocument, Stata, SPSS, SAS, or a Countwise project", "muted")
        for line in (invitation, kinds):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        ways = row(None, self.open, paste, None, spacing=8, margins=(0, 12, 0, 0))
        self._target = frame(column(invitation, kinds, ways, margins=(24, 34, 24, 34)), "drop")
        self.examples = [
            Card(one.title, one.description, partial(commands.open_example, one)) for one in EXAMPLES
        ]
        self._recent = column()
        examples = column(label("TRY AN EXAMPLE", "eyebrow"), *self.examples, None)
        lists = row(examples, column(label("RECENT", "eyebrow"), self._recent, None), spacing=20, grow=[0, 1])
        promise = label(
            "The right model for your counts, the tests that justify it, and a report to publish.", "muted"
        )
        heading = row(logo(64), column(label("Countwise", "title"), promise, spacing=0), None, spacing=14)
        sheet = frame(column(heading, self._target, lists, spacing=22))
        sheet.setFixedWidth(WIDTH)
        self.setWidget(frame(column(None, row(None, sheet, None), None, margins=(16, 16, 16, 40))))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusProxy(self.open)
        commands.workspace.files.changed.connect(self._list_recent)
        self._list_recent()

    def show_target(self, active: bool) -> None:
        restyle(self._target, state="target" if active else "")

    def _list_recent(self) -> None:
        while (item := self._recent.takeAt(0)) and (widget := item.widget()):
            widget.hide()
            widget.deleteLater()
        for path in recent_files()[:RECENT_SHOWN]:
            name, folder = (
                elided(self, text, WIDTH // 2 - 80, middle=True) for text in (path.name, _folder(path))
            )
            self._recent.addWidget(Card(name, folder, partial(self._commands.open, path)))
        if not self._recent.count():
            self._recent.addWidget(label("Files that you open will be listed here.", "muted"))


def _folder(path: Path) -> str:
    inside_home = path.is_relative_to(Path.home())
    return str("~" / path.parent.relative_to(Path.home()) if inside_home else path.parent)
