"""One section on a scrolling page, built in the background and only when it is wanted."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea

from engine.analyses.describe.sections import describe_section
from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.reports import build_section
from engine.errors import InputError
from engine.labels import labelled
from engine.progress import Progress
from engine.report.document import Block, Figure, Notice, Offer, Section, Table
from gui.jobs import delayed
from gui.panels.results.blocks import VIEWS, BlockView, Content, FigureBlock, SizedFigure
from gui.panels.results.canvas import MIN_WIDTH, height_for
from gui.panels.results.table_view import TableText, table_text
from gui.session.formulas import read_formula
from gui.session.runner import Run
from gui.session.state import Study
from gui.widgets.basics import column, frame
from gui.workspace import Workspace

MARGIN = 18
WIDEST = 980
"""Longer lines are hard to read, so beyond this the margins grow instead."""
TURN_SECONDS = 0.025
"""A long section is filled in steps of this duration, so that the window stays responsive."""
DESCRIBE = "describe"
_built: WeakKeyDictionary[object, dict[object, tuple[Content, ...]]] = WeakKeyDictionary()
"""Sections last as long as the run or the data that they describe."""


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


def described_roles(study: Study) -> tuple[str | None, tuple[str, ...], str | None]:
    """The outcome, predictors and weights, as far as they are chosen and the data have them."""
    spec, known = study.spec, study.dataset.names
    if isinstance(spec, DistributionSpec):
        outcome, others = spec.column, [spec.by or ""]
    else:
        formula = read_formula(spec.subject)
        outcome, others = formula.outcome, list(formula.predictors)
    weights, predictors = getattr(spec, "weights", None), tuple(name for name in others if name in known)
    return outcome if outcome in known else None, predictors, weights if weights in known else None


def prepare(section: Section, width: int, progress: Progress) -> tuple[Content, ...]:
    """The slow part of showing a section, for a job's thread. It leaves the window only widgets to fill."""

    def ready(block: Block) -> Content:
        progress.check()
        if isinstance(block, Figure):
            return SizedFigure(block, height_for(block.chart, width))
        return table_text(block) if isinstance(block, Table) else block

    return tuple(map(ready, section.blocks))


@dataclass(frozen=True)
class Request:
    owner: object
    key: object
    build: Callable[[Progress], Section]


def result_request(run: Run, key: str) -> Request:
    return Request(run, key, lambda progress: build_section(run.result, key, progress))


def describe_request(study: Study) -> Request:
    """The description of the data, which needs no fit and follows the roles as they are filled."""
    data, (outcome, predictors, weights) = study.dataset, described_roles(study)
    is_survey = getattr(study.spec, "weight_kind", None) == "sampling"
    total = getattr(study.spec, "out_of", None)
    total = total if isinstance(total, int) or total in data.names else None
    describe = partial(
        describe_section, data, outcome, predictors, weights=weights, is_survey=is_survey, out_of=total
    )
    return Request(data, (DESCRIBE, outcome, predictors, weights, is_survey, total), describe)


class Loader(QObject):
    """Loads one section at a time: asking for another drops the first."""

    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._jobs = workspace, workspace.jobs
        self._job = f"section {id(self)}"
        self._wanted: tuple[Page, object, object] | None = None
        self.stopped = False
        """Whether building the wanted section was cancelled, so that the page shows an older one."""

    @property
    def busy(self) -> bool:
        return self._jobs.running(self._job)

    def load(self, page: Page, request: Request, title: str) -> None:
        presentation = self._workspace.presentation
        key = (request.key, presentation.columns)
        wanted = (page, request.owner, key)
        if wanted == self._wanted:
            return
        self.forget()
        self._wanted = wanted
        built, width = _built.setdefault(request.owner, {}), page.content_width
        if key in built:
            page.show_contents(built[key])
            return

        def build(progress: Progress) -> tuple[Content, ...]:
            with labelled(presentation.labels):
                return prepare(request.build(progress), width, progress)

        def show(contents: tuple[Content, ...]) -> None:
            built[key] = contents
            page.show_contents(contents)
            self.changed.emit()

        def refuse(error: InputError) -> None:
            show((Notice(str(error), "warning"),))

        self._jobs.start(
            self._job, build, show, label=f"Preparing {title}", on_error=refuse, on_stop=self._stop
        )

    def forget(self) -> None:
        self._wanted, self.stopped = None, False
        self._jobs.cancel(self._job)

    def _stop(self) -> None:
        if self._wanted:
            self.stopped = True
            self.changed.emit()
