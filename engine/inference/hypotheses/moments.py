"""Score tests of what a fit leaves out, from one pass over its rows and with no refit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from engine.arrays import Floats, Indices
from engine.families.terms import outer
from engine.fitting.derivatives import RowDerivatives
from engine.fitting.fit import Fit
from engine.formula.columns import Columns
from engine.formula.design import Design
from engine.progress import Progress

_ROWS_FOR_SCALE = 2_000
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums that are near zero if the model is right, and their variance given the estimates."""

    sums: Floats
    variance: Floats
    """A line for each sum, which is scaled so that it would have a variance of 1 without that allowance."""

    def statistic(self, places: Indices) -> tuple[float, int]:
        """χ² that these sums are all zero, and its degrees of freedom."""
        variances, directions = np.linalg.eigh(self.variance[np.ix_(places, places)])
        kept = variances > _NEGLIGIBLE
        along = self.sums[places] @ directions[:, kept]
        return float(np.sum(along**2 / variances[kept])), len(along)


def moments(
    fit: Fit, design: Design, residuals: Callable[[RowDerivatives], Sequence[Floats]], progress: Progress
) -> Moments:
    """Each residual times each column of the design. Variances are outer products of the rows' scores."""
    frame = fit.sample.frame
    few = design.matrix(frame.take(slice(None, None, frame.n_rows // _ROWS_FOR_SCALE + 1)))
    # Centred, or a column such as a year would be lost in the intercept's rounding error.
    centres = np.where(np.ptp(few, axis=0) > 0, few.mean(axis=0), 0)

    def work(block: RowDerivatives) -> Floats:
        columns = design.matrix(frame.take(block.rows)).T - centres[:, None]
        added = np.vstack([columns * residual for residual in residuals(block)])
        own = block.products(outer(block.terms.first, block.terms.first))
        shared = np.zeros((len(own), len(added)))
        for part, slope in block.terms.first.items():
            shared[block.spans[part]] = block.columns[part].cross(block.weighted(slope), Columns(added))
        weighted = block.weighted(added)
        products = np.block([[own, shared], [shared.T, weighted @ added.T]])
        return np.vstack([products, np.r_[np.zeros(len(own)), weighted.sum(axis=1)]])

    total = reduce(np.add, fit.map_rows(work, progress))
    # In the directions that are not at an edge, each with a model variance of 1.
    root = np.vstack(list(fit.coordinates.roots_by_part().values()))
    size = len(root)
    own = root.T @ total[:size, :size] @ root
    shared = root.T @ total[:size, size:]
    added = total[size:-1, size:]
    variance = added - shared.T @ np.linalg.lstsq(own, shared)[0]
    scale = np.sqrt(np.maximum(np.diag(added), 1e-300))
    sums = total[-1, size:] / np.sqrt(fit.sample.design_effect)
    return Moments(sums / scale, variance / np.outer(scale, scale))
