"""Predictions for the rows of a second file, which are first coded as the fitted rows were."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from engine.arrays import Floats, Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import (
    ChangeKind,
    ComputeColumn,
    DeclareMissing,
    Edit,
    MergeLevels,
    RemoveComputed,
    Waiting,
)
from engine.data.editing.recode import find_level, take_codes
from engine.errors import InputError
from engine.fitting.fit import Fit
from engine.formula.sample import Frame, cell_error, refuse_text
from engine.inference.effects.new_rows import NEW_GROUP, Input, model_inputs, seen_groups
from engine.inference.effects.prediction import UNDETERMINED, predict
from engine.progress import Progress
from engine.wording import quoted_list, rows_phrase

_TITLES = (
    *("predicted mean", "SE of mean", "mean 95% lower", "mean 95% upper"),
    *("P(0)", "P(0) 95% lower", "P(0) 95% upper", "count 95% lower", "count 95% upper"),
)


def predict_dataset(fit: Fit, dataset: Dataset, progress: Progress) -> tuple[list[Column], list[str]]:
    """Columns to add to a second file, and warnings about its rows."""
    progress.report(f"Predicting for {dataset.name}")
    inputs = model_inputs(fit)
    if lacking := [factor.column for factor in fit.sample.derived if factor.column not in dataset.names]:
        raise InputError(
            f"The model has terms over time, such as “{lacking[0]}”, which “{dataset.name}” does not hold. "
            "To predict later times, add them to the data with empty counts, and ask for a forecast."
        )
    frame = file_frame(inputs, dataset)
    complete, outside = np.ones(dataset.n_rows, bool), np.zeros(dataset.n_rows, bool)
    warnings = []

    def warn(rows: Mask, what: str) -> None:
        if rows.any():
            warnings.append(f"In {rows_phrase(dataset.row_numbers[rows])}, {what}.")

    for own in inputs:
        values = frame.columns[own.name]
        empty, beyond = np.isnan(values), own.outside(values)
        warn(empty, f"“{own.name}” is missing, so there is no prediction")
        warn(beyond, f"“{own.name}” is outside the fitted rows ({own.fitted_range}): an extrapolation")
        complete, outside = complete & ~empty, outside | beyond
    if not complete.any():
        raise InputError(f"No row of “{dataset.name}” has every value that the model needs. {warnings[0]}")
    table = np.full((len(_TITLES), dataset.n_rows), np.nan)
    table[:, complete] = predict(fit, frame.take(np.flatnonzero(complete)), progress)
    warn(complete & np.isnan(table[0]), f"there is no prediction: {UNDETERMINED}")
    label = fit.model.short_label
    columns = [
        Column(f"{label} {title}", Kind.NUMBER, line) for title, line in zip(_TITLES, table, strict=True)
    ]
    if (totals := fit.sample.totals_in(frame)) is not None:
        columns.insert(0, Column(f"{label} predicted proportion", Kind.NUMBER, table[0] / totals))
    for name, is_seen in seen_groups(fit, frame).items():
        kinds = np.where(complete, is_seen, np.nan)
        columns.append(Column(f"{name} predicted as", Kind.CATEGORY, kinds, ("new group", "fitted group")))
        if is_seen.any():
            warn(complete & ~is_seen, f"“{name}” is no fitted group, so the prediction averages over groups")
        else:
            warnings.append(
                f"No row is in a fitted group of “{name}”, so the predictions average over groups."
            )
    flags = np.where(complete, outside, np.nan)
    return [*columns, Column("extrapolated", Kind.CATEGORY, flags, ("no", "yes"))], warnings


def recoded_like(rows: Dataset, edits: Sequence[Edit]) -> Dataset:
    """A second file with the fitted data's computed columns, merged levels and codes for missing values."""
    for edit in edits:
        # One that does not apply leaves the file as it is, and `file_frame` then names what is lacking.
        with suppress(InputError):
            if isinstance(edit, MergeLevels):
                rows = apply_edits(rows, [Waiting(edit)])
            elif isinstance(edit, ComputeColumn | RemoveComputed | DeclareMissing | ChangeKind | Waiting):
                rows = apply_edits(rows, [edit])
    return rows


def file_frame(inputs: Sequence[Input], dataset: Dataset) -> Frame:
    """Every row of a second file; NaN where a cell is empty. Errors do not point at the window's table."""
    places = {own.name: find_level(dataset.names, own.name) for own in inputs}
    if missing := [own.name for own in inputs if places[own.name] is None and not own.is_random]:
        columns = "column" if len(missing) == 1 else "columns"
        raise InputError(
            f"“{dataset.name}” lacks the {columns} {quoted_list(missing)}, which the model needs."
        )
    try:
        values = {
            own.name: np.full(dataset.n_rows, NEW_GROUP)
            if (place := places[own.name]) is None
            else _coded(own, dataset, dataset.columns[place])
            for own in inputs
        }
    except InputError as error:
        raise InputError(f"In “{dataset.name}”: {error}") from None
    return Frame(dataset.n_rows, values)


def _coded(own: Input, dataset: Dataset, given: Column) -> Floats:
    same_kind = given.kind is own.column.kind or (given.is_numeric and own.column.is_numeric)
    if same_kind and not own.levels:
        refuse_text(dataset, given, np.ones(dataset.n_rows, bool))
        if (wrong := own.impossible(given.values)).any():
            raise cell_error(dataset, given, np.flatnonzero(wrong), own.why_impossible)
        return given.values
    # Among numbers, a level such as “10+” was read as a bad cell.
    filled = ~np.isnan(given.values)
    distinct, found = np.unique(given.values[filled], return_inverse=True)
    texts = {given.format(value): code for code, value in enumerate(distinct)}
    codes = np.full(dataset.n_rows, np.nan)
    codes[filled] = np.array([texts[given.format(value)] for value in distinct], float)[found]
    for row, text in given.bad_cells.items():
        codes[row] = texts.setdefault(text, len(distinct) + len(texts))
    table = np.full(len(distinct) + len(texts), np.nan)
    for text, code in texts.items():
        try:
            if given.kind is Kind.DATE and own.column.is_numeric:
                raise InputError("The model needs a number here.")
            # The row of an unseen group gets no prediction, and a warning.
            is_unseen = own.is_group and own.level(text) is None
            table[code] = NEW_GROUP if is_unseen else own.parse(text)
        except InputError as error:
            raise cell_error(dataset, given, np.flatnonzero(codes == code), str(error)) from None
    coded = take_codes(table, codes)
    return np.where(np.isnan(coded), NEW_GROUP, coded) if own.is_random else coded
