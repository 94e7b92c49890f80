"""Analyses side by side: all in one table, or the same section of any two, with what differs."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog, QWidget

from engine.analyses.differences import edit_differences, option_differences
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.together import TOGETHER
from engine.errors import InputError
from engine.report.document import Notice
from gui.dialogs.together import AllAnalyses
from gui.panels.model.forms import FORMS
from gui.panels.results.loader import Loader, result_request
from gui.panels.results.page import MARGIN, Page
from gui.panels.results.tabs import SectionTabs
from gui.session.runner import Run, analyse
from gui.session.state import Study
from gui.widgets.basics import column, described, frame, label, row
from gui.widgets.inputs import ComboBox
from gui.workspace import Workspace


def differences(study: Study, other: Study) -> list[str]:
    """What `study` has that `other` does not."""
    kind = [] if type(study.spec) is type(other.spec) else [FORMS[type(study.spec)].title]
    return [*kind, *option_differences(study.spec, other.spec), *edit_differences(study.edits, other.edits)]


class _Side(QObject):
    def __init__(self, dialog: "CompareDialog", workspace: Workspace, name: str, study: Study) -> None:
        super().__init__(dialog)
        assert workspace.state
        self._dialog, self._workspace, self._job = dialog, workspace, f"compare {name}"
        self._studies = workspace.state.studies
        self._loader = Loader(workspace, self)
        self.run: Run | None = None
        self.choice = described(ComboBox(), name)
        self.choice.offer([(one.name, one) for one in self._studies], study)
        self.choice.activated.connect(self.fetch)
        self.differences = label(look="muted", wrap=True, selectable=True)
        self.page = Page(workspace, offers=False)
        self.heading = frame(column(self.choice, self.differences, None, margins=(MARGIN, 12, MARGIN, 0)))

    @property
    def study(self) -> Study:
        return self._studies[self.choice.currentIndex()]

    @property
    def is_fitting(self) -> bool:
        return self._workspace.jobs.running(self._job)

    def fetch(self) -> None:
        study, runner = self.study, self._workspace.runner
        previous, self.run = runner.run_of(study), None
        self._workspace.jobs.cancel(self._job)
        self._say("Fitting…" if study.ready else "This analysis has no outcome yet.")

        def finish(run: Run) -> None:
            self.run = run
            runner.keep(run)
            self._dialog.refresh()

        def refuse(error: InputError) -> None:
            self._say(str(error))
            self._dialog.refresh()

        if study.ready:
            self._workspace.jobs.start(
                self._job,
                lambda task: analyse(study, previous, task),
                finish,
                label="Fitting",
                on_error=refuse,
            )
        self._dialog.refresh()

    def show_section(self, key: str, title: str) -> None:
        if self.run and key in dict(self.run.outline):
            self._loader.load(self.page, result_request(self.run, key), title)
        elif self.run:
            self._say("This analysis has no such section.")

    def stop(self) -> None:
        self._workspace.jobs.cancel(self._job)
        self._loader.forget()
        self.page.show_contents(())

    def _say(self, text: str) -> None:
        self._loader.forget()
        self.page.show_contents((Notice(text),))


class CompareDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        assert workspace.state
        state = workspace.state
        self.setWindowTitle("Compare analyses")
        self.tabs, self._is_open = SectionTabs(), False
        self.sides = left, right = (
            _Side(self, workspace, "Analysis on the left", state.studies[0]),
            _Side(self, workspace, "Analysis on the right", state.studies[state.position or 1]),
        )
        headings = row(left.heading, right.heading, spacing=1, grow=[0, 1])
        self._pair = frame(
            column(headings, row(left.page, right.page, spacing=1, grow=[0, 1]), spacing=0, grow=[1])
        )
        self.all = AllAnalyses(workspace)
        self._has_table = sum(isinstance(one.spec, RegressionSpec) and one.ready for one in state.studies) > 1
        tabs = frame(row(self.tabs, margins=(MARGIN - 7, 4, 0, 0)), "bar")
        self.setLayout(column(tabs, self._pair, self.all, spacing=0, grow=[1, 2]))
        self.resize(parent.size() * 0.95)
        self.tabs.chosen.connect(self._show_section)
        for side, other in ((left, right), (right, left)):
            bar = side.page.verticalScrollBar()
            bar.actionTriggered.connect(
                lambda _, bar=bar, other=other: other.page.verticalScrollBar().setValue(bar.sliderPosition())
            )
            side.fetch()
        self._is_open = True
        self.refresh()

    def refresh(self) -> None:
        if not self._is_open:
            return
        titles = ({TOGETHER: "All analyses"} if self._has_table else {}) | self.tabs.titles
        for side, other in (self.sides, self.sides[::-1]):
            side.differences.setText(
                "\n".join(differences(side.study, other.study)) or "No settings or edits of its own."
            )
            titles |= side.run.outline if side.run else ()
        self.tabs.show_outline(list(titles.items()), self.tabs.key or next(iter(titles), ""))
        self._show_section()

    def done(self, result: int) -> None:
        self._is_open = False
        self.all.stop()
        for side in self.sides:
            side.stop()
        super().done(result)

    def _show_section(self) -> None:
        self.all.setVisible(is_table := self.tabs.key == TOGETHER)
        self._pair.setVisible(not is_table)
        if is_table:
            if not any(side.is_fitting for side in self.sides):  # or those two would be fitted twice
                self.all.fetch()
        elif key := self.tabs.key:
            for side in self.sides:
                side.show_section(key, self.tabs.titles[key])
