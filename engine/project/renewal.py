"""A project on newer data. Every analysis is kept, or nothing is changed."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby

import numpy as np

from engine.analyses.questions.zero_times import zero_rows_of
from engine.arrays import Indices
from engine.data.dataset import Dataset
from engine.data.editing import versions
from engine.data.editing.applying import apply_edits, before_recoding
from engine.data.editing.edits import (
    AddZeroRows,
    ChangeKind,
    ColumnEdit,
    ComputeColumn,
    Edit,
    FilterRows,
    RemoveComputed,
    Reshaping,
    SetAside,
    SetCell,
    Waiting,
)
from engine.data.editing.expression_syntax import parse
from engine.data.editing.reshaped import Caution
from engine.errors import InputError
from engine.formula.parser import parse_spec
from engine.options import Spec
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.spec import ModelSpec
from engine.wording import LONG_LIST, counted, joined, quoted

_LEFT_OUT = re.compile(r"(^| and )row\(\) not in \((\d+(?:, ?\d+)*)\)(?=$| and |\))")
"""As `Recipe.leaving_out` writes it."""

Matcher = Callable[[Dataset, Dataset], Indices]


@dataclass(frozen=True)
class Renewal:
    project: Project
    datasets: tuple[Dataset, ...]
    """Each analysis's data, after its edits."""
    changes: tuple[str, ...]
    """What to tell the user."""


def renew(project: Project, newer: Dataset, progress: Progress, append: bool = False) -> Renewal:
    old = project.source
    new = versions.conformed(old, newer)
    if not set(old.names) & set(new.names):
        raise InputError(f"{quoted(new.name)} has none of the project’s columns. Nothing was changed.")
    changes = list(versions.differences(old, new, append)) or ["The columns and levels are as before."]
    source = versions.appended(old, new, progress) if append else new
    if append and (repeats := versions.repeated_rows(old, new, progress)):
        if repeats == new.n_rows:
            raise InputError(f"The project has every row of {quoted(new.name)} already. Nothing was changed.")
        twice = f"The data had {repeats:,} of the rows of {quoted(new.name)} already, so those count twice."
        source = replace(source, notes=(*source.notes, twice))
        changes.insert(0, twice)
    changes.insert(0, f"{counted(source.n_rows, 'row')}, where there were {old.n_rows:,}.")
    matcher = cache(partial(versions.same_rows, progress=progress))
    analyses, datasets = [], []
    for analysis in project.analyses:
        try:
            replay = _Replay(old, source, analysis.spec, matcher, progress)
            replay.carry(analysis.edits)
            _check_columns(analysis.spec, replay.old, replay.data)
            if append:
                _check_added_rows(analysis.spec, old, new)
        except InputError as error:
            raise InputError(
                f"{quoted(new.name)} does not suit {quoted(analysis.name)}, so nothing was changed. {error}",
                error.column,
            ) from None
        analyses.append(Analysis(analysis.name, tuple(replay.edits), analysis.spec))
        datasets.append(replay.data)
        where = f"{analysis.name}: " if len(project.analyses) > 1 else ""
        changes += [where + remark for remark in replay.remarks()]
    return Renewal(replace(project, source=source, analyses=tuple(analyses)), tuple(datasets), tuple(changes))


def _used(spec: Spec) -> Sequence[str]:
    try:
        return parse_spec(spec).columns(spec) if isinstance(spec, ModelSpec) else spec.role_columns
    except InputError:  # An unfinished formula needs no column yet.
        return ()


def _check_columns(spec: Spec, before: Dataset, after: Dataset) -> None:
    for name in (name for name in _used(spec) if name in before.names):
        old, new = before.column(name), after.column(name)
        if versions.is_other_kind(old, new):
            raise InputError(f"{quoted(name)} was a {old.kind}, and is now a {new.kind}.")


def _check_added_rows(spec: Spec, old: Dataset, new: Dataset) -> None:
    """Without a column of the model, every added row would be left out."""
    for name in _used(spec):
        if name in old.names:
            new.column(name)


