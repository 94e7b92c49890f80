"""Starting values: least squares, the nested models' optima, and tilted inflation parts."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from engine.arrays import Floats
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.optimum import Optimum
from engine.progress import Progress
from engine.structures.links import Link
from engine.structures.predictive import Predictive

Parts: TypeAlias = Mapping[str, Floats]
"""Whitened parameters by part. Nested models share their bases, so these carry over."""

_MOST_TILTED_COLUMNS = 12
_RANDOM_TILTS = 8
_STEERED = 0.4  # the mean square, of 1, that the other rows keep in some direction


def assemble(likelihood: Likelihood, parts: Parts) -> Floats:
    parts = {**likelihood.usual_start, **parts}
    return np.concatenate([parts[name] for name in likelihood.spans])


def _split(likelihood: Likelihood, theta: Floats) -> Parts:
    return {name: theta[span] for name, span in likelihood.spans.items()}


def rough(likelihood: Likelihood, link: Link) -> Parts:
    """A start that owes nothing to any fit, so no wild count or edge can have spoilt it."""
    rows, count = likelihood.rows, likelihood.bases[COUNT]
    offset = np.zeros(len(rows)) if rows.offset is None else rows.offset
    level = np.log(rows.total(rows.y) / rows.total(np.exp(offset - offset.max()))) - offset.max()
    family = likelihood.model.family
    if rows.totals is not None:
        level = family.out_of(np.array(rows.total(rows.totals))).rough_link(np.array(rows.total(rows.y)))
    slopes = count.project(family.out_of(rows.totals).rough_link(rows.y) - offset - level)
    slopes -= count.constant * (slopes @ count.constant)
    parts = {COUNT: level * count.constant + slopes}
    if likelihood.model.family.dispersion:
        parts[DISPERSION] = _same_dispersion(likelihood, 0.0)
    for part, value in zip(likelihood.model.structure.spikes, likelihood.distribution.spikes, strict=True):
        share = _observed(likelihood, value) / (1 if likelihood.model.structure.truncated else 3)
        parts[part] = link.predictor(min(max(share, 0.02), 0.98)) * likelihood.bases[part].constant
    return parts


@np.errstate(all="ignore")
def from_nested(likelihood: Likelihood, link: Link, nested: Parts, fitted: Predictive) -> Parts:
    """A nested model's optimum, with moment estimates of what that model lacks."""
    dispersion, rows, parts = likelihood.model.family.dispersion, likelihood.rows, dict(nested)
    if dispersion and DISPERSION not in nested:
        ratio = rows.total((rows.y - fitted.mean()) ** 2) / max(rows.total(fitted.variance()), 1e-300)
        ratio = float(np.clip(np.nan_to_num(ratio), 0.5 if dispersion.poisson_inside else 1.05, 1e12))
        parts[DISPERSION] = _same_dispersion(likelihood, dispersion.from_ratio(ratio, rows.typical_size))
    for part, value in zip(likelihood.model.structure.spikes, likelihood.distribution.spikes, strict=True):
        if part not in nested:
            expected = rows.total(fitted.pmf(value)) / rows.n
            share = min(max((_observed(likelihood, value) - expected) / max(1 - expected, 1e-9), 0.02), 0.9)
            parts[part] = link.predictor(share) * likelihood.bases[part].constant
            parts[COUNT] = parts[COUNT] - (value == 0) * np.log1p(-share) * likelihood.bases[COUNT].constant
    return parts


@np.errstate(all="ignore")
def from_other_family(likelihood: Likelihood, link: Link, other: Optimum) -> Parts:
    """The optimum of a model with the same parts, and a dispersion that gives about the same variances."""
    rows, at, dispersion = likelihood.rows, other.predictive().at, likelihood.model.family.dispersion
    assert dispersion
    family = other.likelihood.model.family.out_of(rows.totals)
    ratio = np.exp(rows.total(np.log(family.variance(at.eta, at.phi) / family.mean(at.eta))) / rows.n)
    phi = dispersion.from_ratio(max(ratio, 1.05), rows.typical_size)
    return {**released(other, link), DISPERSION: _same_dispersion(likelihood, phi)}


def without_spikes(likelihood: Likelihood, base: Parts, progress: Progress) -> Sequence[Parts]:
    """Least squares on the other rows, if rows at a spike have so much leverage that they steer the rest."""
    rows, count = likelihood.rows, likelihood.bases[COUNT]
    others = ~np.isin(rows.y, likelihood.distribution.spikes)
    shares = others / max(others.sum(), 1)
    gram = count.gram(shares, progress)
    if not count.n_levels and np.linalg.eigvalsh(gram)[0] > _STEERED:  # of many levels, some always steer
        return []
    offset = 0 if rows.offset is None else rows.offset
    family = likelihood.model.family.out_of(rows.totals)
    residual = family.rough_link(rows.y) - count.times(base[COUNT]) - offset
    return [{**base, COUNT: base[COUNT] + count.solve(gram, count.weighted_sum(shares * residual))}]


