"""Sentences for what is unusual in a fit: which edge it is on, in which column, and what to do."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.arrays import Mask
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.added_terms import added_terms, spline_coefficients
from engine.fitting.estimate import Estimate
from engine.fitting.fit import FEWEST_INFLATED_ROWS, Fit
from engine.fitting.random import LARGEST_SD, VarianceComponent
from engine.fitting.words import wording_of
from engine.formula.words import group_label
from engine.labels import named, named_list
from engine.structures.catalogue import ZERO, K
from engine.wording import counted, quoted, quoted_list

PART_NAMES = {COUNT: "count part", ZERO: "zero part", K: "spike part", DISPERSION: "dispersion"}
_BEYOND_THE_DATA = 1_000
_LARGEST_INTEGRATION_ERROR = 0.01
_VANISHING = -7.0  # a log mean


def notes_on(fit: Fit) -> tuple[str, ...]:
    notes = [*_lost_spikes(fit), *_dispersion_edge(fit), *_parts(fit), *_spurious(fit), *_runaway(fit)]
    notes += _dispersion_terms(fit, is_result=False)
    return tuple(dict.fromkeys([*notes, *singular_notes(fit), *_integration(fit)]))


def plain_notes(fit: Fit) -> Iterator[str]:
    """What is a result, or usual in a panel, and so no cause for concern."""
    yield from _dispersion_terms(fit, is_result=True)
    if not (fixed := fit.fixed):
        return
    for own in fixed.columns:
        if count := int(own.only_zeros.sum()):
            rows = counted(int(own.only_zeros[own.groups.codes].sum()), "row")
            yield (
                f"The outcome is always 0 in {count:,} of the {own.groups.count:,} levels of "
                f"{named(own.groups.name)} ({rows}). Such a level’s effect is infinite, so its rows are "
                "fitted exactly and say nothing about the predictors; the estimates stand."
            )
    if (kind := fit.model.family.dispersion) and not fixed.has_long_groups:
        yield (
            f"With about {counted(round(fixed.rows_each), 'row')} for each fixed effect, {kind.symbol} "
            "understates the spread of the counts, and model-based errors are too small."
        )


def remarks_on(fit: Fit) -> Iterator[str]:
    """Why the status is “boundary” where the edge is that of an added term. This is no warning."""
    added = added_terms(fit)
    for part in fit.limit.parts:
        names = _named([estimate for estimate in fit.estimates if estimate.part == part], "edge")
        if names and added.issuperset(names):
            yield (
                f"In the {PART_NAMES[part]}, the fit is best with {_listed(fit, names)} at a limit. "
                "The other estimates stand."
            )


def singular_note(fit: Fit, own: VarianceComponent) -> str:
    where = f" in the {PART_NAMES[own.part]}" if len(fit.model.parts) > 1 else ""
    group, names = _group(own), _listed(fit, own.names)
    if own.has_vanished:
        what = "" if own.names == ("Intercept",) else f" of {names}"
        return (
            f"The groups of {group} differ no more than chance would make them{where}: the fit is "
            f"best with a standard deviation{what} of 0, where it equals the model without that random term."
        )
    if len(own.names) == 2 and (correlation := own.correlation(1)):
        return (
            f"Across the groups of {group}, {names} have a correlation of "
            f"{'+1' if correlation > 0 else '−1'}{where}: the data show only one way in which the groups "
            "differ. The other estimates stand. The model without the random slope may be enough."
        )
    return (
        f"Across the groups of {group}, one of {names} follows exactly from "
        f"the others{where}. The other estimates stand. Fewer random slopes may be enough."
    )


def singular_notes(fit: Fit) -> list[str]:
    return [singular_note(fit, own) for own in fit.random if own.is_singular]


def _integration(fit: Fit) -> Iterator[str]:
    for own in (component for component in fit.random if component.is_unbounded):
        yield (
            f"In the {PART_NAMES[own.part]}, the groups of {_group(own)} are close to all or nothing: their "
            f"standard deviation would pass the limit of {LARGEST_SD:g}, so it has no estimate, and the "
            "sizes of that part’s coefficients mean nothing. Take the random term out of that part."
        )
    if fit.integration_error > _LARGEST_INTEGRATION_ERROR:
        yield (
            "The integral over the random effects did not settle, so the log-likelihood is uncertain by "
            f"about {fit.integration_error:.2g}."
        )


def _extra(fit: Fit, part: str) -> str:
    return "extra zeros" if part == ZERO else f"extra values of {fit.k}"


def _lost_spikes(fit: Fit) -> Iterator[str]:
    for part in fit.model.parts:
        if part not in fit.limit.parts:
            value = 0 if part == ZERO else fit.k
            cause = f"The data show no {_extra(fit, part)}"
            if not (fit.sample.y == value).any():
                cause = f"The outcome is never {value}"
            yield (
                f"{cause}: the fit is best with no inflation (π = 0), so the {PART_NAMES[part]} has no "
                f"estimates and this model equals the {fit.limit.label} model. Use that one."
            )


def _spurious(fit: Fit) -> Iterator[str]:
    if fit.is_spurious:
        yield (
            f"The inflation only singles out fewer than {FEWEST_INFLATED_ROWS} rows, which is no evidence "
            "of a second process. Check those rows, or take the predictors out of that part."
        )


def _runaway(fit: Fit) -> Iterator[str]:
    """The likelihood does not hold down the mean of a row that a spike explains."""
    if not fit.limit.structure.spikes or fit.sample.has_total:
        return
    limit = _BEYOND_THE_DATA * fit.sample.tally.values[-1]
    if not (fit.random or fit.designs.offsets):  # a bound saves a pass over the rows
        basis, theta = fit.basis(COUNT), fit.coordinates.theta[fit.coordinates.spans[COUNT]]
        level = theta @ basis.constant if basis.has_constant else 0.0
        if level + basis.reach * np.linalg.norm(theta - level * basis.constant) < np.log(limit):
            return
    predictive = fit.predictive().uncensored
    far = np.flatnonzero(predictive.at.eta > fit.limit.family.link(limit))
    at_spike = far[np.isin(fit.sample.y[far], predictive.distribution.spikes)]
    wild = int(np.sum(predictive.take(at_spike).mean() > limit))
    if wild:
        yield (
            f"In {counted(wild, 'row')} the fitted mean is over {_BEYOND_THE_DATA:,} times the largest "
            "count, so this model’s means and effects cannot be trusted. Use fewer terms, or look for "
            "extreme predictors."
        )


def _dispersion_edge(fit: Fit) -> Iterator[str]:
    dispersion, kind = fit.dispersion, fit.model.family.dispersion
    if kind is None:
        return
    if DISPERSION not in fit.spans:
        other = "" if fit.sample.has_total else ", or the COM-Poisson for counts that vary even less"
        yield (
            f"No overdispersion is left to model: the fit is best at {kind.symbol} = 0, where it equals the "
            f"{fit.limit.label} model. Use that one{other}."
        )
    elif dispersion is None or dispersion.state != "edge":
        return
    elif fit.sample.has_total:
        yield (
            f"Each row is close to all or nothing, so {kind.symbol} has no estimate below 1. A row then "
            "tells no more than one trial does: analyse it as 0 or 1."
        )
    elif kind.rises_with_spread and _at_series_limit(fit):
        yield (
            f"The positive counts are so skewed that the fit is best as {kind.symbol} grows without limit "
            f"(the log-series distribution). {kind.symbol} and the count part’s intercept have no estimates; "
            "the slopes stand."
        )
    elif dispersion.estimate == 0:
        yield (
            f"The counts vary more than this family can allow: the fit is best at {kind.symbol} = 0, the "
            "geometric distribution. Use a negative binomial."
        )
    else:
        yield (
            f"The counts hardly vary, so {kind.symbol} has no finite estimate. A count model may not suit an "
            "outcome that takes so few values."
        )


def _dispersion_terms(fit: Fit, is_result: bool) -> Iterator[str]:
    """Predictors can take the dispersion to its edge in some rows. No extra spread there is a result."""
    names = _named([estimate for estimate in fit.estimates if estimate.part == DISPERSION], "edge")
    if not (kind := fit.limit.family.dispersion) or not names:
        return
    rows = _rows_at_edge(fit, DISPERSION)
    has_vanished = bool(np.all(np.asarray(fit.predictive().at.phi)[rows] < 0))
    if is_result != (has_vanished and not kind.poisson_inside):
        return
    where, advice = _where(fit, rows, list(fit.sample.formula.dispersion.columns), DISPERSION)
    without = f"in the dispersion, {_listed(fit, names)} {'have' if names[1:] else 'has'} no finite estimate"
    if is_result:
        plain = (fit.limit.family.nested or fit.limit.family).label
        yield (
            f"The fit is best with {kind.symbol} = 0 {where}: those counts vary no more than a {plain} "
            f"allows. So {without}; the other estimates stand."
        )
    else:
        yield f"The fit is best with {kind.symbol} at its limit {where}. So {without}. {advice}"


def _at_series_limit(fit: Fit) -> bool:
    return fit.model.structure.truncated and fit.phi > 5 and fit.sample.y.max() > 1


def _parts(fit: Fit) -> Iterator[str]:
    added = added_terms(fit)
    for part in fit.parts:
        every = [estimate for estimate in fit.estimates if estimate.part == part]
        own = [estimate for estimate in every if estimate.term not in added]
        if names := _named(own, "collinear"):
            cause = "constant, or a linear combination of earlier terms, in the rows used."
            if fixed := list(fit.designs.fixed):
                cause = (
                    f"constant within each level of {named_list(fixed, 'or')}, or a combination of the "
                    "fixed effects and earlier terms. Only what changes within a level can be estimated."
                )
            verb = "are" if _subjects(fit, names)[1:] else "is"
            yield f"{_listed(fit, names)} {verb} left out as collinear: {cause}"
        if part in fit.limit.parts and _named(own, "edge"):
            yield from _separation(fit, part, _named(every, "edge"))
        if names := _named(own, "weak"):
            yield (
                f"The data say almost nothing about {_listed(fit, names)} in the {PART_NAMES[part]}, so "
                "the size of the estimate means nothing. Use fewer terms there, or a simpler model."
            )
        if names := [e.term for e in own if e.estimate is not None and e.se is None]:
            yield (
                f"There is no robust error for {_listed(fit, names)}: it rests on too few rows or clusters."
            )


def _listed(fit: Fit, names: Sequence[str]) -> str:
    return quoted_list(_subjects(fit, names))


def _subjects(fit: Fit, names: Sequence[str]) -> list[str]:
    """A curve is named once for all its coefficients, and in part for some of them."""
    words, listed = wording_of(fit), set(names)
    unlisted = {words[name] for name in spline_coefficients(fit) - listed}
    labels = dict.fromkeys(words[name] for name in names)
    return [f"part of {label}" if label in unlisted else label for label in labels]


def _group(own: VarianceComponent) -> str:
    return quoted(group_label(own.term.group))


def _named(estimates: list[Estimate], state: str) -> list[str]:
    return [estimate.term for estimate in estimates if estimate.state == state]


def _separation(fit: Fit, part: str, names: list[str]) -> Iterator[str]:
    dispersion_at_edge = fit.dispersion is not None and fit.dispersion.state == "edge"
    if part == COUNT and names == ["Intercept"] and dispersion_at_edge and DISPERSION in fit.spans:
        return
    rows = _rows_at_edge(fit, part)
    terms = [
        term for term, span in fit.design(part).spans() if set(fit.design(part).names[span]) & set(names)
    ]
    columns = list(dict.fromkeys(factor.column for term in terms for factor in term.factors))
    where, advice = _where(fit, rows, columns, part)
    yield (
        f"{_what(fit, part, rows)} {where}. So in the {PART_NAMES[part]}, {_listed(fit, names)} "
        f"{'has' if len(_subjects(fit, names)) == 1 else 'have'} no finite estimate; the other "
        f"estimates stand. {advice}"
    )


def _rows_at_edge(fit: Fit, part: str) -> Mask:
    flat, basis = fit.coordinates.flat[fit.coordinates.spans[part]], fit.basis(part)
    # A blend with irrational weights moves every row that any flat direction moves.
    moved = np.empty(basis.n_rows)
    moved[basis.order] = np.abs(basis.times(flat @ np.sqrt(np.arange(flat.shape[1]) + np.pi)))
    return moved > 1e-5 * float(moved.max())


def _what(fit: Fit, part: str, rows: Mask) -> str:
    y = fit.sample.y[rows]
    if part == COUNT:
        if (totals := fit.sample.totals) is not None and y.any():
            if (y == totals[rows]).all():
                return "The outcome always equals its total"
            if ((y == 0) | (y == totals[rows])).all():
                return "Whether the outcome is 0 or its total is predicted perfectly"
        if y.min() == y.max():
            return f"The outcome is always {y[0]:.0f}{' or more' if y[0] == fit.sample.top else ''}"
        if fit.model.structure.truncated:
            name = fit.model.family.truncated_limit
            limit = f" ({name})" if name else ""
            return f"The positive counts are so skewed that the fit is best as μ shrinks to 0{limit}"
        return "The fit is best with the count part’s mean at its limit"
    value = 0 if part == ZERO else fit.k
    if (y == value).all():
        return f"The outcome is always {value}"
    if not (y == value).any():
        return f"The outcome is never {value}"
    predictive = fit.predictive()
    if not fit.model.structure.truncated:  # where the count part gives only zeros too, π is arbitrary
        rows = rows & ((fit.sample.y > 0) | (predictive.at.eta > _VANISHING))
    if predictive.spike_shares()[part][rows].max() < 1e-3:
        return f"There are no {_extra(fit, part)}"
    return f"The {'zeros' if fit.model.structure.truncated else _extra(fit, part)} are predicted perfectly"


def _where(fit: Fit, rows: Mask, columns: list[str], part: str) -> tuple[str, str]:
    """Which rows they are, by level if that describes them, and what the user can do."""
    count = int(fit.sample.total(rows))
    if not columns:
        return "in the rows used", "Use a simpler model."
    covered, places = np.zeros(len(rows), bool), []
    for name in columns:
        values = fit.sample.frame.columns[name]
        inside = np.setdiff1d(values[rows], values[~rows])
        if inside.size and not rows.all() and (name in fit.designs.levels or inside.size == 1):
            covered |= np.isin(values, inside)
            labels = [fit.sample.dataset.column(name).format(value) for value in inside]
            places.append(f"{named(name)} is {quoted_list(labels, 'or')}")
    if places and (covered == rows).all():
        return (
            f"where {' or '.join(places)} ({counted(count, 'row')})",
            "Merge that level with another, or leave those rows out."
            if part == COUNT
            else f"Merge that level with another, or take the column out of the {PART_NAMES[part]}.",
        )
    scope = "by" if rows.all() else f"in {counted(count, 'row')} marked out by"
    return (
        f"{scope} {named_list(columns, most=4)}",
        f"Use fewer terms in the {PART_NAMES[part]}, or a simpler model.",
    )
