"""What tables call a comparison, and the scale of a mean."""

from engine.analyses.regression.sections.words.ratio_words import bare_value, unit
from engine.fitting.fit import Fit
from engine.inference.effects.overall import is_proportional
from engine.inference.effects.rates import Scale
from engine.inference.effects.ratios import Change, Comparison
from engine.labels import label_of, unit_of, with_unit
from engine.report.vocabulary import vocabulary
from engine.wording import joined

_TIMES = " × "
_SPANS_OF_TIME = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")


def ratio_kind(fit: Fit, many: bool = False, of_means: bool = False) -> str:
    """Of `overall_ratios`, or of any two adjusted means."""
    kind = vocabulary(fit).overall_ratio if of_means or not is_proportional(fit) else vocabulary(fit).ratio
    return kind.replace("ratio", "ratios") if many else kind


def change_words(fit: Fit, change: Change) -> str:
    """ "yes vs no", "per 10 kg", "per doubling"."""
    if change.kind != "between":
        return f"per {unit(fit, change) or 'unit'}"
    return " vs ".join(bare_value(fit, change.column, value) for value in (change.after, change.before))


def comparison_words(fit: Fit, comparison: Comparison) -> tuple[str, str]:
    """What is compared, and how: "smoker, where age is 35-44" and "yes vs no"."""
    subject = _TIMES.join(label_of(change.column) for change in comparison.changes)
    held = [
        f"{label_of(name)} is {bare_value(fit, name, at)}" for name, at in sorted(comparison.held.items())
    ]
    steps = [change_words(fit, change) for change in comparison.changes]
    how = _TIMES.join(f"({step})" for step in steps) if steps[1:] else steps[0]
    return f"{subject}, where {joined(held)}" if held else subject, how


def per_words(scale: Scale) -> str:
    """ "per 1,000 person-years"; empty for counts."""
    if not scale.exposure:
        return ""
    label, own_unit = label_of(scale.exposure), unit_of(scale.exposure)
    if scale.per == 1 and not own_unit and label.casefold().removeprefix("person-") in _SPANS_OF_TIME:
        return f"per {label[:-1]}"
    if scale.per == 1:
        return (
            f"per {with_unit(scale.exposure, '1').removeprefix('1 ')}" if own_unit else f"per unit of {label}"
        )
    return f"per {scale.per:,.15g} {own_unit or label}"


def mean_title(fit: Fit, scale: Scale) -> str:
    """For an axis: "Mean visits", or "deaths per 1,000 years"."""
    outcome = label_of(fit.sample.formula.outcome)
    if scale.is_proportion:
        return f"Proportion of {outcome}"
    return f"{outcome} {per_words(scale)}" if scale.exposure else f"Mean {outcome}"


def mean_noun(scale: Scale) -> str:
    return "proportion" if scale.is_proportion else "rate" if scale.exposure else "mean"


def scale_note(scale: Scale) -> str:
    if scale.is_proportion and scale.factor != 1:
        return "A proportion is the sum of the expected counts over the sum of the totals."
    if not scale.exposure:
        return ""
    return f"Rates are {per_words(scale)}: the expected total over the total exposure."
