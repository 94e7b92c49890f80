"""A log-probability for each row, with its first and second derivatives in the linear predictors.

Structures combine these with `+`, `log_add` and `log_complement`, so the chain rule is written once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import TypeAlias, TypeVar

import numpy as np

from engine.arrays import Floats, Indices

COUNT = "count"
DISPERSION = "dispersion"
TOTAL = "total"

Pair: TypeAlias = tuple[str, str]
"""Two predictors' names, in alphabetical order."""
Key = TypeVar("Key", str, Pair)


@dataclass(slots=True)
class RowTerms:
    """A derivative that is absent is zero, or was not asked for."""

    value: Floats
    first: dict[str, Floats] = field(default_factory=dict)
    second: dict[Pair, Floats] = field(default_factory=dict)

    def __add__(self, other: "RowTerms") -> "RowTerms":
        return RowTerms(
            self.value + other.value, _plus(self.first, other.first), _plus(self.second, other.second)
        )

    def __sub__(self, other: "RowTerms") -> "RowTerms":
        return RowTerms(
            self.value - other.value, _minus(self.first, other.first), _minus(self.second, other.second)
        )

    def put(self, rows: Indices, terms: "RowTerms") -> None:
        """Overwrite some rows."""
        self.value[rows] = terms.value
        for name, values in terms.first.items():
            self.first.setdefault(name, np.zeros(len(self.value)))[rows] = values
        for pair, values in terms.second.items():
            self.second.setdefault(pair, np.zeros(len(self.value)))[rows] = values

    def take(self, rows: Indices) -> "RowTerms":
        first = {name: values[rows] for name, values in self.first.items()}
        return RowTerms(self.value[rows], first, {pair: values[rows] for pair, values in self.second.items()})

    def reshaped(self, shape: tuple[int, ...]) -> "RowTerms":
        first = {name: values.reshape(shape) for name, values in self.first.items()}
        second = {pair: values.reshape(shape) for pair, values in self.second.items()}
        return RowTerms(self.value.reshape(shape), first, second)


def with_dispersion(
    value: Floats, *, eta: Floats, phi: Floats, eta_eta: Floats, eta_phi: Floats, phi_phi: Floats
) -> RowTerms:
    """The terms of a family with log mean η and working dispersion φ."""
    return RowTerms(
        value,
        {COUNT: eta, DISPERSION: phi},
        {(COUNT, COUNT): eta_eta, (COUNT, DISPERSION): eta_phi, (DISPERSION, DISPERSION): phi_phi},
    )


def concatenated(blocks: Sequence[RowTerms]) -> RowTerms:
    def joined(derivatives: list[dict[Key, Floats]]) -> dict[Key, Floats]:
        return {
            key: np.concatenate(
                [
                    np.zeros(len(b.value)) + own.get(key, 0.0)
                    for b, own in zip(blocks, derivatives, strict=True)
                ]
            )
            for key in dict.fromkeys(key for own in derivatives for key in own)
        }

    values = np.concatenate([block.value for block in blocks])
    return RowTerms(values, joined([b.first for b in blocks]), joined([b.second for b in blocks]))


def log_add(a: RowTerms, b: RowTerms) -> RowTerms:
    """log(exp(a) + exp(b))"""
    gap = a.value - b.value
    # Faster than np.logaddexp, which NumPy does not vectorise.
    correction = np.log1p(np.exp(-np.abs(gap)))
    value = np.maximum(a.value, b.value) + correction
    if not (a.first or b.first):
        return RowTerms(value)
    share_a = np.exp(np.minimum(gap, 0) - correction)
    share_b = np.exp(np.minimum(-gap, 0) - correction)
    apart = _minus(a.first, b.first)
    curvature = _plus(_times(a.second, share_a), _times(b.second, share_b))
    return RowTerms(
        value,
        _plus(_times(a.first, share_a), _times(b.first, share_b)),
        _plus(curvature, outer(_times(apart, share_a * share_b), apart)),
    )


def log_sum(a: RowTerms) -> RowTerms:
    """log Σ exp(a), over the first axis."""
    largest = np.maximum(a.value.max(axis=0), -np.finfo(float).max)
    shares = np.exp(a.value - largest)
    total = shares.sum(axis=0)
    shares /= np.maximum(total, 1)  # it is less only where every term is impossible
    first = {name: np.sum(shares * values, axis=0) for name, values in a.first.items()}
    apart = {name: values - first[name] for name, values in a.first.items()}
    second = {pair: np.sum(shares * v, axis=0) for pair, v in _plus(a.second, outer(apart, apart)).items()}
    return RowTerms(largest + np.log(total), first, second)


def log_complement(a: RowTerms) -> RowTerms:
    """log(1 − exp(a))"""
    complement = -np.expm1(a.value)
    if not a.first:
        return RowTerms(np.log(complement))
    factor = -np.exp(a.value) / complement
    first = _times(a.first, factor)
    bend = outer(first, _minus(a.first, first))
    return RowTerms(np.log(complement), first, _plus(_times(a.second, factor), bend))


def outer(a: dict[str, Floats], b: dict[str, Floats]) -> dict[Pair, Floats]:
    """The outer product of two gradients that are multiples of one another."""
    return {(i, j): a[i] * b[j] for i, j in combinations_with_replacement(sorted(a), 2)}


def _plus(a: dict[Key, Floats], b: dict[Key, Floats]) -> dict[Key, Floats]:
    total = a.copy()
    for key, values in b.items():
        total[key] = total[key] + values if key in total else values
    return total


def _minus(a: dict[Key, Floats], b: dict[Key, Floats]) -> dict[Key, Floats]:
    return a | {key: a[key] - values if key in a else -values for key, values in b.items()}


def _times(a: dict[Key, Floats], factor: Floats | float) -> dict[Key, Floats]:
    return {key: values * factor for key, values in a.items()}
