"""How an option is declared: once, as a field of a spec.

Its flag, its control in the window, the spelling of its column and the results that it makes stale all follow
from that declaration.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Flag, auto
from typing import Any, Self


class Group(Flag):
    """What an option changes, and so which earlier work can be used again."""

    ROWS = auto()
    """The rows that are used, or the columns that are read for them."""
    MODEL = auto()
    """The terms or the likelihood of every model."""
    CANDIDATES = auto()
    """Which models are fitted. The others keep their fits."""
    ERRORS = auto()
    """Standard errors, but no estimate."""
    OUTPUT = auto()
    """Only what is computed from the fits."""


@dataclass(frozen=True)
class Option:
    default: Any
    group: Group
    label: str
    """Its name in the window."""
    heading: str = ""
    """Where `--help` lists it. Without one it has no flag."""
    help: str = ""
    """For `--help`."""
    tip: str = ""
    """For the window."""
    flags: tuple[str, ...] = ()
    """By default one, made from the field's name."""
    metavar: str = ""
    choices: Mapping[Any, str] = field(default_factory=dict)
    """Each value, and the window's words for it."""
    column: bool = False
    """Whether it holds a column's name, or pairs that start with one. A number in its place names none."""
    needs: str = ""
    """The option without which this one means nothing."""
    qualifies: str = ""
    """The column option whose meaning this one gives. Each choice is then a flag that sets both."""
    carried: bool = True
    """Whether it keeps its value when the kind of analysis changes."""


def option(default: Any, group: Group, label: str, heading: str = "", help: str = "", **more: Any) -> Any:
    """A field of a spec. `more` holds any other attributes of `Option`."""
    return _field(Option(default, group, label, heading, help, **more))


def column_option(group: Group, label: str, heading: str, help: str, **more: Any) -> Any:
    """A column to read. A row with no value in it is left out, so it also belongs to `Group.ROWS`."""
    return option(None, group | Group.ROWS, label, heading, help, column=True, metavar="COL", **more)


def option_like(spec: type["Spec"], name: str, **changes: Any) -> Any:
    """Another spec's option, reworded for this one."""
    return _field(replace(spec.options()[name], **changes))


def _field(declared: Option) -> Any:
    return field(default=declared.default, metadata={"option": declared})


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A description of what to run: the one input of the window, the command line and a project.

    Fields hold only text, numbers, booleans, None and tuples of those, so that a spec saves as JSON. The
    first is the subject of the analysis: a formula, or a column.
    """

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {one.name: one.metadata["option"] for one in fields(cls)}

    @property
    def subject(self) -> str:
        return str(getattr(self, fields(self)[0].name))

    @property
    def role_columns(self) -> tuple[str, ...]:
        """The columns that the options read, such as an exposure. A formula's are not among them."""
        options, names = self.options(), []
        for name, value in self.values(Group.ROWS).items():
            if options[name].column and value and not isinstance(value, int):
                names += [value] if isinstance(value, str) else [column for column, _ in value]
        return tuple(names)

    def values(self, groups: Group) -> dict[str, Any]:
        """The options that belong to any of these groups."""
        return {name: getattr(self, name) for name, one in self.options().items() if one.group & groups}

    def with_columns(self, rename: Callable[[str], str]) -> Self:
        """The spec with each column that an option names renamed. A formula stays as it is."""
        renamed: dict[str, Any] = {}
        for name, one in self.options().items():
            if one.column and (value := getattr(self, name)) and not isinstance(value, int):
                is_name = isinstance(value, str)
                renamed[name] = rename(value) if is_name else tuple((rename(c), v) for c, v in value)
        return replace(self, **renamed)

    def changed(self, **values: Any) -> Self:
        """As `replace`, for code that serves every kind of spec and so knows its fields only by name."""
        return replace(self, **values)
