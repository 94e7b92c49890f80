"""Remembering what has been computed from a fit, for as long as the fit is in use."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from engine.fitting.fit import Fit

Rest = ParamSpec("Rest")
Value = TypeVar("Value")


def once_per_fit(
    compute: Callable[Concatenate[Fit, Rest], Value],
) -> Callable[Concatenate[Fit, Rest], Value]:
    """The value must depend only on the fit and on any names that follow it, such as a column's.

    It must not hold the fit, or neither could ever be freed.
    """
    known: WeakKeyDictionary[Fit, dict[tuple[str, ...], Value]] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(fit: Fit, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Value:
        own, names = known.setdefault(fit, {}), tuple(arg for arg in args if isinstance(arg, str))
        if names not in own:
            own[names] = compute(fit, *args, **kwargs)
        return own[names]

    return remembered
