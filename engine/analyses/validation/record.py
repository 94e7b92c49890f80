"""A validation as a JSON record."""

from dataclasses import asdict

from engine.analyses.validation.entries import Attempt, Entry
from engine.analyses.validation.gains import Gain
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.notes import all_notes, design_notes, entry_notes
from engine.inference.scores import Scores
from engine.report.fields import Record


def validation_record(result: ValidationResult) -> Record:
    plan = result.plan
    return {
        "n": result.sample.n,
        "n_dropped": result.sample.n_dropped,
        "best": result.ranking[0].name,
        "notes": (*design_notes(plan), *all_notes(result)),
        "kept_together": plan.grouping.cluster,
        "ordered_by": plan.grouping.time,
        "folds": [
            {"fold": tested.number, "n_train": tested.n_train, "n_test": round(tested.weights.sum())}
            for tested in plan.tested
        ],
        "scores": [_entry(entry) for entry in result.entries],
        "gains": [_gain(gain) for gain in result.gains],
        "importance": [
            {"name": entry.name, "term": column, "value": value}
            for entry in result.entries
            for column, value in entry.importance.items()
        ],
    }


def _entry(entry: Entry) -> Record:
    return {
        "name": entry.name,
        "status": entry.status,
        **asdict(entry.test),
        "train": asdict(entry.train),
        "sd": asdict(entry.spread),
        "folds": [
            asdict(attempt.test) | {"k": attempt.k}
            if isinstance(attempt, Attempt)
            else asdict(Scores()) | {"k": None}
            for attempt in entry.attempts
        ],
        "capped_at": entry.capped_at,
        "seconds": entry.seconds,
        "notes": [f"{entry.method.short_label} {note}" for note in entry_notes(entry)],
    }


def _gain(gain: Gain) -> Record:
    return {
        "name": gain.learner.name,
        "against": gain.model.name,
        "gain": gain.share,
        "interval": gain.interval,
        "statistic": gain.difference.statistic,
        "df": gain.difference.df,
        "p": gain.p,
        "finding": gain.finding,
    }
