"""A widget for each kind of block. `fill` shows a block, and may be called again after a refit."""

import html
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, get_args

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QAction, QImage, QKeySequence
from PySide6.QtWidgets import QApplication, QFrame, QLabel, QMenu, QPlainTextEdit, QSizePolicy, QWidget

from engine.atomic import replacing
from engine.plots.draw import ImageFormat, chart_bytes
from engine.plots.restyle import restyled
from engine.plots.style import FigureStyle
from engine.report.document import Bullets, Code, Figure, Notice, Offer, Paragraph, Subheading
from engine.report.render.tables import table_as_html, table_as_latex, table_as_tsv
from gui.jobs import Task
from gui.panels.results.canvas import ZOOM_STEP, Canvas
from gui.panels.results.figure_dialog import FigureDialog
from gui.panels.results.table_view import TableText, TableView
from gui.widgets import prompts
from gui.widgets.basics import (
    add_item,
    button,
    code_box,
    column,
    described,
    elided,
    fill_on_opening,
    label,
    literal,
    restyle,
    row,
    shortened,
    styled,
    tool_button,
)
from gui.workspace import Workspace

LONG_CAPTION = 80
IMAGE_KINDS = {"png": "PNG picture", "svg": "SVG drawing", "pdf": "PDF drawing"}


@dataclass(frozen=True)
class SizedFigure:
    figure: Figure
    height: int


