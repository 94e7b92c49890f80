"""What becomes of labels when columns are stacked, which is the one edit that renames any."""

from engine.data.dataset import Dataset
from engine.data.editing.edits import Edit, MergeLevels
from engine.data.editing.stacking import StackColumns
from engine.labels import Label
from engine.report.presentation import Presentation


def with_labelled_levels(edits: tuple[Edit, ...], presentation: Presentation) -> tuple[Edit, ...]:
    """The stacked columns become levels, which then take their labels."""
    if not isinstance(stack := edits[-1], StackColumns):
        return edits
    levels = {name: presentation.label(name).text or name for name in stack.columns}
    changed = {name: level for name, level in levels.items() if level != name}
    if len({*levels, *changed.values()}) < len(levels) + len(changed):  # renaming would merge two levels
        return edits
    return (*edits, *(MergeLevels(stack.name, (name,), level) for name, level in changed.items()))


def carried_labels(presentation: Presentation, edits: tuple[Edit, ...], before: Dataset) -> Presentation:
    """A renamed column keeps its label, and the values get the unit that their columns share."""
    for stack in (edit for edit in edits if isinstance(edit, StackColumns)):
        for old, new in stack.renamed(before).items():
            presentation = presentation.with_label(new, presentation.label(old)).with_label(old, Label())
        units = {presentation.label(name).unit for name in stack.columns}
        if len(units) == 1 and presentation.label(stack.value) == Label():
            presentation = presentation.with_label(stack.value, Label(unit=units.pop()))
    return presentation
