"""What the JSON records of every analysis share. Each analysis has its own in its `record.py`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `inspect` must not wait for SciPy
    from engine.inference.hypotheses.result import Test

Record = dict[str, Any]


def picked(source: object, *names: str) -> Record:
    return {name: getattr(source, name) for name in names}


def record_of_test(test: "Test[Any]") -> Record:
    record: Record = {"name": test.name, "models": [str(model) for model in test.models]}
    record |= picked(test, "statistic", "df", "p", "null")
    if test.null == "f":
        record["residual_df"] = test.residual_df
    if test.design_effect > 1:
        record["design_effect"] = test.design_effect
    return record | (picked(test, "part", "term") if test.term else {})