class BlockView(QFrame):
    offered = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def fill(self, content: Any, width: int) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Drop any background work, since the view is about to go."""


def prose() -> QLabel:
    made = label(wrap=True, selectable=True)
    made.setTextFormat(Qt.TextFormat.RichText)
    return made


def markup(text: str, lead: str = "") -> str:
    opening = f"<b>{html.escape(lead)}</b> " if lead else ""
    return f"<div style='line-height: 118%; white-space: pre-wrap'>{opening}{html.escape(text)}</div>"


class ParagraphView(BlockView):
    def build(self) -> None:
        self._text = prose()
        self.setLayout(column(self._text))

    def fill(self, content: Paragraph, width: int) -> None:
        self._text.setText(markup(content.text, content.lead))


class BulletsView(ParagraphView):
    def fill(self, content: Bullets, width: int) -> None:  # type: ignore[override]
        lines = (f"<tr><td width='16'>•</td><td>{markup(item)}</td></tr>" for item in content.items)
        self._text.setText(f"<table cellspacing='3'>{''.join(lines)}</table>")


class SubheadingView(BlockView):
    def build(self) -> None:
        self._text = label(look="heading", wrap=True, selectable=True)
        self.setLayout(column(self._text, margins=(0, 8, 0, 0)))

    def fill(self, content: Subheading, width: int) -> None:
        self._text.setText(content.text)


class NoticeView(BlockView):
    def build(self) -> None:
        self._headline = label(look="heading", wrap=True, selectable=True)
        self._text = prose()
        self._layout = column(self._headline, self._text)
        self.setLayout(self._layout)

    def fill(self, content: Notice, width: int) -> None:
        verdict = content.level == "verdict"
        self._headline.setText(content.lead.removesuffix("."))
        self._headline.setVisible(verdict and bool(content.lead))
        self._text.setText(markup(content.text, "" if verdict else content.lead))
        self._layout.setContentsMargins(*((16, 13, 16, 11) if verdict else (12, 9, 12, 7)))
        restyle(self, look=content.level)


class OfferView(BlockView):
    def build(self) -> None:
        self.button = button("", lambda: self.offered.emit(self._offer), "offer")
        self.button.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # After a click it may hold another offer.
        self._hint = label(look="note", wrap=True)
        self.setLayout(row(self.button, self._hint, spacing=10))

    def fill(self, content: Offer, width: int) -> None:
        self._offer = content
        fitted = elided(self, content.label, width * 2 // 3)
        self.button.setText(literal(fitted))
        described(self.button, content.label, content.label if fitted != content.label else "")
        self._hint.setText(content.hint)


class CodeView(BlockView):
    def build(self) -> None:
        self._caption = label(look="strong", wrap=True)
        self._code = code_box()
        self._code.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.copy_button = tool_button("copy", "Copy the code", self._copy, "Copy")
        self.setLayout(column(row(self._caption, self.copy_button), self._code, spacing=4))

    def fill(self, content: Code, width: int) -> None:
        self._caption.setText(content.caption)
        self._code.setAccessibleName(content.caption)
        self._code.setPlainText(content.text)
        self._code.setFixedHeight(self._code.fontMetrics().lineSpacing() * (self._code.blockCount() + 1) + 30)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._code.toPlainText())
        self.workspace.told.emit("Copied the code")


class _Exhibit(BlockView):
    """A table or figure, with its caption and the ways to take it elsewhere."""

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
        self.panel_menu = fill_on_opening(menu.addMenu("Save one panel"), self._list_panels)
        menu.addSeparator()
        add_item(menu, "Change titles, size or colours…", self.change)
        menu.addSeparator()
        add_item(menu, "Zoom in\t+, or drag a box", lambda: canvas.zoom_by(ZOOM_STEP))
        add_item(menu, "Show the whole plot\t0", canvas.reset_zoom)
        self.arrange(canvas, copy, menu, self._reset)
        styled(self.note, "muted")
        self._shown: tuple[SizedFigure, FigureStyle] | None = None
        self.workspace.state_changed.connect(self._follow_style)

    def fill(self, content: SizedFigure, width: int) -> None:
        self.title(content.figure.caption, content.figure.reading)
        self.panel_menu.menuAction().setVisible(len(content.figure.chart.panels) > 1)
        style = self.workspace.presentation.style(content.figure.name)
        if not (self._shown and self._shown[0] is content and self._shown[1] == style):
            self._shown = (content, style)
            self.canvas.show_chart(restyled(content.figure.chart, style), content.height)
        self._offer_reset()

    def change(self) -> None:
        assert self._shown
        workspace = self.workspace
        dialog = FigureDialog(self._shown[0].figure, workspace.presentation, self.window())
        dialog.accepted.connect(
            lambda: workspace.present(dialog.applied_to(workspace.presentation), "Change a figure")
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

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

    def save(self, *kinds: ImageFormat, panel: int | None = None) -> None:
        # A refit may remove this widget while the dialog is open.
        chart, zoomed, workspace = self.canvas.chart, self.canvas.zoomed, self.workspace
        name = " ".join(re.findall(r"\w+", self.canvas.accessibleName())[:6]) or "Plot"
        name += "" if panel is None else f" {panel + 1}"
        offered = {f".{kind}": IMAGE_KINDS[kind] for kind in kinds}
        path = prompts.file_to_save(self.window(), "Save the plot", name, offered)

        def write(path: Path, task: Task) -> None:
            (kind,) = (kind for kind in kinds if path.suffix.lower() == f".{kind}")
            with replacing(path) as draft:
                draft.write_bytes(chart_bytes(chart, kind, zoomed, panel))
                task.check()

        if path:
            workspace.files.write(path, write)

    def _follow_style(self) -> None:
        if self._shown and self._shown[1] != self.workspace.presentation.style(self._shown[1].figure):
            self.fill(self._shown[0], self.width())

    def _list_panels(self, menu: QMenu) -> None:
        for place, panel in enumerate(self.canvas.chart.panels):
            axes = " against ".join(filter(None, (panel.y.label, panel.x.label)))
            words = shortened(" ".join((panel.title or axes).split()), LONG_CAPTION)
            save = partial(self.save, *get_args(ImageFormat), panel=place)
            add_item(menu, f"{place + 1}. {words}…", save)

    def _offer_reset(self) -> None:
        self._reset.setVisible(bool(self.canvas.zoom))

    def _point_at(self, position: int) -> None:
        self.workspace.cells_pointed.emit("", [position])


Content: TypeAlias = Paragraph | Bullets | Notice | Subheading | Code | Offer | TableText | SizedFigure
VIEWS: dict[type, type[BlockView]] = {
    Paragraph: ParagraphView,
    Bullets: BulletsView,
    Notice: NoticeView,
    Subheading: SubheadingView,
    Code: CodeView,
    Offer: OfferView,
    TableText: TableBlock,
    SizedFigure: FigureBlock,
}
