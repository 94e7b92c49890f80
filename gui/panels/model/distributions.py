"""The parts of the form for distribution fitting."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QGridLayout

from engine.analyses.distributions.fitting.base import Distribution
from engine.analyses.distributions.fitting.catalogue import CONTINUOUS, COUNTS, DISTRIBUTIONS, SKELLAM
from engine.analyses.distributions.run import DistributionResult
from engine.analyses.distributions.spec import DistributionSpec
from engine.formula.description import Term
from engine.options import Spec
from engine.report.wording import capitalised
from engine.spec import DEFAULT_MODELS
from gui.panels.model.options import Part, form_layout, tick_grid
from gui.panels.model.roles import FieldRole
from gui.widgets.basics import button, column, described, label, row
from gui.widgets.fold import Fold
from gui.widgets.inputs import ComboBox
from gui.workspace import Workspace

COLUMN = FieldRole(
    "Column",
    "A column of numbers",
    "Positive measurements such as times, counts, or differences of counts.",
    "column",
)


class _GroupsRole(FieldRole):
    def holding(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        """The group on show belongs to the column that is being replaced."""
        return super().holding(spec, terms).changed(group=None)


BY = _GroupsRole(
    "Groups",
    "Optional: fit each group",
    "Each value of this column gets its own fits, and the distributions are ranked over the groups.",
    "by",
)
_BOXES_ACROSS = 3


def _result(workspace: Workspace) -> DistributionResult | None:
    """The latest result, if it is for the column and groups now chosen."""
    run, spec = workspace.runner.run, workspace.spec
    if run and isinstance(run.result, DistributionResult) and isinstance(spec, DistributionSpec):
        return run.result if run.result.spec.role_columns == spec.role_columns else None
    return None


class DistributionPicker(Part):
    """Densities and probabilities cannot be compared, so a tick on one side clears the other."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.boxes: dict[str, QCheckBox] = {}
        self.automatic = button(
            "Choose for me", self._toggle_automatic, "offer", "Fit the distributions that suit the column."
        )
        self.automatic.setCheckable(True)
        usual = [*(DISTRIBUTIONS[name] for name in (*DEFAULT_MODELS, "cmp")), SKELLAM]
        self._rarer = [one for one in COUNTS if one not in usual]
        self._fold = Fold("More count models", self._grid(self._rarer))
        self._fold.toggle.setProperty("state", "minor")
        self.setLayout(
            column(
                row(label("Distributions", "strong"), None, self.automatic),
                label("For positive measurements", "note"),
                self._grid(list(CONTINUOUS)),
                label("For counts, and differences of counts", "note"),
                self._grid(usual),
                self._fold,
                spacing=4,
            )
        )
        workspace.runner.changed.connect(self.refresh)

    def refresh(self) -> None:
        if not isinstance(self._workspace.spec, DistributionSpec):
            return
        chosen = self._chosen()
        self.automatic.setChecked(not self._workspace.spec_as(DistributionSpec).models)
        for name, box in self.boxes.items():
            box.setChecked(name in chosen)
        ticked = sum(one.name in chosen for one in self._rarer)
        self._fold.summary.setText(f"{ticked} ticked" if ticked else "")

    def _chosen(self) -> list[str]:
        """Where the choice was left to the engine, what it chose."""
        models, result = self._workspace.spec_as(DistributionSpec).models, _result(self._workspace)
        if result and result.spec.models == models:
            return [one.name for one in result.selection.distributions]
        return [name for name in models if name in DISTRIBUTIONS]

    def _grid(self, distributions: list[Distribution]) -> QGridLayout:
        for one in distributions:
            box = self.boxes[one.name] = QCheckBox(one.title)
            described(box, one.label, f"{capitalised(one.label)}. {one.help}")
            box.clicked.connect(partial(self._toggle, one))
        grid = tick_grid((self.boxes[one.name] for one in distributions), _BOXES_ACROSS)
        grid.setContentsMargins(6, 0, 0, 4)
        for place in range(grid.columnCount()):
            grid.setColumnStretch(place, 1)
        return grid

    def _toggle(self, one: Distribution, _checked: bool = False) -> None:
        alike = {name for name in self._chosen() if DISTRIBUTIONS[name].discrete == one.discrete}
        if chosen := alike ^ {one.name}:
            self._set(tuple(name for name in DISTRIBUTIONS if name in chosen))
        else:
            self._workspace.told.emit("At least one distribution must stay ticked")
            self.refresh()

    def _toggle_automatic(self) -> None:
        self._set(() if self._workspace.spec_as(DistributionSpec).models else tuple(self._chosen()))
        self.refresh()

    def _set(self, models: tuple[str, ...]) -> None:
        self._workspace.set_options("Change the distributions", models=models)


class GroupChoice(Part):
    """The group that is plotted and shown in detail."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.group = described(ComboBox(), "Show group", "The group that is plotted and shown in detail.")
        self.group.activated.connect(lambda: workspace.set_options("Show a group", group=self.group.value))
        layout = form_layout()
        layout.addRow(label("Show group"), self.group)
        self.setLayout(layout)
        workspace.runner.changed.connect(self.refresh)

    def refresh(self) -> None:
        spec, result = self._workspace.spec, _result(self._workspace)
        if isinstance(spec, DistributionSpec):
            self.setVisible(bool(spec.by))
            names = [group.name or "" for group in result.groups] if result and spec.by else []
            self.group.offer_names("All together", names, spec.group)
