"""Effects, adjusted means, rates and ratios in the JSON record."""

from collections.abc import Sequence
from dataclasses import asdict

from engine.analyses.regression.measures import crude_ratios, rates_by_group
from engine.analyses.regression.run import RegressionResult
from engine.fitting.fit import Failure, Fit
from engine.inference.effects.delta import lowest_mean
from engine.inference.effects.interactions import Interaction, interacting, interaction
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.means import (
    AdjustedMeans,
    Contrast,
    Tested,
    adjusted_means,
    contrasts,
    effect_levels,
)
from engine.inference.effects.overall import overall_ratios
from engine.inference.effects.rates import COUNTS, rate_scale
from engine.inference.effects.ratios import Change, Comparison, Ratio
from engine.progress import Progress
from engine.report.fields import Record, picked

ESTIMATE_FIELDS = ("term", "estimate", "se", "p", "interval", "df")


def effect_fields(fit: Fit | Failure, result: RegressionResult, progress: Progress) -> Record:
    """Of one model. They are counts unless the user has said what a rate is per."""
    if isinstance(fit, Failure):
        return {"effects_per": None, "effects": [], "categories": [], "interactions": []}
    is_rate = result.spec.per and result.spec.exposure
    scale = rate_scale(fit, result.spec.exposure, result.spec.per) if is_rate else COUNTS
    both_ways = [pair for one, other in interacting(fit) for pair in ((one, other), (other, one))]
    return {
        "effects_per": scale.per if scale.exposure else None,
        "effects": [
            picked(one.times(scale.factor), *ESTIMATE_FIELDS) for one in marginal_effects(fit, progress)
        ],
        "categories": [
            {
                "column": name,
                "sampled_rows": own.sampled_rows,
                **_levels(fit, own, contrasts(own), scale.factor),
            }
            for name, own in adjusted_means(fit, progress).items()
        ],
        "interactions": [
            record
            for pair in both_ways
            for record in _strata(fit, interaction(fit, *pair, progress), scale.factor)
        ],
    }


def _levels(fit: Fit, own: AdjustedMeans | None, compared: Sequence[Contrast], factor: float) -> Record:
    means = []
    if own:
        numbers = own.means.values, own.means.errors, *own.means.interval_above(lowest_mean(fit))
        lines = zip(own.levels.labels, *(factor * line for line in numbers), strict=True)
        means = [
            {"level": level, "estimate": mean, "se": se, "interval": ends} for level, mean, se, *ends in lines
        ]
    return {"means": means, "contrasts": [asdict(one.times(factor)) for one in compared]}


def _strata(fit: Fit, found: Interaction, factor: float) -> list[Record]:
    return [
        {
            "column": found.column,
            "within": found.within,
            "at": _value(fit, found.within, own.at),
            **_levels(fit, own.means, own.contrasts, factor),
            "slope": own.slope and own.slope.times(factor)._asdict(),
            "ratio": own.ratio and found.change and own.ratio._asdict() | _change(fit, found.change),
            "sampled_rows": found.sampled_rows,
        }
        for own in found.strata
    ]


def _value(fit: Fit, name: str, value: float) -> str | float:
    """A level or a date is text."""
    column = fit.sample.dataset.column(name)
    return value if column.is_numeric and name not in effect_levels(fit) else column.format(value)


def _change(fit: Fit, change: Change) -> Record:
    ends = [change.before, change.after]
    before, after = (_value(fit, change.column, end) for end in ends) if change.kind == "between" else ends
    return {"column": change.column, "kind": change.kind, "from": before, "to": after}


def measure_fields(result: RegressionResult, fit: Fit, progress: Progress) -> Record:
    """Of the model in focus."""
    per, crude = result.spec.per or 1, crude_ratios(fit, result, progress).ratios
    return {
        "per": per if result.spec.exposure else None,
        "rates": [
            {
                "column": own.levels.column.name,
                "level": level,
                "events": own.events[j],
                "exposure": own.exposure[j],
                **{name: per * getattr(own, name)[j] for name in ("rate", "low", "high")},
                "crude_ratio": own.crude_ratios[j],
            }
            for own in rates_by_group(result, fit, progress)
            if own.levels
            for j, level in enumerate(own.levels.labels)
        ],
        "ratios": [
            {
                **comparison_record(fit, own),
                "crude": ratio_record(crude.get(own)),
                "adjusted": ratio_record(ratio),
            }
            for own, ratio in overall_ratios(fit, progress).items()
        ],
    }


def comparison_record(fit: Fit, comparison: Comparison) -> Record:
    return {
        "changes": [_change(fit, change) for change in comparison.changes],
        "held": {name: _value(fit, name, value) for name, value in comparison.held.items()},
    }


def ratio_record(ratio: Ratio | None) -> Record | None:
    return Tested(ratio.value, ratio.interval, ratio.p)._asdict() if ratio else None
