"""The formula as text, in step with the roles."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit

from engine.analyses.spelling import formula_for, name_in, offsets_as_options
from engine.errors import InputError
from engine.spec import ModelSpec
from gui.panels.model.options import Part
from gui.panels.model.roles import formula_spec, with_formula_text
from gui.session.formulas import parse_draft
from gui.widgets.basics import column, described, label, restyle, styled
from gui.widgets.inputs import ENTER_KEYS, UndoPasser, scroll_bar
from gui.workspace import Workspace

MOST_LINES = 5
HELP = (
    "outcome ~ predictors | zero part\n"
    "Join terms with +. a:b is an interaction, and a*b is a + b + a:b. "
    "There are also log(x), sqrt(x), I(x**2), spline(x) for a curve and C(x) for categories. "
    "(1 | site) gives each site a random intercept, and fe(firm) each firm a fixed effect. "
    "Put a name with spaces in `backticks`. Enter applies it; Esc puts it back."
)


class _Editor(QPlainTextEdit):
    finished = Signal()
    abandoned = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, placeholderText="outcome ~ predictors | zero part")
        self.document().setDocumentMargin(2)
        self.setAcceptDrops(False)
        self._fit()
        self.setHorizontalScrollBarPolicy(scroll_bar(False))
        self.document().documentLayout().documentSizeChanged.connect(
            self._fit, Qt.ConnectionType.QueuedConnection
        )
        UndoPasser(self, self.document().isUndoAvailable)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.finished.emit()
        elif event.key() == Qt.Key.Key_Escape:
            self.abandoned.emit()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.ActiveWindowFocusReason:
            self.finished.emit()

    def _fit(self) -> None:
        """Bars that came and went by themselves would change the wrapping, and so the height, in turn."""
        lines = max(int(self.document().size().height()), 1)
        self.setVerticalScrollBarPolicy(scroll_bar(lines > MOST_LINES))
        self.setFixedHeight(min(lines, MOST_LINES) * self.fontMetrics().lineSpacing() + 16)


class FormulaBox(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._shown = ""
        self.editor = described(styled(_Editor(), "field"), "Formula", HELP)
        self.problem = label(look="wrong", wrap=True)
        self.setLayout(column(label("Formula", "strong"), self.editor, self.problem, spacing=4))
        self.setFocusProxy(self.editor)
        self.editor.finished.connect(self.apply)
        self.editor.abandoned.connect(self._put_back)
        workspace.finishing.connect(self.apply)
        workspace.began.connect(self._put_back)
        self._complain("")

    def refresh(self) -> None:
        if formula_spec(self._workspace.spec).formula != self._shown:
            self._put_back()

    def apply(self) -> None:
        typed, spec = self.editor.toPlainText().strip(), self._workspace.spec
        if typed == self._shown or not isinstance(spec, ModelSpec):
            self._complain("")
            return
        text = typed
        try:
            if typed and not typed.startswith("~"):
                options = offsets_as_options(typed, spec.exposure, spec.offset)
                text, spec = options.pop("formula"), spec.changed(**options)
            draft = parse_draft(text)
        except InputError as error:
            self._complain(f"Not applied. {error}")
            return
        if draft.outcome and (dataset := self._workspace.dataset):
            text, spec = formula_for(dataset, text), spec.with_columns(partial(name_in, dataset))
        if text != typed:
            self.editor.setPlainText(text)
        self._complain("")
        self._shown = text
        # From here on, Undo belongs to the workspace and not to the typing.
        self.editor.document().clearUndoRedoStacks()
        self._workspace.set_spec(with_formula_text(spec, text), "Edit the formula")

    def _put_back(self) -> None:
        self._shown = getattr(self._workspace.spec, "formula", "")
        self.editor.setPlainText(self._shown)
        self._complain("")

    def _complain(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        restyle(self.editor, state="wrong" if problem else "")
