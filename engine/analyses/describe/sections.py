"""The Describe section: what the data look like before any model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analyses.describe.charts import box_plot, histogram
from engine.analyses.describe.run import bins, correlations, tally_by_group
from engine.arrays import Floats, Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.data.tally import Tally
from engine.errors import InputError
from engine.labels import label_of, named, titled
from engine.plots.chart import Chart
from engine.progress import Progress
from engine.report.document import (
    Block,
    Cell,
    Figure,
    Format,
    Heading,
    Notice,
    Paragraph,
    Row,
    Section,
    Subheading,
    Table,
)
from engine.report.formatting import format_number
from engine.wording import counted

_MOST_COLUMNS = 300
_MOST_GROUPINGS = 6
_MOST_GROUPS = 30
_FEW_VALUES = 5
"""A numeric predictor with no more values than this also sorts the rows into groups."""
_LARGEST_MATRIX = 8
_MOST_PAIRS = 20


@dataclass(frozen=True, eq=False)
class _Sample:
    """The rows that pass the filter, with their weights."""

    kept: Mask | None
    weights: Floats | None
    n: float

    def values(self, column: Column) -> Floats:
        return column.values if self.kept is None else column.values[self.kept]

    def tally(self, column: Column) -> Tally:
        return Tally.of(self.values(column), self.weights)


def describe_section(
    dataset: Dataset,
    outcome: str | None,
    predictors: Sequence[str],
    progress: Progress,
    weights: str | None = None,
    is_survey: bool = False,
) -> Section:
    """Each row counts as often as the column `weights` says, unless those are a survey's weights."""
    sample = _sample(dataset, None if is_survey else weights)
    chosen = [dataset.column(name) for name in dict.fromkeys(predictors) if name != outcome]
    blocks: list[Block] = [*_opening(dataset, sample, weights), *_summaries(dataset, sample, progress)]
    if outcome is None:
        blocks.append(Notice("Choose an outcome to see its frequencies, histogram and box plots."))
    elif not (column := dataset.column(outcome)).is_numeric:
        blocks.append(
            Notice(f"{named(outcome)} is a {column.kind}. An outcome must hold numbers.", "warning")
        )
    elif (tallied := sample.tally(column)).n:
        blocks += _outcome(outcome, tallied)
        blocks += _groupings(column, chosen, sample, progress)
    blocks += _correlations(chosen, sample, progress)
    return Section("describe", "Describe", tuple(blocks))


def _sample(dataset: Dataset, weights: str | None) -> _Sample:
    kept = dataset.included
    if weights is None:
        return _Sample(kept, None, dataset.n_rows if kept is None else int(kept.sum()))
    column = dataset.column(weights)
    values = np.nan_to_num(column.values if kept is None else column.values[kept], posinf=-1)
    if not column.is_numeric or ((values < 0) | (np.floor(values) < values)).any():
        raise InputError(f"The weights in “{weights}” must be whole numbers from zero up.", weights)
    return _Sample(kept, values, float(values.sum()))


def _opening(dataset: Dataset, sample: _Sample, weights: str | None) -> Iterator[Block]:
    text = f"The data have {counted(dataset.n_rows, 'row')} and {counted(len(dataset.columns), 'column')}."
    if sample.kept is not None:
        text += f" Only the {sample.kept.sum():,} rows that pass the filter are described."
    if weights and sample.weights is None:
        text += f" The rows are described as sampled, without the weights in {named(weights)}."
    elif weights:
        text += f" Each row counts as often as {named(weights)} says, making {sample.n:,.0f} observations."
    if len(dataset.columns) > _MOST_COLUMNS:
        text += f" The first {_MOST_COLUMNS} columns are summarised."
    yield Paragraph(text)
    if flawed := [named(column.name) for column in dataset.columns if column.bad_cells]:
        names = ", ".join(flawed[:10]) + (" and others" if len(flawed) > 10 else "")
        yield Notice(
            f"Some cells of {names} need correcting. Until then they count as missing here.", "warning"
        )


def _headings(first: str, *others: tuple[str, Format]) -> tuple[Heading, ...]:
    return (Heading(first), *(Heading(*other) for other in others))


def _shown(value: float) -> Cell:
    """Whole values, such as the largest count, need no decimals."""
    return int(value) if float(value).is_integer() else float(value)


def _summaries(dataset: Dataset, sample: _Sample, progress: Progress) -> Iterator[Table]:
    rows: dict[Kind, list[Row]] = {Kind.NUMBER: [], Kind.CATEGORY: [], Kind.DATE: []}
    columns = dataset.columns[:_MOST_COLUMNS]
    for position, column in enumerate(columns):
        progress.report("Describing the data", position / len(columns))
        tallied = sample.tally(column)
        cells = (
            titled(column.name),
            int(tallied.n),
            int(sample.n - tallied.n),
            *_statistics(column, tallied),
        )
        rows[Kind.NUMBER if column.is_numeric else column.kind].append(Row(cells))
    sizes = ("n", Format.INTEGER), ("Missing", Format.INTEGER)
    numbers = [(title, Format.NUMBER) for title in ("Mean", "SD", "Min", "Median", "Max")]
    levels = [("Levels", Format.INTEGER), ("Most common", Format.TEXT), ("Its share", Format.PERCENT)]
    dates = [("Earliest", Format.TEXT), ("Latest", Format.TEXT)]
    for kind, caption, headings in (
        (Kind.NUMBER, "Counts and numbers", numbers),
        (Kind.CATEGORY, "Categories", levels),
        (Kind.DATE, "Dates", dates),
    ):
        if rows[kind]:
            yield Table(caption, _headings("Column", *sizes, *headings), tuple(rows[kind]))


