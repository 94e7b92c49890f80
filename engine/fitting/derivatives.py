"""Some rows' log-likelihoods and derivatives. A row's score in a part is one number times its columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from engine.arrays import Floats, Indices
from engine.families.terms import Pair, RowTerms
from engine.formula.columns import Columns


@dataclass(slots=True, eq=False)
class RowDerivatives:
    """Sums are in the coefficients of `columns`; `Coordinates.from_columns` takes them on from there."""

    rows: Indices
    """Their places in the sample."""
    terms: RowTerms
    columns: Mapping[str, Columns]
    weights: Floats | None
    spans: Mapping[str, slice]

    def take(self, places: Indices) -> "RowDerivatives":
        columns = {part: own.take(places) for part, own in self.columns.items()}
        weights = None if self.weights is None else self.weights[places]
        return RowDerivatives(self.rows[places], self.terms.take(places), columns, weights, self.spans)

    def score(self) -> Floats:
        score = np.zeros(self._size)
        for part, slope in self.terms.first.items():
            score[self.spans[part]] = self.columns[part].weighted_sum(self.weighted(slope))
        return score

    def hessian(self) -> Floats:
        return self.products(self.terms.second)

    def products(self, factors: Mapping[Pair, Floats]) -> Floats:
        """For each pair of parts, the sum over observations of a factor times their columns' product."""
        total, spans = np.zeros((self._size, self._size)), self.spans
        for (a, b), factor in factors.items():
            if spans[a].stop - spans[a].start < spans[b].stop - spans[b].start:
                a, b = b, a  # the narrower part is the one that gets scaled
            product = self.columns[a].cross(self.weighted(factor), self.columns[b])
            total[spans[b], spans[a]] = product.T
            total[spans[a], spans[b]] = product
        return total

    def row_scores(self) -> sparse.csr_array:
        """Rows × parameters."""
        first, zeros = self.terms.first, np.zeros(len(self.rows))
        return sparse.hstack(
            [
                sparse.diags_array(self.weighted(first.get(part, zeros))) @ self.columns[part].matrix()
                for part in self.spans
            ],
            "csr",
        )

    def group_sums(self, groups: Indices, slopes: Mapping[str, Floats]) -> Floats:
        """Groups × parameters, given each row's group and its derivatives in the linear predictors."""
        sums = np.zeros((groups.max() + 1, self._size))
        starts, shape = np.arange(len(groups) + 1), (len(sums), len(groups))
        for part, slope in slopes.items():
            membership = sparse.csc_array((self.weighted(slope), groups, starts), shape)
            sums[:, self.spans[part]] = self.columns[part].grouped(membership)
        return sums

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    @property
    def _size(self) -> int:
        return int(max(span.stop for span in self.spans.values()))
