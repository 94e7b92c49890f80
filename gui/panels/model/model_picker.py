"""The models to compare, grouped by the question that each group answers."""

from contextlib import suppress
from functools import partial

from PySide6.QtWidgets import QCheckBox

from engine.errors import InputError
from engine.formula.description import chosen_models
from engine.report.wording import capitalised
from engine.spec import ALL_MODELS, DEFAULT_MODELS, ModelSpec
from engine.structures.catalogue import EVERY_MODEL, PLAIN, STRUCTURES, Model, Structure, model_named
from gui.panels.model.options import Part, tick_grid
from gui.panels.model.roles import formula_of
from gui.session.formulas import read_formula
from gui.widgets.basics import button, column, described, label, row
from gui.widgets.fold import Fold
from gui.workspace import Workspace

BOXES_ACROSS = 3


class ModelPicker(Part):
    """Folded, each group shows its question and what is ticked, so thirty models take six lines."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._own_choice: tuple[str, ...] = DEFAULT_MODELS
        self.boxes: dict[str, QCheckBox] = {}
        self.fit_all = button(
            "Fit all that apply", self._toggle_all, "offer", "Compare every model that suits these data."
        )
        self.fit_all.setCheckable(True)
        self._folds = {structure: self._group(structure) for structure in STRUCTURES}
        heading = row(label("Models to compare", "strong"), None, self.fit_all, margins=(0, 0, 0, 3))
        self.plain_only = label("With fixed effects, only plain models apply.", "note", wrap=True)
        self.setLayout(column(heading, *self._folds.values(), self.plain_only, spacing=0))

    def refresh(self) -> None:
        spec = self._workspace.spec_as(ModelSpec)
        everything, chosen = ALL_MODELS in spec.models, self._chosen()
        self.fit_all.setChecked(everything)
        for name, box in self.boxes.items():
            box.setChecked(name in chosen)
            box.setVisible(EVERY_MODEL[name].family.has_total == bool(spec.out_of) or name in chosen)
        has_fixed = bool(formula_of(self._workspace.spec).count.fixed)
        self.plain_only.setVisible(has_fixed)
        for structure, fold in self._folds.items():
            ticked = [own.short_label for own in map(model_named, chosen) if own.structure is structure]
            fold.setVisible(structure is PLAIN or not (has_fixed or spec.out_of == 1) or bool(ticked))
            listed = ", ".join(ticked)
            fold.summary.setText(listed if len(listed) <= 13 else f"{len(ticked)} ticked")

    def _chosen(self) -> list[str]:
        """Under “all”, the models that turned out to apply, so that one can be unticked from there."""
        spec, run = self._workspace.spec_as(ModelSpec), self._workspace.runner.run
        names = chosen_models(spec, read_formula(spec.formula))
        if ALL_MODELS in names:
            return list(run.models) if run and ALL_MODELS in getattr(run.study.spec, "models", ()) else []
        known = []
        for name in names:
            with suppress(InputError):  # The run reports a name that is no model's.
                known.append(model_named(name).name)
        return known

    def _group(self, structure: Structure) -> Fold:
        models = [model for model in EVERY_MODEL.values() if model.structure is structure]
        for model in models:
            box = self.boxes[model.name] = QCheckBox(model.family.short_label)
            described(box, model.label, f"{capitalised(model.label)}. {model.family.help}")
            box.clicked.connect(partial(self._toggle, model))
        grids = [
            tick_grid((self.boxes[own.name] for own in models if own.family.has_total is kind), BOXES_ACROSS)
            for kind in (False, True)
        ]
        name = f"{structure.label.capitalize()}. " if structure.label else ""
        content = column(
            label(name + structure.help, "note", wrap=True), *grids, margins=(22, 0, 0, 8), spacing=4
        )
        fold = Fold(structure.question, content, structure.help)
        fold.toggle.setProperty("state", "minor")
        return fold

    def _toggle(self, model: Model, _checked: bool = False) -> None:
        chosen = set(self._chosen()) ^ {model.name}
        if chosen:
            self._workspace.set_options(
                "Change the models", models=tuple(name for name in EVERY_MODEL if name in chosen)
            )
        else:
            self._workspace.told.emit("At least one model must stay ticked")
            self.refresh()

    def _toggle_all(self) -> None:
        models = self._workspace.spec_as(ModelSpec).models
        if ALL_MODELS in models:
            self._workspace.set_options("Change the models", models=self._own_choice)
        else:
            self._own_choice = models
            self._workspace.set_options("Fit all that apply", models=(ALL_MODELS,))
