"""The one way in: a dataset and any spec to its result."""

from collections.abc import Callable
from typing import TypeAlias

from engine.analyses.distributions.run import DistributionResult, run_distributions
from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.export import fitted_columns
from engine.analyses.regression.run import RegressionResult, run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.validation.run import ValidationResult, predicted_columns, run_validation
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Dataset
from engine.options import Spec
from engine.progress import Progress

Result: TypeAlias = RegressionResult | ValidationResult | DistributionResult


def run_analysis(
    dataset: Dataset,
    spec: Spec,
    progress: Progress,
    previous: Result | None = None,
    on_partial: Callable[[Result], None] | None = None,
    quick_bootstrap: bool = False,
) -> Result:
    """`previous` lends whatever has not changed; `on_partial` gets a usable result as each step finishes.

    `quick_bootstrap` is for the window and reports, where a few seconds are a fair price for a p.
    """
    if isinstance(spec, DistributionSpec):
        ranked = previous if isinstance(previous, DistributionResult) else None
        return run_distributions(dataset, spec, progress, ranked)
    if isinstance(spec, ValidationSpec):
        validated = previous if isinstance(previous, ValidationResult) else None
        return run_validation(dataset, spec, progress, validated, on_partial)
    assert isinstance(spec, RegressionSpec)
    fitted = previous if isinstance(previous, RegressionResult) else None
    return run_regression(dataset, spec, progress, fitted, on_partial, quick_bootstrap)


def result_columns(result: Result, progress: Progress) -> list[Column]:
    """What an export of the data gains from the result, such as fitted values and residuals."""
    if isinstance(result, DistributionResult):
        return []
    if isinstance(result, ValidationResult):
        return predicted_columns(result)
    return fitted_columns(result, progress)
