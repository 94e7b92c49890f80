"""What sets one analysis of a project apart from another, in the window's words."""

from collections.abc import Sequence

from engine.data.editing.edits import Edit
from engine.options import Group, Spec
from engine.wording import counted

_MOST_EDITS_LISTED = 4
_EVERY_GROUP = ~Group(0)


def option_differences(spec: Spec, other: Spec, groups: Group = _EVERY_GROUP) -> list[str]:
    options = spec.options()
    return [
        f"{options[name].label}: {_in_words(value)}"
        for name, value in spec.values(groups).items()
        if value != getattr(other, name, options[name].default)
    ]


def edit_differences(edits: Sequence[Edit], others: Sequence[Edit]) -> list[str]:
    """The edits that `others` lacks."""
    shared = set(others)
    own = [edit.description for edit in edits if edit not in shared]
    if len(own) > _MOST_EDITS_LISTED:
        own[_MOST_EDITS_LISTED:] = [
            f"and {counted(len(own) - _MOST_EDITS_LISTED, 'more change')} to the data"
        ]
    return own


def _in_words(value: object, *, nested: bool = False) -> str:
    if isinstance(value, tuple):
        is_pair = nested and len(value) == 2 and isinstance(value[0], str)
        return (" = " if is_pair else ", ").join(_in_words(item, nested=True) for item in value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, "") else str(value)
