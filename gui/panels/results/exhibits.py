"""Tables and figures, with their captions and the ways to take them elsewhere."""

import re
from functools import partial
from pathlib import Path
from typing import get_args

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QAction, QImage, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from engine.atomic import replacing
from engine.plots.draw import ImageFormat, chart_bytes
from engine.report.render.tables import table_as_html, table_as_latex, table_as_tsv
from gui.jobs import Task
from gui.panels.results.canvas import ZOOM_STEP, Canvas
from gui.panels.results.content import SizedFigure
from gui.panels.results.table_layout import TableText
from gui.panels.results.table_view import TableView
from gui.panels.results.text_blocks import BlockView, markup, prose
from gui.widgets import prompts
from gui.widgets.basics import add_item, column, label, row, styled, tool_button

LONG_CAPTION = 80
IMAGE_KINDS = {"png": "PNG picture", "svg": "SVG drawing", "pdf": "PDF drawing"}


class _Exhibit(BlockView):
    def arrange(self, body: QWidget, copy: QAction, menu: QMenu, *extras: QWidget) -> None:
        self.caption = prose()
        self.note = label(look="note", wrap=True, selectable=True)
        self._body = body
        copy.setShortcut(QKeySequence.StandardKey.Copy)
        copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        body.addActions(menu.actions())
        body.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        tools = (*extras, tool_button("copy", copy.text(), copy.trigger), tool_button("more", "More", menu))
        heading = row(self.caption, *tools, spacing=0)
        self.setLayout(column(heading, body, self.note, spacing=5, margins=(0, 4, 0, 4)))

    def title(self, caption: str, note: str) -> None:
        # A long caption goes on to explain, and only its first phrase is a title.
        title, *rest = (
            re.split(r"(?<=[.:]) ", caption, maxsplit=1) if len(caption) > LONG_CAPTION else [caption]
        )
        self.caption.setText(markup("".join(rest), title))
        self._body.setAccessibleName(caption)
        self._body.setAccessibleDescription(note)
        self.note.setText(note)
        self.note.setVisible(bool(note))


class TableBlock(_Exhibit):
    def build(self) -> None:
        self.view = TableView()
        self.view.offered.connect(self.offered)
        menu = QMenu(self)
        copy = add_item(menu, "Copy for Word or Excel", self.copy)
        add_item(menu, "Copy as LaTeX", self.copy_latex)
        self.arrange(self.view, copy, menu)

    def fill(self, content: TableText, width: int) -> None:
        self.title(content.table.caption, content.table.note)
        self.view.show_table(content, width)

    def copy(self) -> None:
        data = QMimeData()
        data.setText(table_as_tsv(self.view.text.table))
        data.setHtml(table_as_html(self.view.text.table))
        QApplication.clipboard().setMimeData(data)
        self.workspace.told.emit("Copied the table")

    def copy_latex(self) -> None:
        QApplication.clipboard().setText(table_as_latex(self.view.text.table))
        self.workspace.told.emit("Copied the table as LaTeX")


class FigureBlock(_Exhibit):
    def build(self) -> None:
        canvas = self.canvas = Canvas(self.workspace.jobs)
        canvas.row_picked.connect(self._point_at)
        canvas.drawn.connect(self._offer_reset)
        self._reset = tool_button(
            "undo", "Show the whole plot (0, or double-click)", canvas.reset_zoom, "Reset"
        )
        menu = QMenu(self)
        copy = add_item(menu, "Copy the plot", self.copy)
        for kind in get_args(ImageFormat):
            add_item(menu, f"Save as {kind.upper()}…", partial(self.save, kind))
        menu.addSeparator()
        add_item(menu, "Zoom in\t+, or drag a box", lambda: canvas.zoom_by(ZOOM_STEP))
        add_item(menu, "Show the whole plot\t0", canvas.reset_zoom)
        self.arrange(canvas, copy, menu, self._reset)
        styled(self.note, "muted")

    def fill(self, content: SizedFigure, width: int) -> None:
        self.title(content.figure.caption, content.figure.reading)
        self.canvas.show_chart(content.figure.chart, content.height)
        self._offer_reset()

    def stop(self) -> None:
        self.canvas.stop()

    def copy(self) -> None:
        chart, zoomed, told = self.canvas.chart, self.canvas.zoomed, self.workspace.told

        def finish(image: QImage) -> None:
            QApplication.clipboard().setImage(image)
            told.emit("Copied the plot")

        self.workspace.jobs.start(
            "copy plot",
            lambda task: QImage.fromData(chart_bytes(chart, "png", zoomed)),
            finish,
            label="Copying",
        )

    def save(self, kind: ImageFormat) -> None:
        # A refit may remove this widget while the dialog is open.
        chart, zoomed, workspace = self.canvas.chart, self.canvas.zoomed, self.workspace
        name = " ".join(re.findall(r"\w+", self.canvas.accessibleName())[:6]) or "Plot"
        path = prompts.file_to_save(self.window(), "Save the plot", name, {f".{kind}": IMAGE_KINDS[kind]})

        def write(path: Path, task: Task) -> None:
            with replacing(path) as draft:
                draft.write_bytes(chart_bytes(chart, kind, zoomed))
                task.check()

        if path:
            workspace.files.write(path, write)

    def _offer_reset(self) -> None:
        self._reset.setVisible(bool(self.canvas.zoom))

    def _point_at(self, position: int) -> None:
        self.workspace.cells_pointed.emit("", [position])
