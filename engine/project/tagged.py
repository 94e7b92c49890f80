"""Specs and edits as JSON objects, each with a `type`. Saved files hold these tags, so none may change."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.validation.spec import ValidationSpec
from engine.data.editing import edits
from engine.data.editing.grouping import GroupRows
from engine.data.editing.joining import BringColumns, Lookup
from engine.data.editing.stacking import StackColumns
from engine.options import Spec

SPECS: dict[str, type[Spec]] = {
    "regression": RegressionSpec,
    "validation": ValidationSpec,
    "distribution": DistributionSpec,
}
EDITS = {
    "set-cell": edits.SetCell,
    "mark-bad-missing": edits.MarkBadMissing,
    "declare-missing": edits.DeclareMissing,
    "change-kind": edits.ChangeKind,
    "merge-levels": edits.MergeLevels,
    "set-reference": edits.SetReference,
    "order-levels": edits.OrderLevels,
    "settle-doubt": edits.SettleDoubt,
    "compute-column": edits.ComputeColumn,
    "remove-computed": edits.RemoveComputed,
    "filter-rows": edits.FilterRows,
    "add-zero-rows": edits.AddZeroRows,
    "group-rows": GroupRows,
    "stack-columns": StackColumns,
    "bring-columns": BringColumns,
    "set-aside": edits.SetAside,
}
_TAGS: dict[object, str] = {cls: tag for tag, cls in (*SPECS.items(), *EDITS.items())}


class Unrecognised(Exception):
    """A type or field that this version lacks. Ignoring it would run a different analysis."""


def to_record(value: object, lookups: Sequence[Lookup] = ()) -> dict[str, Any]:
    """A second table is written as its position in `lookups`."""
    if isinstance(value, edits.Waiting):
        return {**to_record(value.edit), "waiting": True}
    return {"type": _TAGS[type(value)], **msgspec.to_builtins(value, enc_hook=lookups.index)}


def from_record(record: dict[str, Any], classes: Mapping[str, Any], lookups: Sequence[Lookup] = ()) -> Any:
    """The spec or edit that `record` describes, checked against its class's type hints."""
    fields = dict(record)
    tag = msgspec.convert(fields.pop("type", None), str)
    if tag not in classes:
        raise Unrecognised(tag)
    is_waiting = issubclass(classes[tag], edits.ColumnEdit) and fields.pop("waiting", False)
    if unknown := fields.keys() - {field.name for field in dataclasses.fields(classes[tag])}:
        raise Unrecognised(min(unknown))
    value = msgspec.convert(fields, classes[tag], dec_hook=lambda _, place: dict(enumerate(lookups))[place])
    return edits.Waiting(value) if is_waiting else value
