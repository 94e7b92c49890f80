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
_Statistics = dict[tuple[str, Format], list[float]]
"""A value for each group, by heading. The first is the one that the text compares."""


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


@dataclass(frozen=True, eq=False)
class _Outcome:
    name: str
    values: Floats
    """Proportions, if there is a total: counts out of different totals cannot be compared."""
    trials: Floats | None = None
    """Each row's total, times its weight."""

    @property
    def subject(self) -> str:
        return label_of(self.name) if self.trials is None else f"the proportion of {label_of(self.name)}"

    @property
    def title(self) -> str:
        return titled(self.name) if self.trials is None else f"Proportion of {label_of(self.name)}"


def describe_section(
    dataset: Dataset,
    outcome: str | None,
    predictors: Sequence[str],
    progress: Progress,
    weights: str | None = None,
    is_survey: bool = False,
    out_of: str | int | None = None,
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
        described = _described(dataset, column, out_of, sample)
        blocks += _outcome(described, tallied, sample)
        blocks += _groupings(described, chosen, sample, progress)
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


def _described(dataset: Dataset, column: Column, out_of: str | int | None, sample: _Sample) -> _Outcome:
    values = sample.values(column)
    if isinstance(out_of, str):
        total = dataset.column(out_of)
        totals = sample.values(total) if total.is_numeric else np.zeros(len(values))
    else:
        totals = np.full(len(values), float(out_of or 0))
    is_known = np.isfinite(values) & np.isfinite(totals) & (totals >= 1)
    trials = np.where(is_known, totals, 0) * (1 if sample.weights is None else sample.weights)
    if not trials.any():
        return _Outcome(column.name, values)
    return _Outcome(column.name, values / np.where(is_known, totals, np.nan), trials)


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


def _shown(value: float) -> float:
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


def _outcome(outcome: _Outcome, tallied: Tally, sample: _Sample) -> Iterator[Block]:
    """`tallied` has the counts, also where there is a total."""
    name, binned, drawn = outcome.name, bins(tallied), tallied
    reading = f"The mean is {format_number(tallied.mean)} and the variance {format_number(tallied.variance)}"
    if outcome.trials is not None:
        drawn, pooled = (Tally.of(outcome.values, weights) for weights in (sample.weights, outcome.trials))
        overall = format_number(pooled.mean, Format.PERCENT)
        reading = f"In all it is {pooled.mean * pooled.n:,.0f} of {pooled.n:,} ({overall})"
    if tallied.is_counts:
        reading += f"; {format_number(drawn.zero_share, Format.PERCENT)} of the values are zero"
    panels = histogram(bins(drawn), outcome.title), box_plot([drawn], ["All rows"], "", outcome.title)
    yield Subheading(f"The outcome, {label_of(name)}")
    yield Figure(f"Histogram and box plot of {outcome.subject}", Chart(panels), reading + ".", key="outcome")
    shares = binned.frequencies / tallied.n
    cumulative = np.cumsum(binned.frequencies) / tallied.n
    lines = zip(binned.labels, binned.frequencies, shares, cumulative, strict=True)
    percents = ("Share", Format.PERCENT), ("Cumulative", Format.PERCENT)
    headings = _headings(titled(name), ("Frequency", Format.INTEGER), *percents)
    rows = tuple(Row((label, int(n), share, so_far)) for label, n, share, so_far in lines if n)
    yield Table(f"Frequencies of {label_of(name)}", headings, rows)


def _groupings(
    outcome: _Outcome, predictors: Sequence[Column], sample: _Sample, progress: Progress
) -> list[Block]:
    values = outcome.values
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
        names = list(map(column.format, largest))
        if outcome.trials is None:
            table = _counts_by_group(tallies)
        else:
            table = _proportions_by_group(
                tallies, tally_by_group(values, groups, largest.tolist(), outcome.trials)
            )
        shown.append(_by_group(outcome, column.name, names, tallies, table, note))
    return [Subheading("The outcome by group"), *(block for pair in shown for block in pair)] if shown else []


def _counts_by_group(tallies: Sequence[Tally]) -> _Statistics:
    return {
        ("Mean", Format.NUMBER): [own.mean for own in tallies],
        ("Variance", Format.NUMBER): [own.variance for own in tallies],
        ("Median", Format.NUMBER): [_shown(own.quantiles(0.5)[0]) for own in tallies],
        ("Max", Format.NUMBER): [_shown(own.values[-1]) for own in tallies],
    }


def _proportions_by_group(tallies: Sequence[Tally], by_trial: Sequence[Tally]) -> _Statistics:
    return {
        ("Proportion", Format.PERCENT): [own.mean for own in by_trial],
        ("Out of", Format.INTEGER): [own.n for own in by_trial],
        ("Median row", Format.PERCENT): [own.quantiles(0.5)[0] for own in tallies],
        ("At the total", Format.PERCENT): [own.shares[own.values == 1].sum() for own in tallies],
    }


def _by_group(
    outcome: _Outcome,
    grouping: str,
    names: Sequence[str],
    tallies: Sequence[Tally],
    table: _Statistics,
    note: str,
) -> tuple[Figure, Table]:
    (measure, form), levels = next(iter(table.items()))
    low, high = (f"{format_number(levels[at], form)} (“{names[at]}”)" for at in np.argsort(levels)[[0, -1]])
    figure = Figure(
        f"Box plots of {outcome.subject} by {label_of(grouping)}",
        Chart((box_plot(tallies, names, titled(grouping), outcome.title),), columns=1),
        f"The {measure.lower()}s run from {low} to {high}, before any adjustment. {note}".strip(),
        key=f"outcome by {grouping}",
    )
    lines = zip(names, tallies, *table.values(), strict=True)
    rows = tuple(Row((name, own.n, *numbers, own.zero_share)) for name, own, *numbers in lines)
    headings = _headings(titled(grouping), ("n", Format.INTEGER), *table, ("Zeros", Format.PERCENT))
    return figure, Table(f"Summary of {label_of(outcome.name)} by {label_of(grouping)}", headings, rows, note)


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
