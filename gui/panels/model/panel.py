"""Shows the form for the kind of analysis in view."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QScrollArea, QStackedWidget, QWidget

from engine.analyses.distributions.spec import DistributionSpec
from engine.options import Spec
from engine.spec import ModelSpec
from gui.panels.model.distributions import COLUMN
from gui.panels.model.forms import FORMS
from gui.panels.model.options import Part
from gui.panels.model.roles import OUTCOME
from gui.widgets.basics import button, column, described, label, row
from gui.widgets.inputs import ComboBox, scrolling
from gui.workspace import Workspace


class ModelPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._forms: dict[type[Spec], tuple[QScrollArea, Sequence[Part]]] = {}
        self._stack = QStackedWidget()
        self._shown: tuple[object, ...] = ()
        self.kind = described(
            ComboBox(18),
            "Kind of analysis",
            "Compare count models to explain counts, test predictions against machine learning, "
            "or fit distributions to one column.",
        )
        self.automatic = described(
            QCheckBox("Run as I go"),
            "Run as I go",
            "Refit after each change. Turn this off to make several changes to a slow analysis.",
        )
        self.run = button("Run", workspace.runner.start, "primary", "Fit the models now (F5).")
        heading = row(
            label("MODEL", "eyebrow"), self.kind, None, self.automatic, self.run, margins=(12, 6, 12, 0)
        )
        heading.addStrut(self.run.sizeHint().height())
        self.setLayout(column(heading, self._stack, spacing=2))
        self.setMinimumWidth(30 * self.fontInfo().pixelSize())
        self.kind.activated.connect(self._change_kind)
        self.automatic.clicked.connect(workspace.runner.set_automatic)
        workspace.runner.changed.connect(self._refresh)
        if workspace.state:
            self._refresh()
        else:
            QTimer.singleShot(1, self, self._refresh)  # Still hidden: build the form in a later event.

    @property
    def parts(self) -> Sequence[Part]:
        return self._forms[type(self._workspace.spec)][1]

    def _refresh(self) -> None:
        workspace, runner, kind = self._workspace, self._workspace.runner, type(self._workspace.spec)
        self.automatic.setChecked(runner.automatic)
        self.run.setVisible(not runner.automatic)
        self.run.setEnabled(not runner.working)
        shown = (workspace.spec, workspace.dataset, runner.run and runner.run.models)
        if shown == self._shown:
            return
        self._shown = shown
        if kind not in self._forms:
            self._add_form(kind)
        self._stack.setCurrentWidget(self._forms[kind][0])
        self.setFocusProxy(self.parts[0])
        self.kind.offer([(form.title, spec_type) for spec_type, form in FORMS.items()], kind)
        for part in self.parts:
            part.refresh()

    def _add_form(self, kind: type[Spec]) -> None:
        parts = FORMS[kind].parts(self._workspace)
        layout = column(*parts, None, spacing=5, margins=(12, 4, 12, 6))
        layout.setStretch(0, 2)
        area = scrolling(layout)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._stack.addWidget(area)
        self._forms[kind] = (area, parts)

    def _change_kind(self) -> None:
        spec, blank = self._workspace.spec, list(FORMS)[self.kind.currentIndex()]()
        if type(blank) is not type(spec):
            carried = [name for name, option in spec.options().items() if option.carried]
            kept = {name: getattr(spec, name) for name in carried if name in blank.options()}
            if isinstance(spec, ModelSpec) and isinstance(blank, ModelSpec) and spec.models:
                kept["models"] = spec.models
            blank = blank.changed(**kept)
            if isinstance(spec, DistributionSpec):
                blank = OUTCOME.holding(blank, COLUMN.terms(spec))
            elif isinstance(blank, DistributionSpec):
                blank = COLUMN.holding(blank, OUTCOME.terms(spec))
            self._workspace.set_spec(blank, "Change the kind of analysis")
