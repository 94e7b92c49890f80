"""The estimator for rows that are independent given their groups' random effects."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from engine.data.numbering import numbered
from engine.errors import InputError
from engine.fitting.basis import Basis
from engine.fitting.fit import Estimator, Integration
from engine.fitting.independent.estimator import IndependentFit, IndependentRows, weakly
from engine.fitting.independent.likelihood import Likelihood
from engine.fitting.independent.rows import Rows
from engine.fitting.independent.search import Search
from engine.fitting.marginal.fit import MarginalFit
from engine.fitting.marginal.likelihood import ByLaplace, ByQuadrature, Marginal
from engine.fitting.marginal.quadrature import MOST_EFFECTS
from engine.fitting.marginal.search import Marginals
from engine.formula.columns import Columns
from engine.formula.design import Designs
from engine.formula.groups import Grouping
from engine.formula.sample import Sample
from engine.progress import Progress
from engine.spec import LinkName
from engine.structures.catalogue import Model


def _groupings(sample: Sample, designs: Designs) -> dict[tuple[str, ...], Grouping]:
    return {key: Grouping(sample, key) for key in dict.fromkeys(term.group for term in designs.random_terms)}


def _check_groups(sample: Sample, designs: Designs, groupings: Mapping[tuple[str, ...], Grouping]) -> None:
    if sample.has_sampling_weights:
        raise InputError(
            "Random terms cannot be fitted with sampling weights, which would be needed for the groups "
            f"and the rows apart. Take out the random terms, and cluster by “{next(iter(groupings))[0]}”."
        )
    for term in designs.random_terms:
        grouping, slopes = groupings[term.group], [own for own in term.design.terms if own.factors]
        if grouping.count < 2:
            raise InputError(
                f"“{grouping.name}” has one value in the rows used, and a random term needs several groups.",
                term.group[0],
            )
        for slope in slopes:
            if grouping.fixes(slope.at(sample.frame).layers[0].value):
                raise InputError(
                    f"“{slope.name}” does not vary within any group of “{grouping.name}”, so it cannot have "
                    "a random slope there."
                )
    for terms in designs.random.values():
        for first, second in combinations(
            (groupings[key] for key in dict.fromkeys(t.group for t in terms)), 2
        ):
            if first.count == second.count and first.fixes(second.codes):
                raise InputError(
                    f"“{first.name}” and “{second.name}” mark out the same groups, so their variances cannot "
                    "be told apart. Keep one of them."
                )


class GroupedRows(IndependentRows):
    def __init__(
        self,
        sample: Sample,
        designs: Designs,
        link: LinkName,
        groupings: Mapping[tuple[str, ...], Grouping],
        always_laplace: bool,
        thorough: bool = True,
        rows: Rows | None = None,
    ) -> None:
        super().__init__(sample, designs, link, thorough, rows)
        self.groupings, self._always_laplace = groupings, always_laplace
        self._columns_of_l: dict[tuple[Basis, int], Basis] = {}
        self._searches = {
            name: Search(
                self._rows,
                weakly(self.basis),
                link,
                thorough,
                Marginals(method, weakly(self.random_effects), groupings),
                sample.top,
            )
            for name, method in (("quadrature", ByQuadrature), ("laplace", ByLaplace))
        }

    @staticmethod
    def of(sample: Sample, designs: Designs, link: LinkName, always_laplace: bool) -> "GroupedRows":
        groupings = _groupings(sample, designs)
        _check_groups(sample, designs, groupings)
        return GroupedRows(sample, designs, link, groupings, always_laplace or len(groupings) > 1)

    def integration(self, model: Model) -> Integration | None:
        if not (effects := self.random_effects(model)):
            return None
        return "laplace" if self._always_laplace or len(effects) > MOST_EFFECTS else "quadrature"

    def basis(self, model: Model, part: str, progress: Progress) -> Basis:
        """An effect leaves out the whitened columns before its own, which makes L triangular."""
        whole = super().basis(model, part, progress)
        if not (effect := self.random_effect(model, part)):
            return whole
        if not whole.kept.all():
            raise InputError(f"The random slopes for “{effect.term.group_name}” are collinear. Use fewer.")
        if (key := (whole, effect.place)) not in self._columns_of_l:
            columns, to_design = (
                Columns(whole.columns.dense[effect.place :]),
                whole.to_design[:, effect.place :],
            )
            self._columns_of_l[key] = replace(whole, columns=columns, to_design=to_design)
        return self._columns_of_l[key]

    def _search_for(self, model: Model) -> Search:
        integration = self.integration(model)
        return self._searches[integration] if integration else super()._search_for(model)

    def _fit_type(self, likelihood: Likelihood) -> type[IndependentFit]:
        return MarginalFit if isinstance(likelihood, Marginal) else IndependentFit

    def _like(self, sample: Sample, designs: Designs, thorough: bool = True) -> "GroupedRows":
        groupings = self.groupings if sample.frame is self.sample.frame else _groupings(sample, designs)
        rows = self._rows_for(sample, designs)
        return GroupedRows(sample, designs, self.link, groupings, self._always_laplace, thorough, rows)

    @cached_property
    def null(self) -> Estimator:
        """It keeps the random terms. With intercepts alone, a group's rows with one count are alike."""
        sample, designs = self.sample, self.designs.intercepts_only()
        has_slopes = any(own.factors for term in designs.random_terms for own in term.design.terms)
        if has_slopes or not self._null_has_no_columns:
            return self.with_designs(designs)
        kinds = numbered(sample.y)[1]
        for grouping in self.groupings.values():
            kinds = numbered(kinds * float(grouping.count) + grouping.codes)[1]
        examples = np.empty(kinds.max() + 1, np.intp)
        examples[kinds] = np.arange(len(kinds))
        weights = np.asarray(np.bincount(kinds, sample.frequencies), float)
        return self._like(replace(sample.take(examples), weights=weights), designs)
