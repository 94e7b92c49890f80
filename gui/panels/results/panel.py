"""The results: a tab for each section, and a word on why they are missing or out of date."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.spec import RegressionSpec
from engine.data.editing.grouping import NeedsAddingUp
from engine.data.editing.shapes import list_of_events
from engine.options import Spec
from engine.question import Question
from engine.report.document import Offer
from engine.structures.catalogue import EVERY_MODEL
from gui.jobs import delayed
from gui.panels.results.asker import Asker
from gui.panels.results.loader import Loader, describe_request, result_request
from gui.panels.results.page import MARGIN, Page
from gui.panels.results.tabs import SectionTabs, places_for
from gui.session.formulas import read_formula
from gui.session.runner import Run
from gui.theme import colours
from gui.widgets.banner import Banner
from gui.widgets.basics import column, described, frame, label, row, styled
from gui.widgets.inputs import ComboBox
from gui.workspace import Workspace

PATIENCE_MS = 350
"""A quick refit goes straight from the old results to the new, without greying or partial results."""

FEW_ROWS = 20
DESCRIBE = "describe"

Answers = dict[str, Callable[[], object]]
Message = tuple[str, str, Answers]


class Veil(QWidget):
    """Greys what is under it, which can still be read and scrolled."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        parent.installEventFilter(self)
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.setGeometry(watched.rect())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        colour = QColor(colours().paper)
        colour.setAlpha(160)
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), colour)


