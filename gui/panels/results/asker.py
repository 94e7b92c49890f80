"""Puts the engine's questions about an analysis to the user."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QWidget

from engine.analyses.questions.answers import Change
from engine.question import Question
from gui.widgets import prompts
from gui.workspace import Workspace


class Asker(QObject):
    """A question opens by itself only once, so that Undo can pass it. Then it waits in the banner."""

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self._parent = workspace, parent
        self._asked: set[tuple[int, str]] = set()
        # Queued, so that the banner and the marked cells show behind the dialog.
        workspace.runner.refused.connect(self._ask_if_new, Qt.ConnectionType.QueuedConnection)

    def ask(self) -> None:
        runner = self._workspace.runner
        if not isinstance(question := runner.error, Question):
            return

        def take(change: Change) -> None:
            if runner.error is question:  # an edit that ended meanwhile would be undone by a stale answer
                self._workspace.take(change)

        prompts.settle(self._parent, question, take)

    def _ask_if_new(self) -> None:
        question, study = self._workspace.runner.error, self._workspace.study
        if (
            study
            and isinstance(question, Question)
            and (key := (study.key, question.text)) not in self._asked
        ):
            self._asked.add(key)
            if not QApplication.activeModalWidget():
                self.ask()
