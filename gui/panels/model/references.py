"""The reference level of each category among the predictors."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from engine.data.dataset import Dataset, Kind
from engine.spec import ModelSpec
from gui.panels.model.options import discard_row, form_layout
from gui.panels.model.roles import PREDICTORS, ZERO_PART, formula_spec
from gui.widgets.basics import column, described, label, shortened
from gui.widgets.fold import Fold
from gui.widgets.inputs import ComboBox
from gui.workspace import Workspace

HELP = "The level with which the others are compared."
MOST_LEVELS = 2_000
ROWS_SEARCHED = 100_000
"""For the values of a number used as a category. One too rare to be found would make a poor reference."""


def _levels(spec: ModelSpec, dataset: Dataset) -> dict[str, Sequence[str]]:
    """A column that has a reference but is no longer a category stays listed, so that it can be cleared."""
    levels: dict[str, Sequence[str]] = {}
    columns = {one.name: one for one in dataset.columns}
    for factor in {
        factor: None for role in (PREDICTORS, ZERO_PART) for term in role.terms(spec) for factor in term
    }:
        if (one := columns.get(factor.column)) and one.kind is Kind.CATEGORY:
            levels[one.name] = one.levels[:MOST_LEVELS]
        elif one and factor.transform == "C":
            values = np.unique(one.values[:: dataset.n_rows // ROWS_SEARCHED + 1])
            levels[one.name] = [one.format(value) for value in values[np.isfinite(values)][:MOST_LEVELS]]
    return levels | {name: () for name, _ in spec.references if name not in levels}


class References(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._layout = form_layout()
        self.inputs: dict[str, ComboBox] = {}
        self.fold = Fold("Reference levels", self._layout, HELP)
        self.setLayout(column(self.fold))

    def refresh(self) -> None:
        spec, dataset = formula_spec(self._workspace.spec), self._workspace.dataset
        levels = _levels(spec, dataset) if dataset else {}
        if list(levels) != list(self.inputs):
            self._rebuild(list(levels))
        chosen = dict(spec.references)
        for name, offered in levels.items():
            choices = [("The first level", None), *zip(offered, offered, strict=True)]
            self.inputs[name].offer(choices, chosen.get(name))
        self.fold.summary.setText(f"{len(chosen)} set" if chosen else "")
        self.setVisible(bool(levels))

    def _rebuild(self, names: list[str]) -> None:
        while self._layout.rowCount():
            discard_row(self._layout, 0)
        self.inputs = {name: described(ComboBox(), f"Reference level of {name}", HELP) for name in names}
        for name, combo in self.inputs.items():
            combo.activated.connect(partial(self._set, name))
            self._layout.addRow(label(shortened(name, 22)), combo)

    def _set(self, name: str, _index: int) -> None:
        chosen = {**dict(formula_spec(self._workspace.spec).references), name: self.inputs[name].value}
        references = tuple(pair for pair in chosen.items() if pair[1] is not None)
        self._workspace.set_options("Change a reference level", references=references)