class ResultsPanel(QFrame):
    commanded = Signal(str)
    """The key of a menu command that a section's button asks for."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._runner = workspace.runner
        self._pages: dict[str, Page] = {}
        self._chosen: str | None = None
        """The tab that the user picked. Until then the results' first is shown as soon as there is one."""
        self._offered: Spec | None = None
        """The spec of an offer that was just taken. If it brings a new tab, that is what the user wants."""
        self._run: Run | None = None
        self._message: tuple[object, ...] | None = None
        self._impatient = False
        self._patience = delayed(self, PATIENCE_MS, self._lose_patience)
        self.loader = Loader(workspace, self)
        self.focus = described(
            ComboBox(17), "Model shown in detail", "Whose estimates, effects and checks to show."
        )
        self.interest = described(
            ComboBox(12), "Predictor of interest", RegressionSpec.options()["interest"].tip
        )
        self._interest_row = frame(row(label("Of interest", "muted"), self.interest))
        self.tabs = SectionTabs()
        self._focus_row = frame(row(label("Model", "muted"), self.focus))
        self.banner = Banner()
        self._asker = Asker(workspace, self)
        self._stack = QStackedWidget()
        self.veil = Veil(self._stack)
        heading = frame(
            row(
                label("RESULTS", "eyebrow"),
                None,
                self._interest_row,
                self._focus_row,
                margins=(MARGIN, 6, 12, 0),
            )
        )
        heading.setMinimumHeight(self.focus.sizeHint().height() + 10)
        self._banner_row = frame(row(self.banner, margins=(MARGIN, 10, MARGIN + 12, 2)))
        tabs = frame(row(self.tabs, margins=(MARGIN - 7, 0, 6, 0)), "bar")
        styled(self, "paper").setLayout(column(heading, tabs, self._banner_row, self._stack, spacing=0))
        self.setFocusProxy(self.tabs)
        self.tabs.chosen.connect(lambda: self.show_section(self.tabs.key))
        self.focus.activated.connect(self._set_focus)
        self.interest.activated.connect(self._set_interest)
        self._runner.changed.connect(self._refresh)
        self.loader.changed.connect(self._refresh)
        workspace.labels_changed.connect(self._refresh)
        workspace.began.connect(self._begin)
        self._refresh()

    @property
    def key(self) -> str:
        return self.tabs.key

    @property
    def page(self) -> Page:
        return self._pages[self.key]

    def show_section(self, key: str) -> None:
        self._chosen, self._offered = key, None
        self._refresh()

    def _begin(self) -> None:
        self._chosen = None
        self._clear_pages()
        self._refresh()

    def _clear_pages(self) -> None:
        self.loader.forget()
        for page in self._pages.values():
            page.show_contents(())

    def _lose_patience(self) -> None:
        self._impatient = True
        self._refresh()

    def _refresh(self) -> None:
        study = self._workspace.study
        if study is None:
            return
        self._follow_run(study.key)
        self._show_tabs()
        if self.key not in self._pages:
            self._add_page(self.key)
        self._stack.setCurrentWidget(self.page)
        describing = self.key == DESCRIBE or not self._run
        request = (
            result_request(self._run, self.key) if self._run and not describing else describe_request(study)
        )
        self.loader.load(self.page, request, self.tabs.titles[self.key])
        waiting = self._runner.working or self.loader.busy
        if not waiting:
            self._impatient = False
            self._patience.stop()
        elif not self._patience.isActive():
            self._patience.start()
        outdated = not describing and self._run is not None and not self._run.answers(study)
        stale = self.loader.stopped or outdated or (self.loader.busy and not self._partial)
        self.veil.setVisible(stale and (self._impatient or not waiting))
        self.veil.raise_()
        self._show_focus()
        self._say(self._state_in_words())

    @property
    def _partial(self) -> bool:
        return self._run is not None and not self._run.complete

    def _follow_run(self, study_key: int) -> None:
        latest = self._runner.run
        if self._run and self._run.study.key != study_key:
            self._run = None
            self._clear_pages()
        settled = latest is None or latest.complete or not self._runner.working
        if settled or (self._impatient and not self.loader.busy):
            self._run = latest

    def _show_tabs(self) -> None:
        sections = tuple(pair for pair in (self._run.outline if self._run else ()) if pair[0] != DESCRIBE)
        outline = ((DESCRIBE, "Describe"), *sections)
        keys = [key for key, _ in outline]
        if self._run and self._run.study.spec == self._offered:
            self._offered = None
            self._chosen = next((key for key in keys if key not in self.tabs.titles), self._chosen)
        shown = self._chosen if self._chosen in keys else keys[min(1, len(sections))]
        places = places_for(self._run.study.spec if self._run else self._workspace.spec)
        self.tabs.show_outline(outline, shown, [outline[0], *places])

    def _add_page(self, key: str) -> None:
        page = self._pages[key] = described(Page(self._workspace), self.tabs.titles[key])
        page.offered.connect(self._accept)
        page.resize(self._stack.size())
        self._stack.addWidget(page)

    def _show_focus(self) -> None:
        spec, names = self._workspace.spec, self._run.models if self._run else ()
        names = tuple(name for name in names if name in EVERY_MODEL)
        self._focus_row.setVisible(isinstance(spec, RegressionSpec) and len(names) > 1)
        predictors = read_formula(spec.formula).predictors if isinstance(spec, RegressionSpec) else ()
        self._interest_row.setVisible(bool(names) and len(predictors) > 1)
        if isinstance(spec, RegressionSpec):
            marked = spec.interest if spec.interest in predictors else None
            self.interest.offer([("All predictors", None), *((name, name) for name in predictors)], marked)
            choices = [
                ("The suggested model", None),
                *((EVERY_MODEL[name].short_label, name) for name in names),
            ]
            self.focus.offer(choices, spec.focus if spec.focus in names else None)

    def _set_focus(self) -> None:
        if isinstance(self._workspace.spec, RegressionSpec):
            self._workspace.set_options("Show another model", focus=self.focus.value)

    def _set_interest(self) -> None:
        self._workspace.set_options("Mark the predictor of interest", interest=self.interest.value)

    def _accept(self, offer: Offer) -> None:
        if offer.command and self._runner.fresh:
            self.commanded.emit(offer.command)
            return
        # An offer carries a whole spec, so a stale one would undo what has been changed since.
        if self._run and self._run.study.spec == self._workspace.spec and not self.loader.busy:
            self._workspace.set_spec(offer.spec, offer.label)
            self._offered = offer.spec
            self._runner.start()
        else:
            self._workspace.told.emit("That suggestion belongs to results that are out of date")

    def _state_in_words(self) -> Message | None:
        runner = self._runner
        undo: Answers = {"Undo": self._workspace.undo} if self._workspace.history.done else {}
        if runner.error:
            earlier = " The results below are from before this change." if self._run else ""
            if isinstance(runner.error, Question):
                return f"{runner.error.text}{earlier}", "warning", {"Answer…": self._asker.ask} | undo
            if isinstance(error := runner.error, NeedsAddingUp):
                offer = {"Add up the rows…": lambda: self._workspace.reshaping_requested.emit(error.edit)}
                return f"{error}{earlier}", "error", offer | undo
            return f"{runner.error}{earlier}", "error", self._leaving_out(runner.error.rows) | undo
        if not runner.ready and isinstance(self._workspace.spec, DistributionSpec):
            return "Double-click the column to fit, then any column that forms groups.", "hint", {}
        if not runner.ready:
            advice = "Double-click the column of counts to explain, then those that might explain it."
            if self._workspace.dataset and list_of_events(self._workspace.dataset):
                advice = "A model needs a column of counts. If each row is one event, count the rows first."
            return advice, "hint", {}
        if runner.working:
            unsaid = self._partial and self.key != "summary"  # The summary says so itself.
            return ("Still fitting. What follows may change.", "hint", {}) if unsaid else None
        if not runner.fresh:
            text = "These results are out of date." if self._run else "This analysis has not been run yet."
            if self._partial:
                text = "Stopped before the end, so these results are incomplete."
            elif runner.automatic and self._run:
                text = "Stopped, so these results are from before your last change."
            # Someone who cancels a slow run usually wants to undo the change that started it.
            return text, "warning", {"Run": runner.start, **(undo if runner.automatic else {})}
        if self.loader.stopped:
            return "This tab was not finished.", "warning", {"Try again": self._retry}
        return None

    def _leaving_out(self, rows: Sequence[int]) -> Answers:
        """A few invalid cells may be typing errors. Many mean that the column is wrong for its role."""
        dataset = self._workspace.dataset
        if not dataset or not 0 < len(rows) <= min(FEW_ROWS, 1 + dataset.n_rows // 20):
            return {}
        title = f"Leave out row {dataset.row_numbers[rows[0]]}" if len(rows) == 1 else "Leave out these rows"
        return {title: partial(self._workspace.leave_out, rows)}

    def _retry(self) -> None:
        self.loader.forget()
        self._refresh()

    def _say(self, message: Message | None) -> None:
        self._banner_row.setVisible(message is not None)
        shown = (*message[:2], *message[2]) if message else None
        if message is None:
            self.banner.hide()
        elif shown != self._message:
            self.banner.say(*message)
        self._message = shown
