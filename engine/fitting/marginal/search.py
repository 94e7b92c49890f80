"""The search for independent rows, on marginal likelihoods."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from engine.arrays import Indices
from engine.fitting.basis import Basis
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.rows import Rows
from engine.fitting.independent.search import Likelihoods
from engine.fitting.marginal.blocks import Block, cut
from engine.fitting.marginal.likelihood import Marginal
from engine.fitting.random import RandomEffect
from engine.formula.groups import Grouping
from engine.structures.catalogue import Model
from engine.structures.distribution import CountDistribution

_FEWEST_GROUPS_IN_SUBSAMPLE = 200
# Of the rows that independent ones would get, as each is evaluated at several nodes.
_SHARE_OF_SUBSAMPLE = 0.5


class Marginals(Likelihoods):
    thins_in_stages = False

    def __init__(
        self,
        method: type[Marginal],
        effects_of: Callable[[Model], Sequence[RandomEffect]],
        groupings: Mapping[tuple[str, ...], Grouping],
    ) -> None:
        self._method, self._effects_of, self._groupings = method, effects_of, groupings
        self._blocks: dict[tuple[Rows, frozenset[tuple[str, ...]]], list[Block]] = {}

    def names(self, model: Model) -> tuple[str, ...]:
        return (*model.all_parts, *(effect.name for effect in self._effects_of(model)))

    def build(
        self, model: Model, distribution: CountDistribution, rows: Rows, bases: Mapping[str, Basis]
    ) -> Likelihood:
        if not (effects := self._effects_of(model)):
            return super().build(model, distribution, rows, bases)
        used = frozenset(effect.term.group for effect in effects)
        if (rows, used) not in self._blocks:
            self._blocks[rows, used] = cut(rows, [own for key, own in self._groupings.items() if key in used])
        return self._method(model, distribution, rows, bases, effects, self._blocks[rows, used])

    def thinned(self, rows: Rows, size: int, k: int | None, count: Basis) -> tuple[Indices, Rows]:
        """Whole groups of the largest grouping; or, if those would be too few, some rows of each."""
        grouping = max(self._groupings.values(), key=lambda grouping: grouping.count)
        rng, share = np.random.default_rng(0), _SHARE_OF_SUBSAMPLE * size / len(rows)
        of_groups = min(max(share, _FEWEST_GROUPS_IN_SUBSAMPLE / grouping.count), 1)
        is_picked = (rng.random(grouping.count) < of_groups)[grouping.codes[rows.order]]
        picked = np.flatnonzero(is_picked & (rng.random(len(rows)) < share / of_groups))
        return picked, rows.take(picked)