def tilted(likelihood: Likelihood, link: Link, base: Parts, parts: Sequence[str]) -> Sequence[Parts]:
    """Inflation at one end of each predictor in turn: the usual start can miss an optimum that lies there."""
    return [
        {**base, part: _logit_unit(link) * (slope * column - 3 * likelihood.bases[part].constant)}
        for part in parts
        for column in likelihood.bases[part].standardised_columns[:_MOST_TILTED_COLUMNS]
        for slope in (2, -2)
    ]


def scattered(likelihood: Likelihood, link: Link, best: Parts) -> Sequence[Parts]:
    """For faint inflation, which has many low optima: steep, reversed and seeded random tilts."""
    rng, unit = np.random.default_rng(0), _logit_unit(link)
    found = []
    for part in likelihood.model.structure.spikes:
        constant, columns = likelihood.bases[part].constant, likelihood.bases[part].standardised_columns
        slopes = np.linalg.lstsq(np.vstack([constant, columns]).T, best[part])[0][1:]
        tilts = []
        for column, slope in list(zip(columns, slopes, strict=True))[:_MOST_TILTED_COLUMNS]:
            tilts += [unit * (steep * column - 8 * constant) for steep in (3, -3)]
            tilts.append(best[part] - 2 * slope * column)
        for _ in range(_RANDOM_TILTS if len(columns) > 1 else 0):
            random_slopes = rng.normal(0, 1.5, len(columns)) * min(1, 2 / np.sqrt(len(columns)))
            tilts.append(unit * (random_slopes @ columns - rng.uniform(1, 6) * constant))
        found += [{**best, part: tilt} for tilt in tilts]
    return found


def against_long_tails(likelihood: Likelihood, link: Link, best: Parts) -> Sequence[Parts]:
    """A zero far out on a predictor is either an extra one, or holds its slope down. Each can be a maximum.

    These starts have no slope in the count part. Their inflation is level, or is gone by the furthest
    row, or by a few standard deviations.
    """

    def turned(part: str, fall: float, within: float) -> Floats:
        basis, theta = likelihood.bases[part], best[part]
        slopes = basis.to_design @ theta
        for j, (far, spread) in basis.long_tails.items():
            distance = np.copysign(min(abs(far), within * spread), far)
            theta = theta - (fall / distance + slopes[j]) * basis.centred_columns[j]
        return theta

    spikes = [part for part in likelihood.model.structure.spikes if likelihood.bases[part].long_tails]
    level, gone = {**best, COUNT: turned(COUNT, 0, np.inf)}, 8 * _logit_unit(link)
    falls = [(0.0, np.inf), (gone, np.inf), (gone, 4.0)]
    return [level | {part: turned(part, *own) for part in spikes} for own in falls[: None if spikes else 1]]


def beside(likelihood: Likelihood, link: Link, nested: Optimum) -> Parts:
    """The start closest to a nested model's optimum: on it, or just off it if it is an edge."""
    parts = {part: link.predictor(1e-3) * likelihood.bases[part].constant for part in likelihood.model.parts}
    if dispersion := likelihood.model.family.dispersion:
        phi = 0 if dispersion.poisson_inside else dispersion.from_ratio(1.002, likelihood.rows.typical_size)
        parts[DISPERSION] = _same_dispersion(likelihood, phi)
    return {**parts, **_split(nested.likelihood, nested.point.theta)}


def released(optimum: Optimum, link: Link) -> Parts:
    """An optimum's parameters, with any that ran to infinity brought back to where they can move again."""
    likelihood, theta = optimum.likelihood, optimum.point.theta
    if optimum.curvature and optimum.at_edge:
        flat = optimum.curvature.flat
        theta = theta + flat @ ((assemble(likelihood, rough(likelihood, link)) - theta) @ flat)
    return _split(likelihood, theta)


def at_the_limit(optimum: Optimum) -> Parts:
    """An optimum at ν = 0, with ν so much lower that a hundred times the rows cannot tell it from 0."""
    parts = _split(optimum.likelihood, optimum.point.theta)
    return {**parts, DISPERSION: parts[DISPERSION] - 5}


def _same_dispersion(likelihood: Likelihood, phi: float) -> Floats:
    return phi * likelihood.bases[DISPERSION].constant


def _logit_unit(link: Link) -> float:
    """About one unit of log odds, on the link's scale."""
    return link.predictor(0.05) / -3


def _observed(likelihood: Likelihood, value: float) -> float:
    span = likelihood.rows.span(value)
    return likelihood.rows.total(np.ones(span.stop - span.start), span) / likelihood.rows.n
