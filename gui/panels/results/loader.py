"""Builds a section for a page: in the background, and only when it is wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from engine.analyses.reports import Roles, build_section
from engine.errors import InputError
from engine.labels import labelled
from engine.progress import Progress
from engine.report.document import Block, Figure, Notice, Section, Table
from engine.spec import ModelSpec
from gui.panels.results.blocks import Content, SizedFigure
from gui.panels.results.canvas import height_for
from gui.panels.results.page import Page
from gui.panels.results.table_view import table_text
from gui.session.formulas import read_formula
from gui.session.runner import Run
from gui.session.state import Study
from gui.workspace import Workspace

_built: WeakKeyDictionary[object, dict[object, tuple[Content, ...]]] = WeakKeyDictionary()
"""Sections last as long as the run or the data that they describe."""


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
    formula = read_formula(study.spec.formula) if isinstance(study.spec, ModelSpec) else None
    roles = Roles.of(study.spec, formula, study.dataset)
    return Request(study.dataset, roles, partial(roles.section, study.dataset))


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
