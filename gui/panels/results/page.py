"""One section on a scrolling page."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea

from engine.report.document import Offer
from gui.jobs import delayed
from gui.panels.results.blocks import VIEWS, BlockView, Content, FigureBlock
from gui.panels.results.canvas import MIN_WIDTH
from gui.panels.results.table_view import TableText
from gui.widgets.basics import column, frame
from gui.workspace import Workspace

MARGIN = 18
WIDEST = 980
"""Longer lines are hard to read, so beyond this the margins grow instead."""
TURN_SECONDS = 0.025
"""A long section is filled in steps of this duration, so that the window stays responsive."""


class Page(QScrollArea):
    """Its widgets are refilled after a refit, so nothing jumps or flickers."""

    offered = Signal(object)

    def __init__(self, workspace: Workspace, *, offers: bool = True) -> None:
        super().__init__(widgetResizable=True)
        self._workspace = workspace
        self._offers = offers
        self.contents: Sequence[Content] = ()
        self.views: list[BlockView] = []
        self._spare: defaultdict[type, deque[BlockView]] = defaultdict(deque)
        self._layout = column(None, spacing=12)
        self._turn = delayed(self, 0, self._fill)
        self.setWidget(frame(self._layout, "paper"))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # If the scroll bar came and went, the width would change and every plot be drawn again.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    @property
    def content_width(self) -> int:
        room = self.width() - self.verticalScrollBar().sizeHint().width() - 2 * MARGIN
        return min(max(room, MIN_WIDTH), WIDEST)

    @property
    def filling(self) -> bool:
        return self._turn.isActive()

    def show_contents(self, contents: Sequence[Content]) -> None:
        if contents is self.contents:
            return
        for view in reversed(self.views):
            self._spare[type(view)].appendleft(view)
        self.contents, self.views = contents, []
        self._fill()

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max((self.viewport().width() - WIDEST) // 2, MARGIN)
        self._layout.setContentsMargins(side, 14, side, 24)
        super().resizeEvent(event)

    def _fill(self) -> None:
        deadline = time.monotonic() + TURN_SECONDS
        for content in self.contents[len(self.views) :]:
            view = self._view_for(content)
            if isinstance(content, TableText) and not self._offers:
                content = replace(content, offers={})
            view.fill(content, self.content_width)
            if self._layout.indexOf(view) != len(self.views):
                self._layout.removeWidget(view)
                self._layout.insertWidget(len(self.views), view)
            view.setVisible(self._offers or not isinstance(content, Offer))
            self.views.append(view)
            if time.monotonic() > deadline:
                self._turn.start()
                return
        for views in self._spare.values():
            for view in views:
                if view.isAncestorOf(self.focusWidget() or self):
                    self.setFocus()  # Qt would pass it to the next button, and scroll there.
                view.stop()
                view.hide()
                self._layout.removeWidget(view)
                view.deleteLater()
        self._spare.clear()

    def _view_for(self, content: Content) -> BlockView:
        kind = VIEWS[type(content)]
        if self._spare[kind]:
            return self._spare[kind].popleft()
        view = kind(self._workspace)
        view.offered.connect(self.offered)
        if isinstance(view, FigureBlock):
            view.canvas.drawn.connect(self._draw_ahead)
        return view

    def _draw_ahead(self) -> None:
        """Draw the plots just below the fold one at a time, so that they are there on scrolling."""
        top = self.verticalScrollBar().value()
        for view in self.views:
            near = top <= view.y() <= top + 3 * self.height()
            if isinstance(view, FigureBlock) and view.isVisible() and near and view.canvas.needs_drawing:
                view.canvas.draw()
                return
