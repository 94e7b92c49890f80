"""Computed columns and filters, interpreted from a fixed list of operations."""

import ast
from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np

from engine.arrays import Mask
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import operations
from engine.data.editing.expression_syntax import parse
from engine.data.editing.operations import Value
from engine.data.reading.cells import numeric_kind
from engine.errors import InputError

UNDEFINED = "#undefined"
"""The bad cell that stands for log(0), a division by zero, or arithmetic on a bad cell."""

_ARITHMETIC: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
}
_COMPARISONS: dict[type, np.ufunc] = {
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def computed_column(name: str, expression: str, dataset: Dataset) -> Column:
    """The expression's value in each row. A condition gives 1 where it holds and 0 where it does not."""
    result = _evaluate(parse(expression), dataset)
    values = np.ascontiguousarray(np.broadcast_to(result.values, dataset.n_rows))
    undefined = np.flatnonzero(np.broadcast_to(result.undefined, dataset.n_rows))
    kind = numeric_kind(values) if result.kind is Kind.NUMBER else result.kind
    # Through a generator, other threads get their turn while millions of rows are listed.
    bad_cells = dict.fromkeys((int(row) for row in undefined), UNDEFINED)
    return Column(name, kind, values, result.levels, bad_cells, label=f"= {expression}")


def matching_rows(condition: str, dataset: Dataset) -> Mask:
    """The rows where the condition holds. Where a missing value leaves it unknown, it does not."""
    result = operations.condition(_evaluate(parse(condition), dataset))
    undefined = np.flatnonzero(np.broadcast_to(result.undefined, dataset.n_rows))
    if len(undefined):
        raise InputError(
            f"The condition cannot be worked out in row {dataset.row_numbers[undefined[0]]}: it reads a "
            "cell that needs correcting, divides by zero or takes the log of zero or less.",
            rows=undefined[:1000].tolist(),
        )
    return np.broadcast_to(result.values == 1, dataset.n_rows).copy()


def _evaluate(node: ast.expr, dataset: Dataset) -> Value:
    match node:
        case ast.Constant(value=float() | str() as constant):
            return operations.constant(constant)
        case ast.Name(id=name):
            return operations.of_column(dataset.column(name))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operations.negate(_evaluate(operand, dataset))
        case ast.UnaryOp(op=sign, operand=operand):
            function = np.negative if isinstance(sign, ast.USub) else np.positive
            return operations.calculate(function, _evaluate(operand, dataset))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            operands = _evaluate(left, dataset), _evaluate(right, dataset)
            return operations.arithmetic(_ARITHMETIC[type(op)], *operands)
        case ast.BoolOp(op=op, values=terms):
            join = operations.both if isinstance(op, ast.And) else operations.either
            return reduce(join, (_evaluate(term, dataset) for term in terms))
        case ast.Compare():
            pairs = zip(node.ops, pairwise([node.left, *node.comparators]), strict=True)
            return reduce(operations.both, (_compare(op, *pair, dataset) for op, pair in pairs))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return _call(name, [_evaluate(argument, dataset) for argument in arguments], dataset)
        case ast.Tuple(elts=[_, _, *_]):
            raise InputError("There is a comma out of place. Write decimals with a point, as in 1.5.")
    raise InputError("The expression has a bracket or operator out of place. Write 2 * (a + b) to multiply.")


def _compare(op: ast.cmpop, left: ast.expr, right: ast.expr, dataset: Dataset) -> Value:
    subject = _evaluate(left, dataset)
    if type(op) in _COMPARISONS:
        return operations.compare(_COMPARISONS[type(op)], subject, _evaluate(right, dataset))
    options = right.elts if isinstance(right, ast.Tuple) and right.elts else [right]
    found = operations.among(subject, [_evaluate(option, dataset) for option in options])
    return found if isinstance(op, ast.In) else operations.negate(found)


def _call(name: str, arguments: list[Value], dataset: Dataset) -> Value:
    if name.lower() == "row" and not arguments:
        return Value(dataset.row_numbers.astype(np.float64), name="row()")
    if name.lower() == "bands" and arguments:
        return replace(operations.bands(arguments[0], arguments[1:]), name="bands(…)")
    known = {key.lower(): entry for key, entry in operations.FUNCTIONS.items()}
    if name.lower() not in known:
        raise InputError(
            f"There is no function called “{name}”. You can use {', '.join(operations.FUNCTIONS)}, bands "
            "and row(). A column name with brackets needs `backticks` round it."
        )
    function, count = known[name.lower()]
    if len(arguments) != count:
        raise InputError(
            f"{name}() takes {count} {'value' if count == 1 else 'values, with commas between'}."
        )
    return replace(function(*arguments), name=f"{name}(…)")
