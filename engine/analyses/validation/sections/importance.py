"""Which columns the predictions rest on."""

from collections.abc import Iterator

from engine.analyses.validation.charts import importance_chart
from engine.analyses.validation.entries import Entry
from engine.analyses.validation.importance import MOST_REPEATS, SHUFFLED_OBSERVATIONS
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.notes import featured, omitted
from engine.labels import label_of, named
from engine.progress import Progress
from engine.report.document import Block, Figure, Format, Heading, Paragraph, Row, Table
from engine.report.references import cite
from engine.report.wording import capitalised, rounded, sentences
from engine.wording import joined

_MOST_METHODS, _MOST_DRAWN = 6, 20
_METHOD = (
    f"Importance was the rise in test RMSE on permuting a column{cite('Breiman 2001')}, with up to "
    f"{MOST_REPEATS} permutations and {SHUFFLED_OBSERVATIONS:,} permuted rows for each column."
)
_NOTICEABLE = 0.01
"""A rise in RMSE, as a share of it."""
_WORTH_NAMING = 0.2
"""A share of the largest excess of a learner's importance over a model's. Smaller excesses are noise."""


def importance_blocks(result: ValidationResult, progress: Progress) -> Iterator[Block]:
    best, entries = result.ranking[0], featured(result, _MOST_METHODS)
    columns = sorted(result.plan.shuffled_together, key=lambda name: -best.importance.get(name, 0))
    yield Paragraph(sentences(_leaders(best), _missed(result)))
    yield Paragraph(
        "Importance is the rise in RMSE when a column’s values are shuffled among the test rows. Near zero "
        "or below, the method makes no use of the column. It shows what predicts, not what causes, and "
        "columns that carry the same information can hide one another."
    )
    drawn = columns[:_MOST_DRAWN]
    caption = "Permutation importance" + (f" of the first {len(drawn)} columns" if drawn != columns else "")
    yield Figure(caption, importance_chart(entries, drawn), "Each panel has its own scale.", key="importance")
    headings = (Heading("Column"), *(Heading(entry.method.short_label, Format.NUMBER) for entry in entries))
    rows = tuple(
        Row((label_of(name), *(_shown(entry.importance.get(name), best) for entry in entries)))
        for name in columns
    )
    note = "A column is shuffled whole: its levels, transforms, interactions and lags move with it."
    note = sentences(note, omitted(result, entries))
    yield Table("Rise in test RMSE when a column is shuffled", headings, rows, note, method=_METHOD)


def _shown(value: float | None, best: Entry) -> float | None:
    """Without digits that are far below the noise of shuffling."""
    return 0.0 if value is not None and abs(value) < 1e-4 * (best.test.rmse or 0) else value


def _relied_on(entry: Entry) -> dict[str, float]:
    """The columns whose shuffling does noticeable harm, from the most important."""
    floor = _NOTICEABLE * (entry.test.rmse or 0)
    ordered = sorted(entry.importance.items(), key=lambda pair: -pair[1])
    return {column: rise for column, rise in ordered if rise > floor}


def _leaders(best: Entry) -> str:
    name = capitalised(best.mention)
    if not (columns := list(_relied_on(best).items())):
        return f"{name}, which has the smallest error, makes little use of any one column."
    (first, value), others = columns[0], [named(column) for column, _ in columns[1:4]]
    return (
        f"{name}, which has the smallest error, relies most on {named(first)}: shuffling it raises the RMSE "
        f"by {rounded(value, 2)}."
    ) + (f" Next {'come' if len(others) > 1 else 'comes'} {joined(others)}." if others else "")


def _missed(result: ValidationResult) -> str:
    better = [gain for gain in result.gains if gain.finding == "better"]
    if not better:
        return ""
    gain = max(better, key=lambda gain: gain.difference.mean)
    model = gain.model.importance
    excess = {
        name: rise - model.get(name, 0)
        for name, rise in _relied_on(gain.learner).items()
        if rise > 2 * model.get(name, 0)
    }
    columns = [named(name) for name, rise in excess.items() if rise > _WORTH_NAMING * max(excess.values())]
    if not columns:
        return ""
    return (
        f"{capitalised(gain.learner.mention)} makes far more of {joined(columns, most=4)} than "
        f"{gain.model.mention} does, so try a square, a logarithm or an interaction there."
    )
