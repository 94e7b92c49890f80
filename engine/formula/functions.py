"""The functions that a formula can call, as we or R spell them, and what to write for the others."""

import re
from collections.abc import Sequence

from engine.errors import InputError
from engine.formula.description import NUMBER, SPLINE_DF, Factor, Transform, quote, unquote

MAX_SPLINE_DF = 20
MAX_DEGREE = 6

_KNOWN = "log(x), sqrt(x), I(x**2), spline(x), C(x) and fe(group)"
_OF_ONE_COLUMN: dict[str, Transform] = {
    "log": "log",
    "sqrt": "sqrt",
    "C": "C",
    "factor": "C",
    "as.factor": "C",
}
_A_SPLINE = "For a smooth curve, write spline({x}), or spline({x}, 5) for one that can bend more."
_A_LOGARITHM = "Write log({x}). Its ratio is given for each doubling, which is the same in any base."
_A_REFERENCE = (
    "Write {x} alone, and choose its reference level: right-click it in the window, or give "
    "--reference {x}=LEVEL."
)
_INSTEAD = {
    **dict.fromkeys(["s", "bs", "rcs", "cr", "te", "lo", "pspline"], _A_SPLINE),
    **dict.fromkeys(["log2", "log10", "ln"], _A_LOGARITHM),
    **dict.fromkeys(["relevel", "fct_relevel"], _A_REFERENCE),
    "scale": "Write {x} alone. Scaling changes no test, and each ratio is given for a step that suits {x}.",
    "as.numeric": "Write {x} alone, and make it a column of numbers if it is not one.",
    "ordered": "Write C({x}), which gives each value a level.",
}
_POLYNOMIAL = re.compile(r", (?:degree = )?(\d+)(?: , raw = (?:TRUE|T|FALSE|F))?")
_DEGREES_OF_FREEDOM = re.compile(r"(?:, (?:df = )?(\d+))?")


def called(function: str, arguments: Sequence[str]) -> list[Factor]:
    """The factors that a call stands for. `arguments` are the tokens between its brackets."""
    first, rest = arguments[0] if arguments else "", " ".join(arguments[1:])
    column = unquote(first)
    if function not in (*_OF_ONE_COLUMN, "I", "spline", "ns", "poly"):
        raise _unknown(function, arguments)
    if column is None or rest.startswith("("):
        raise _not_one_column(function)
    if function in ("spline", "ns"):
        return [_spline(function, column, rest)]
    if function == "poly":
        return _powers(column, rest)
    if function == "I":
        if len(arguments) != 3 or arguments[1] not in ("**", "^") or not NUMBER.fullmatch(arguments[2]):
            raise InputError(f"I(…) raises one column to a power, as in I({quote(column)}**2).")
        return [Factor(column, "power", float(arguments[2]))]
    if rest.startswith(",") and _OF_ONE_COLUMN[function] == "C":
        raise InputError(
            f"Write C({quote(column)}), without options. To choose its reference level, right-click it in "
            f"the window, or give --reference {quote(column)}=LEVEL."
        )
    if rest:
        raise _not_one_column(function)
    return [Factor(column, _OF_ONE_COLUMN[function])]


def offset_called(arguments: Sequence[str]) -> Factor:
    match arguments:
        case [name] if column := unquote(name):
            return Factor(column)
        case ["log", "(", name, ")"] if column := unquote(name):
            return Factor(column, "log")
    raise InputError(
        "Write offset(log(x)) for an exposure, or offset(x) for a column that is on the log scale already. "
        "For other arithmetic, add a computed column."
    )


def outcome_called(function: str, arguments: Sequence[str]) -> InputError:
    """What to write in place of a function of the outcome."""
    match function, arguments:
        case "cbind", [successes, ",", total, "-", again] if again == successes:
            return InputError(
                f"For counts out of a total, write {successes} alone as the outcome, and choose {total} as "
                f"the total (--out-of {total})."
            )
        case "cbind", [successes, ",", *_]:
            return InputError(
                f"For counts out of a total, write {successes} alone as the outcome, and choose a column of "
                "successes plus failures as the total (--out-of COL)."
            )
    return InputError(f"The outcome must be a plain column of counts, without {function}(…).")


def _spline(function: str, column: str, rest: str) -> Factor:
    usual = Factor(column, "spline")
    if not (given := _DEGREES_OF_FREEDOM.fullmatch(rest)):
        raise InputError(
            f"Write {usual}, or spline({quote(column)}, 4) for 4 degrees of freedom. The knots are at the "
            "column’s quantiles, and there are no other options."
        )
    # Without degrees of freedom, R's ns is a straight line.
    df = int(given[1][:9]) if given[1] else SPLINE_DF if function == "spline" else 1
    if df == 1:
        raise InputError(
            f"That spline has one degree of freedom, so it is a straight line. Write {quote(column)} for a "
            f"line, or {usual} for a curve."
        )
    if not 1 < df <= MAX_SPLINE_DF:
        raise InputError(f"A spline of “{column}” takes 2 to {MAX_SPLINE_DF} degrees of freedom.")
    return Factor(column, "spline", df=df)


def _powers(column: str, rest: str) -> list[Factor]:
    """R's orthogonal polynomials give the same fit as plain powers do."""
    given = _POLYNOMIAL.fullmatch(rest)
    if not given or not 1 <= (degree := int(given[1][:9])) <= MAX_DEGREE:
        raise InputError(
            f"poly() takes one column and a degree up to {MAX_DEGREE}, as in poly({quote(column)}, 2). For a "
            f"freer curve, write spline({quote(column)})."
        )
    return [Factor(column), *(Factor(column, "power", float(power)) for power in range(2, degree + 1))]


def _not_one_column(function: str) -> InputError:
    return InputError(
        f"{function}(…) takes one column as it stands. A formula knows {_KNOWN}; for other arithmetic, add a "
        "computed column."
    )


def _unknown(function: str, arguments: Sequence[str]) -> InputError:
    following = [*arguments[1:], ""]
    columns = (own for own, after in zip(arguments, following, strict=False) if unquote(own) and after != "(")
    if advice := _INSTEAD.get(function):
        return InputError(f"A formula cannot call “{function}”. {advice.format(x=next(columns, 'x'))}")
    return InputError(
        f"A formula cannot call “{function}”. It knows {_KNOWN}. "
        "If the brackets are part of a column's name, put the name in `backticks`."
    )
