"""Which rows an analysis used, and why it left out the others."""

from collections.abc import Sequence

import numpy as np

from engine.data.dataset import Dataset
from engine.formula.description import Factor
from engine.formula.sample import Sample
from engine.labels import named
from engine.report.wording import percent, sentences
from engine.spec import ModelSpec
from engine.timeseries.timeline import Arranged
from engine.wording import counted, joined, quoted


def data_line(dataset: Dataset, n: int) -> str:
    """A report's subtitle."""
    return f"{counted(n, 'observation')} from {dataset.name}"


def rows_used(arranged: Arranged, spec: ModelSpec) -> str:
    dataset, sample = arranged.sample.dataset, arranged.sample
    included = dataset.passing
    used, gaps = len(sample.y), []
    if sample.n_dropped:
        missing = {
            name: int(np.isnan(dataset.column(name).values[included]).sum())
            for name in sample.formula.columns(spec)
        }
        ranked = sorted(filter(missing.get, missing), key=lambda name: -missing[name])
        gaps = [named(name) + (f" ({missing[name]:,})" if len(ranked) > 1 else "") for name in ranked]
    filtered = dataset.n_rows - int(included.sum())
    timeline, held_out = arranged.timeline, arranged.held_out
    no_past, held = timeline.no_past if timeline else 0, len(held_out.y) if held_out else 0
    rest = dataset.n_rows - filtered - sample.n_dropped - used - no_past - held
    sizes = [
        size for size, name in (("weight", spec.weights), ("total", spec.out_of)) if isinstance(name, str)
    ]
    lack = "lacks" if no_past == 1 else "lack"
    reasons = [
        f"{filtered:,} by the filter" if filtered else "",
        f"{sample.n_dropped:,} for a missing value of {joined(gaps, 'or', most=8)}" if gaps else "",
        f"{rest:,} for a {' or '.join(sizes)} of zero" if rest and sizes else "",
        f"{no_past:,} that {lack} the earlier values for the lags" if no_past else "",
        f"the last {held:,}, held out to test predictions" if held else "",
    ]
    total = dataset.n_rows
    share = f"all {counted(used, 'row')}" if used == total else f"{used:,} of the {total:,} rows"
    return sentences(
        f"The analysis uses {share} of {quoted(dataset.name)}.",
        f"Left out of every model: {'; '.join(filter(None, reasons))}." if any(reasons) else "",
        _weighting(sample, spec.weights) if spec.weights else "",
        f"The outcome is {outcome_words(sample)}." if sample.has_total else "",
        f"The exposure is {named(spec.exposure)}." if spec.exposure else "",
        f"The offset is {named(spec.offset)}." if spec.offset else "",
        _top_coding(sample) if sample.is_top_coded else "",
    )


def _top_coding(sample: Sample) -> str:
    at_top = sample.total(sample.y == sample.top)
    return (
        f"The outcome is top-coded: {counted(round(at_top), 'observation')} ({percent(at_top / sample.n)}) "
        f"{'is' if round(at_top) == 1 else 'are'} known only to be {sample.top:,} or more."
    )


def top_coding_method(sample: Sample) -> str:
    if not sample.is_top_coded:
        return ""
    return (
        f"Counts of {sample.top:,} or more were right-censored, each adding the probability of that range to "
        "the likelihood. Ratios, effects and predictions are for the uncensored count."
    )


def outcome_words(sample: Sample) -> str:
    """With its total, if it has one."""
    outcome, total = named(sample.formula.outcome), sample.out_of
    if total is None or total == 1:
        return f"{outcome} as 1 against 0" if total else outcome
    return f"{outcome} out of {named(total) if isinstance(total, str) else f'{total:,}'}"


def _weighting(sample: Sample, column: str) -> str:
    if not sample.has_sampling_weights:
        return f"Weighted by {named(column)}, they stand for {counted(sample.n, 'observation')}."
    return (
        f"They have the sampling weights {named(column)}, scaled to average 1, so estimates and frequencies "
        f"describe the population. Being unequal, the weights make them worth about "
        f"{counted(round(sample.n / sample.design_effect), 'equal row')}."
    )


def rows_for_methods(
    dataset: Dataset, sample: Sample, n: float, weights: str | None = None, set_aside: Sequence[str] = ()
) -> str:
    """`n` observations remain of the sample once those named in `set_aside` are left out."""
    dropped = [f"{counted(sample.n_dropped, 'row')} with missing values"] if sample.n_dropped else []
    text = f"The analysis used {counted(n, 'observation')}"
    if weights and sample.has_sampling_weights:
        text += f" (with {named(weights)} as sampling weights, scaled to a mean of 1)"
    elif weights:
        text += f" ({counted(len(sample.y), 'row')}, with {named(weights)} as frequency weights)"
    if not dataset.passing.all():
        text += " from a filtered subset of the data"
    if omissions := joined([*dropped, *set_aside]):
        text += f", after leaving out {omissions}"
    return f"{text}."


def offset_phrase(offsets: Sequence[Factor]) -> str:
    """Such as: the log of “hours”."""
    return joined([f"the log of {named(own.column)}" if own.is_log else named(own.column) for own in offsets])
