"""Brings what an older version saved up to the present format, so that it gives the same results."""

from typing import Any

from engine.analyses.former_defaults import FORMER_DEFAULTS
from engine.project.tagged import SPECS


def migrated_spec(record: dict[str, Any], version: int) -> dict[str, Any]:
    """A field that format 1 lacked, or that a file left out, takes the default of that time."""
    spec = SPECS.get(str(record.get("type")))
    if version > 1 or spec is None:
        return record
    return {name: value for name, value in FORMER_DEFAULTS.items() if name in spec.options()} | record
