"""Builds the section that a page is to show, in the background and only when it is wanted."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from engine.analyses.describe.sections import describe_section
from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.reports import build_section
from engine.errors import InputError
from engine.progress import Progress
from engine.report.document import Block, Figure, Notice, Section, Table
from gui.jobs import Jobs
from gui.panels.results.blocks import Content, SizedFigure
from gui.panels.results.canvas import height_for
from gui.panels.results.page import Page
from gui.panels.results.table_view import table_text
from gui.session.formulas import read_formula
from gui.session.runner import Run
from gui.session.state import Study

DESCRIBE = "describe"
_numbers = itertools.count()
_built: WeakKeyDictionary[object, dict[object, tuple[Content, ...]]] = WeakKeyDictionary()
"""Sections last as long as the run or the data that they describe."""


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
    key = (DESCRIBE, outcome, predictors, weights)
    return Request(data, key, lambda progress: describe_section(data, outcome, predictors, progress, weights))


class Loader(QObject):
    """Loads one section at a time: asking for another drops the first."""

    changed = Signal()

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self._job = f"section {next(_numbers)}"
        self._wanted: tuple[Page, object, object] | None = None
        self.stopped = False
        """Whether building the wanted section was cancelled, so that the page shows an older one."""

    @property
    def busy(self) -> bool:
        return self._jobs.running(self._job)

    def load(self, page: Page, request: Request, title: str) -> None:
        wanted = (page, request.owner, request.key)
        if wanted == self._wanted:
            return
        self.forget()
        self._wanted = wanted
        built, width = _built.setdefault(request.owner, {}), page.content_width
        if request.key in built:
            page.show_contents(built[request.key])
            return

        def show(contents: tuple[Content, ...]) -> None:
            built[request.key] = contents
            page.show_contents(contents)
            self.changed.emit()

        def refuse(error: InputError) -> None:
            show((Notice(str(error), "warning"),))

        self._jobs.start(
            self._job,
            lambda task: prepare(request.build(task), width, task),
            show,
            label=f"Preparing {title}",
            on_error=refuse,
            on_stop=self._stop,
        )

    def forget(self) -> None:
        self._wanted, self.stopped = None, False
        self._jobs.cancel(self._job)

    def _stop(self) -> None:
        if self._wanted:
            self.stopped = True
            self.changed.emit()
