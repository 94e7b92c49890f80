"""The manual, from the Markdown pages that ship with the app."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QImageReader,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QWidget

from gui.theme import colours
from gui.widgets.basics import column, described, row, size_within_screen, styled
from resources import RESOURCES

FIRST_PAGES = (
    *("tutorial", "window", "data-files", "data-panel", "models", "choosing-a-model", "effects"),
    *("standard-errors", "reports", "grouped-data", "curves-and-limits", "time-series"),
    *("prediction", "distributions"),
    *("methods", "accuracy", "other-software", "command-line", "project-format"),
)
"""The manual and then the reference pages, in this order; those for developers follow."""
OBJECT = "\N{OBJECT REPLACEMENT CHARACTER}"


def manual_folder() -> Path:
    built = RESOURCES / "help"
    return built if built.is_dir() else RESOURCES.parent / "docs"


def _place(page: Path) -> tuple[int, str]:
    place = FIRST_PAGES.index(page.stem) if page.stem in FIRST_PAGES else len(FIRST_PAGES)
    return place, page.name


class _Reader(QTextBrowser):
    def show_page(self, page: Path, text: str) -> None:
        self.setSearchPaths([str(page.parent)])
        self.setMarkdown(text)
        document = self.document()
        document.setDocumentMargin(24)
        cursor = QTextCursor(document)
        cursor.beginEditBlock()
        self._space_blocks(document)
        self._rule_tables(document)
        cursor.endEditBlock()

    def show_heading(self, fragment: str) -> None:
        """A link names a heading as GitHub does: in lower case, with hyphens and no punctuation."""
        block = self.document().begin()
        while block.isValid():
            name = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and name == fragment:
                top = self.document().documentLayout().blockBoundingRect(block).top()
                self.verticalScrollBar().setValue(round(top))
                return
            block = block.next()

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Pictures come from the manual's own folder, made to fit the page."""
        path = Path(self.searchPaths()[0], QUrl(name).path())
        image = QImageReader(str(path)).read()
        ratio = self.devicePixelRatioF()
        room = round((self.width() - 72) * ratio)
        if image.width() > room:
            image = image.scaledToWidth(room, Qt.TransformationMode.SmoothTransformation)
            image.setDevicePixelRatio(ratio)
        return image

    @staticmethod
    def _space_blocks(document: QTextDocument) -> None:
        block = document.begin()
        while block.isValid():
            cursor, spacing = QTextCursor(block), block.blockFormat()
            if spacing.headingLevel():
                spacing.setTopMargin(18 if block.position() else 0)
                spacing.setBottomMargin(6)
            elif spacing.nonBreakableLines():
                spacing.setBackground(QColor(colours().stripe))
            elif OBJECT not in block.text():  # Line spacing would also scale with a picture's height.
                spacing.setLineHeight(115, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
            cursor.setBlockFormat(spacing)
            block = block.next()

    @staticmethod
    def _rule_tables(document: QTextDocument) -> None:
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                look = table.format()
                look.setBorderCollapse(True)
                look.setBorder(1)
                look.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                look.setBorderBrush(QColor(colours().line))
                look.setCellPadding(5)
                look.setTopMargin(6)
                table.setFormat(look)


class ManualDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Countwise manual")
        self._pages = {
            page: page.read_text("utf-8") for page in sorted(manual_folder().glob("*.md"), key=_place)
        }
        self.search = described(QLineEdit(placeholderText="Search the manual"), "Search the manual")
        self.contents = described(styled(QListWidget(), "field"), "Pages")
        self.contents.addItems([text.partition("\n")[0].lstrip("# ") for text in self._pages.values()])
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.setSpacing(2)
        self.reader = described(_Reader(openLinks=False), "Page")
        for widget in (self.search, self.contents):
            widget.setFixedWidth(230)
        self.setLayout(row(column(self.search, self.contents, margins=(10, 10, 4, 10)), self.reader))
        size_within_screen(self, 1100, 760)
        self.contents.currentRowChanged.connect(self._show)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find_next)
        self.reader.anchorClicked.connect(self._follow)
        self.show()
        self.contents.setCurrentRow(0)

    def _show(self, position: int) -> None:
        if position >= 0:
            self.reader.show_page(*list(self._pages.items())[position])
            self.reader.moveCursor(QTextCursor.MoveOperation.Start)
            self._find_next()

    def _filter(self, wanted: str) -> None:
        found = [wanted.casefold() in text.casefold() for text in self._pages.values()]
        for position, match in enumerate(found):
            self.contents.setRowHidden(position, not match)
        if any(found) and not found[self.contents.currentRow()]:
            self.contents.setCurrentRow(found.index(True))
        else:
            self.reader.moveCursor(QTextCursor.MoveOperation.Start)
            self._find_next()

    def _find_next(self) -> None:
        if (wanted := self.search.text()) and not self.reader.find(wanted):
            self.reader.moveCursor(QTextCursor.MoveOperation.Start)
            self.reader.find(wanted)

    def _follow(self, link: QUrl) -> None:
        names = [page.name for page in self._pages]
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        elif link.fileName() in names:
            self.search.clear()
            self.contents.setCurrentRow(names.index(link.fileName()))
        self.reader.show_heading(link.fragment())