class _Replay:
    """Takes one analysis's edits over to the newer data, in their order."""

    def __init__(self, old: Dataset, new: Dataset, spec: Spec, matcher: Matcher, progress: Progress) -> None:
        self.old, self._spec, self._matcher, self._progress = old, spec, matcher, progress
        self._moved = 0
        self._lost: list[str] = []
        self._waiting: list[str] = []
        self.data = new
        self.edits: list[Edit] = []

    def carry(self, edits: Sequence[Edit]) -> None:
        replaced = _replaced(edits)
        # Cells typed one after another go together, or thousands of them would each copy a column.
        for place, group in groupby(
            enumerate(edits), lambda pair: -1 if isinstance(pair[1], SetCell) else pair[0]
        ):
            self._progress.check()
            batch = [edit for _, edit in group]
            if place < 0:
                self._add(*(self._cell(edit) for edit in batch if isinstance(edit, SetCell)))
            elif place not in replaced:
                self._carry(batch[0])
            elif isinstance(edit := batch[0], ComputeColumn):
                self._carry_or_blank(edit)
            self.old = apply_edits(self.old, batch, self._progress)

    def remarks(self) -> Iterator[str]:
        if self._moved:
            yield f"{counted(self._moved, 'edit')} of a cell or row found the same row again."
        if self._lost:
            lost = joined(self._lost, most=LONG_LIST)
            yield f"Not applied, since the row has changed, is gone or cannot be told from others: {lost}."
        if self._waiting:
            yield f"Kept, though these data lack what it names: {joined(self._waiting, most=LONG_LIST)}."
        yield from (note for note in self.data.notes if isinstance(note, Caution))

    def _add(self, *edits: Edit) -> None:
        self.data = apply_edits(self.data, edits, self._progress)
        self.edits += edits

    def _carry(self, edit: Edit) -> None:
        inner = edit.edit if isinstance(edit, Waiting) else edit
        try:
            match inner:
                case FilterRows():
                    self._add(*self._filter(inner))
                case AddZeroRows(column=column, time=time, series=series):
                    self._add(zero_rows_of(self.data, column, time, series, self._spec, self._progress))
                case ComputeColumn():
                    self._check_rows_stay(inner.expression)
                    self._add(inner)
                case _:
                    self._add(inner)
        except InputError as error:
            is_needed = isinstance(inner, ChangeKind) and inner.column in self.data.names
            if is_needed or not isinstance(inner, ColumnEdit):
                raise InputError(
                    f"This edit cannot be made: {inner.description}. {error}", error.column
                ) from None
            self._add(Waiting(inner))
            self._waiting.append(inner.description)

    def _carry_or_blank(self, edit: ComputeColumn) -> None:
        """For an expression that was later changed or removed, and so is no reason to refuse the data."""
        try:
            self._add(edit)
        except InputError:
            self._add(replace(edit, expression="NA"))

    def _row(self, number: int) -> int | None:
        """The number that an older row has in the newer data."""
        old, new = before_recoding(self.old), before_recoding(self.data)
        place = int(np.searchsorted(old.row_numbers, number))
        if place == old.n_rows or old.row_numbers[place] != number:
            return None
        found = self._matcher(old, new)[place]
        return int(new.row_numbers[found]) if found >= 0 else None

    def _set_aside(self, what: str) -> SetAside:
        self._lost.append(what)
        return SetAside(what)

    def _cell(self, edit: SetCell) -> Edit:
        if edit.column not in self.data.names or (row := self._row(edit.row)) is None:
            return self._set_aside(edit.description)
        self._moved += 1
        return replace(edit, row=row)

    def _filter(self, edit: FilterRows) -> list[Edit]:
        lost: list[Edit] = []

        def renumbered(found: re.Match[str]) -> str:
            rows = {int(number): self._row(int(number)) for number in found[2].split(",")}
            kept = sorted(row for row in rows.values() if row is not None)
            self._moved += len(kept)
            lost.extend(self._set_aside(f"Leave out row {old}") for old, row in rows.items() if row is None)
            return f"{found[1]}row() not in ({', '.join(map(str, kept))})" if kept else ""

        self._check_rows_stay(_LEFT_OUT.sub("", edit.condition).removeprefix(" and "))
        return [FilterRows(_LEFT_OUT.sub(renumbered, edit.condition).removeprefix(" and ")), *lost]

    def _check_rows_stay(self, expression: str) -> None:
        """`row() < 60` cannot be translated, so it holds only while no row has another number."""
        comparisons = [node for node in ast.walk(parse(expression or "0")) if isinstance(node, ast.Compare)]
        if not any(_is_row(node) for comparison in comparisons for node in ast.walk(comparison)):
            return
        old, new = before_recoding(self.old), before_recoding(self.data)
        found = self._matcher(old, new)
        if (found < 0).any() or not np.array_equal(new.row_numbers[found], old.row_numbers):
            raise InputError("It picks rows by their numbers, and the rows have changed. Change it first.")


def _is_row(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id.lower() == "row"


def _replaced(edits: Sequence[Edit]) -> set[int]:
    """The positions of the filters and expressions that a later edit took the place of."""
    replaced, latest = set(), dict[str, int]()
    for place, edit in enumerate(edits):
        if isinstance(edit, Reshaping):
            latest.clear()
        elif isinstance(edit, FilterRows | ComputeColumn | RemoveComputed):
            subject = "" if isinstance(edit, FilterRows) else edit.column
            if subject in latest:
                replaced.add(latest.pop(subject))
            if not isinstance(edit, RemoveComputed):
                latest[subject] = place
    return replaced
