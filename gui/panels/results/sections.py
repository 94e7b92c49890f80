"""Builds the section that a page is to show, in the background and only when it is wanted."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from engine.analyses.reports import build_section
from engine.errors import InputError
from engine.progress import Progress
from engine.report.document import Notice, Section
from gui.jobs import Jobs
from gui.panels.results.content import Content, prepare
from gui.panels.results.page import Page
from gui.session.describing import DESCRIBE, describe, described_roles
from gui.session.runner import Run
from gui.session.state import Study

_numbers = itertools.count()
_built: WeakKeyDictionary[object, dict[object, tuple[Content, ...]]] = WeakKeyDictionary()
"""Sections last as long as the run or the data that they describe."""


@dataclass(frozen=True)
class Request:
    owner: object
    key: object
    build: Callable[[Progress], Section]


def result_request(run: Run, key: str) -> Request:
    return Request(run, key, lambda progress: build_section(run.result, key, progress))


def describe_request(study: Study) -> Request:
    return Request(
        study.dataset, (DESCRIBE, described_roles(study)), lambda progress: describe(study, progress)
    )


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