def _statistics(column: Column, tallied: Tally) -> tuple[Cell, ...]:
    if column.is_numeric:
        return tallied.mean, tallied.variance**0.5, *map(_shown, tallied.quantiles(0, 0.5, 1))
    if column.kind is Kind.DATE:
        return tuple(map(column.format, tallied.values[[0, -1]])) if tallied.n else (None, None)
    if not tallied.n:
        return 0, None, None
    top = tallied.frequencies.argmax()
    return len(tallied.values), column.format(tallied.values[top]), tallied.frequencies[top] / tallied.n


def _outcome(name: str, tallied: Tally) -> Iterator[Block]:
    binned = bins(tallied)
    reading = f"The mean is {format_number(tallied.mean)} and the variance {format_number(tallied.variance)}"
    if tallied.is_counts:
        reading += f"; {format_number(tallied.zero_share, Format.PERCENT)} of the values are zero"
    panels = histogram(binned, titled(name)), box_plot([tallied], ["All rows"], "", titled(name))
    yield Subheading(f"The outcome, {label_of(name)}")
    yield Figure(f"Histogram and box plot of {label_of(name)}", Chart(panels), reading + ".", key="outcome")
    shares = binned.frequencies / tallied.n
    cumulative = np.cumsum(binned.frequencies) / tallied.n
    lines = zip(binned.labels, binned.frequencies, shares, cumulative, strict=True)
    percents = ("Share", Format.PERCENT), ("Cumulative", Format.PERCENT)
    headings = _headings(titled(name), ("Frequency", Format.INTEGER), *percents)
    rows = tuple(Row((label, int(n), share, so_far)) for label, n, share, so_far in lines if n)
    yield Table(f"Frequencies of {label_of(name)}", headings, rows)


def _groupings(
    outcome: Column, predictors: Sequence[Column], sample: _Sample, progress: Progress
) -> list[Block]:
    values = sample.values(outcome)
    shown: list[tuple[Figure, Table]] = []
    for column in predictors:
        progress.check()
        groups = np.where(np.isfinite(values), sample.values(column), np.nan)
        sizes = Tally.of(groups, sample.weights)
        if len(sizes.values) < 2 or (column.kind is not Kind.CATEGORY and len(sizes.values) > _FEW_VALUES):
            continue
        if len(shown) == _MOST_GROUPINGS:
            break
        largest = sizes.values[np.sort(np.argsort(-sizes.frequencies, kind="stable")[:_MOST_GROUPS])]
        tallies = tally_by_group(values, groups, largest.tolist(), sample.weights)
        total = len(sizes.values)
        note = f"The {_MOST_GROUPS} largest of {total:,} groups." if len(largest) < total else ""
        shown.append(_by_group(outcome.name, column.name, list(map(column.format, largest)), tallies, note))
    return [Subheading("The outcome by group"), *(block for pair in shown for block in pair)] if shown else []


def _by_group(
    outcome: str, grouping: str, names: Sequence[str], tallies: Sequence[Tally], note: str
) -> tuple[Figure, Table]:
    means = np.array([group.mean for group in tallies])
    low, high = (f"{format_number(means[at])} (“{names[at]}”)" for at in np.argsort(means)[[0, -1]].tolist())
    figure = Figure(
        f"Box plots of {label_of(outcome)} by {label_of(grouping)}",
        Chart((box_plot(tallies, names, titled(grouping), titled(outcome)),), columns=1),
        f"The means run from {low} to {high}, before any adjustment. {note}".strip(),
        key=f"outcome by {grouping}",
    )
    numbers = [(title, Format.NUMBER) for title in ("Mean", "Variance", "Median", "Max")]
    rows = (
        Row((name, int(t.n), t.mean, t.variance, *map(_shown, t.quantiles(0.5, 1)), t.zero_share))
        for name, t in zip(names, tallies, strict=True)
    )
    headings = _headings(titled(grouping), ("n", Format.INTEGER), *numbers, ("Zeros", Format.PERCENT))
    return figure, Table(
        f"Summary of {label_of(outcome)} by {label_of(grouping)}", headings, tuple(rows), note
    )


def _correlations(predictors: Sequence[Column], sample: _Sample, progress: Progress) -> Iterator[Block]:
    usable = [column for column in predictors if column.kind is not Kind.CATEGORY or len(column.levels) == 2]
    if len(usable) < 2:
        return
    names = [label_of(column.name) + (f": {column.levels[1]}" if column.levels else "") for column in usable]
    matrix = correlations([sample.values(column) for column in usable], sample.weights, progress)
    note = "Pearson’s r, on the rows where both are present."
    if len(usable) < len(predictors):
        note += " Only categories with two levels are included."
    yield Subheading("Correlations among predictors")
    if len(usable) <= _LARGEST_MATRIX:
        numbered = [(str(place + 1), Format.FIXED) for place in range(len(names) - 1)]
        rows = [
            Row((f"{place + 1}. {name}", *matrix[place, :place].tolist(), *[""] * (len(names) - 1 - place)))
            for place, name in enumerate(names)
        ]
        yield Table("Correlation matrix", _headings("Predictor", *numbered), tuple(rows), note)
        return
    first, second = np.triu_indices(len(names), 1)
    strongest = np.argsort(-np.abs(matrix[first, second]), kind="stable")[:_MOST_PAIRS]
    rows = [Row((names[first[at]], names[second[at]], matrix[first[at], second[at]])) for at in strongest]
    headings = _headings("Predictor", ("With", Format.TEXT), ("r", Format.FIXED))
    yield Table(f"The {len(rows)} strongest of {len(first):,} correlations", headings, tuple(rows), note)
