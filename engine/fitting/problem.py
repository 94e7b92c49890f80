"""A sample and its designs, prepared once for all the models that are fitted to it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.data.tally import Tally
from engine.families.terms import COUNT
from engine.fitting.basis import Basis, whiten
from engine.fitting.optimum import Optimum
from engine.fitting.rows import Rows, ascending
from engine.fitting.search import Search
from engine.formula.design import Design, Designs
from engine.formula.sample import Frame, Sample
from engine.progress import Progress
from engine.spec import LinkName
from engine.structures.catalogue import Model


class Problem:
    """It remembers bases and optima, so asking again for a model, or for one that nests it, costs nothing."""

    def __init__(self, sample: Sample, designs: Designs, link: LinkName = "logit") -> None:
        self.sample, self.designs, self.link = sample, designs, link
        self.order = ascending(sample.y)
        """The sample's rows in the order in which the kernel holds them."""
        self.rows = Rows(sample.y, sample.weights, designs.offset(sample.frame)).take(self.order)
        self._bases: dict[Design, Basis] = {}
        self._search = Search(self.rows, self.basis, link)

    def design(self, model: Model, part: str) -> Design:
        design: Design = getattr(self.designs, _role(model, part))
        return design

    def basis(self, model: Model, part: str, progress: Progress) -> Basis:
        design = self.design(model, part)
        if design not in self._bases:
            self._bases[design] = whiten(design, self.sample.frame, self.order, progress)
        return self._bases[design]

    def n_params(self, model: Model, progress: Progress) -> int:
        ranks = sum(self.basis(model, part, progress).rank for part in model.parts)
        return ranks + (model.family.dispersion is not None)

    def optimum(self, model: Model, k: int | None, progress: Progress) -> Optimum:
        return self._search.ranking(model, k, progress)[0]

    def unsorted(self, values: Floats) -> Floats:
        """From the kernel's order back to the sample's."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def with_design(self, model: Model, part: str, design: Design) -> "Problem":
        """The same rows with other terms in one part; the other parts keep their bases."""
        changed: dict[str, Any] = {_role(model, part): design}
        other = Problem(self.sample, replace(self.designs, **changed), self.link)
        other._bases = self._bases.copy()
        return other

    def with_outcome(self, y: Floats, widely: bool) -> "Problem":
        """The same designs for a simulated outcome. Unless `widely`, only the usual starts are tried."""
        other = Problem(replace(self.sample, y=y), self.designs, self.link)
        other._search = Search(other.rows, other.basis, self.link, widely)
        moved = np.argsort(self.order)[other.order]
        other._bases = {design: basis.take(moved) for design, basis in self._bases.items()}
        return other

    @cached_property
    def null(self) -> "Problem":
        """Intercepts only. Without an offset, a tally of the outcome is all that it needs."""
        designs = self.designs.intercepts_only()
        if designs.offsets:
            return Problem(self.sample, designs, self.link)
        values, frequencies = self.tally.values, self.tally.frequencies
        positions = self.sample.positions[self.order[self.rows.y.searchsorted(values)]]
        return Problem(
            Sample(self.sample.dataset, positions, Frame(len(values), {}), values, frequencies),
            designs,
            self.link,
        )

    @cached_property
    def tally(self) -> Tally:
        firsts = np.flatnonzero(np.diff(self.rows.y, prepend=-1))
        return Tally(self.rows.y[firsts], np.add.reduceat(self.rows.frequencies, firsts))


def _role(model: Model, part: str) -> str:
    """The field of `Designs` that serves this part."""
    if part == COUNT:
        return "count"
    return "hurdle" if model.structure.truncated else "inflation"
