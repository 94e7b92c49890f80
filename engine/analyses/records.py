"""Results as JSON records: full precision, and null for whatever does not exist."""

import math
from typing import Any

import numpy as np

from engine.analyses.distributions.record import distribution_record
from engine.analyses.distributions.run import DistributionResult
from engine.analyses.regression.record import regression_record
from engine.analyses.run import Result
from engine.analyses.validation.record import validation_record
from engine.analyses.validation.run import ValidationResult
from engine.progress import Progress
from engine.report.fields import Record


def result_record(result: Result, progress: Progress) -> Record:
    if isinstance(result, DistributionResult):
        return dict(_plain(distribution_record(result)))
    if isinstance(result, ValidationResult):
        return dict(_plain(validation_record(result)))
    return dict(_plain(regression_record(result, progress)))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
