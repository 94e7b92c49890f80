"""From the options that change the data to edits, in the order that they need."""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from engine.analyses.spelling import name_in
from engine.cli.reading import second_file_options
from engine.data.dataset import Dataset
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import DeclareMissing, Edit, OrderLevels, cut_into_bands
from engine.data.editing.grouping import PERIODS, GroupRows, nesting_question
from engine.data.editing.joining import bring_columns
from engine.data.editing.stacking import StackColumns
from engine.data.reading.load import read_file
from engine.errors import InputError
from engine.progress import Progress

_PERIOD = re.compile(rf"({'|'.join(PERIODS)})\s*\(\s*`?(.+?)`?\s*\)", re.IGNORECASE)


def data_edits(
    dataset: Dataset, options: argparse.Namespace, progress: Progress
) -> tuple[tuple[Edit, ...], Dataset]:
    """The edits, and the data after them. Codes and bands apply as soon as their column is there."""
    _check_companions(options)
    steps: list[Callable[[Dataset], Edit]] = []
    if options.stack:
        steps.append(lambda data: StackColumns(tuple(name_in(data, name) for name in options.stack)))
    if options.count_by:
        steps.append(partial(_grouping, options))
    if options.on:
        # Populations are brought in after the counting, unless the counting needs something from them.
        is_first = options.count_by and not _has_groups(dataset, options)
        steps.insert(len(steps) - 1 if is_first else len(steps), partial(_joining, options, progress))
    codes, bands = list(dict.fromkeys(getattr(options, "missing", ()))), list(options.bands)
    edits: list[Edit] = []
    for step in (*steps, None):
        for pending, make in ((codes, DeclareMissing), (bands, cut_into_bands)):
            for typed, text in list(pending):
                if (name := name_in(dataset, typed)) in dataset.names or step is None:
                    pending.remove((typed, text))
                    if (edit := make(name, text)) not in edits:
                        edits.append(edit)
                        dataset = apply_edits(dataset, edits[-1:], progress)
        if step:
            edits.append(step(dataset))
            dataset = apply_edits(dataset, edits[-1:], progress)
    orders = [
        OrderLevels(name_in(dataset, pairs[0][0]), tuple(level for _, level in pairs))
        for pairs in getattr(options, "levels", ())
    ]
    return (*edits, *orders), apply_edits(dataset, orders, progress)


def _check_companions(options: argparse.Namespace) -> None:
    if (options.sum or options.combinations) and not options.count_by:
        raise InputError("--sum and --combinations need --count-by, which names the groups.")
    if bool(options.join or options.join_sheet) != bool(options.on):
        raise InputError("--join or --join-sheet names the second table, and --on its keys. Give both.")


def _has_groups(dataset: Dataset, options: argparse.Namespace) -> bool:
    made = [
        f"{name_in(dataset, name)}_band"
        for name, _ in options.bands
        if name_in(dataset, name) in dataset.names
    ]
    made += ["name", "value"] if options.stack else []
    wanted = [*(_key(dataset, text)[1] for text in options.count_by), *(options.sum or ())]
    return all(name_in(dataset, name) in (*dataset.names, *made) for name in wanted)


def _key(dataset: Dataset, text: str) -> tuple[str | None, str]:
    """The period, if there is one, and the column."""
    found = _PERIOD.fullmatch(text)
    if not found or name_in(dataset, text) in dataset.names:
        return None, name_in(dataset, text)
    return found[1].lower(), name_in(dataset, found[2])


def _grouping(options: argparse.Namespace, dataset: Dataset) -> GroupRows:
    keys = [_key(dataset, text) for text in options.count_by]
    edit = GroupRows(
        by=tuple(name for period, name in keys if not period),
        sums=tuple(name_in(dataset, name) for name in options.sum or ()),
        crossed=options.combinations != "seen",
    )
    for period, name in keys:
        if period and edit.time:
            raise InputError("--count-by takes one period. A month, for one, already lies in its year.")
        if period:
            edit = replace(edit, time=name, period=next(known for known in PERIODS if known == period))
    if not options.combinations and (question := nesting_question(dataset, edit)):
        raise question
    return edit


def _joining(options: argparse.Namespace, progress: Progress, dataset: Dataset) -> Edit:
    layout = second_file_options(options, options.join_sheet)
    reading = read_file(options.join or options.file, layout, progress)
    other = reading.dataset
    if options.join_sheet:
        other = replace(other, name=f"{other.name}, {options.join_sheet}")
    keys = _pairs(dataset, other, options.on)
    theirs = {name for _, name in keys}
    reading.ask_about(theirs, layout)
    return bring_columns(dataset, other, keys, [name for name in other.names if name not in theirs])


def _pairs(dataset: Dataset, other: Dataset, texts: Sequence[str]) -> list[tuple[str, str]]:
    pairs = []
    for own, _, theirs in (text.partition("=") for text in texts):
        if (name := name_in(other, (theirs or own).strip())) not in other.names:
            raise InputError(
                f"--on: “{other.name}” has no column “{name}”. Write OURS=THEIRS if names differ."
            )
        pairs.append((name_in(dataset, own.strip()), name))
    return pairs
