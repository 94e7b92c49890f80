"""A rule of style that the linter has no check for."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]


def is_text(node):
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def is_condition(node):
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in ("bool", "any", "all", "isinstance")
    return isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not)


def multiplied_lines(source):
    """Padding, such as " " * width, passes. Words are never repeated, so their factor is a condition."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        for value, factor in ((node.left, node.right), (node.right, node.left))
        if (is_text(value) and (isinstance(value, ast.JoinedStr) or len(value.value) > 1))
        or ((is_text(value) or isinstance(value, ast.List)) and is_condition(factor))
    ]


def test_the_rule_tells_conditions_from_padding():
    source = ['"s" * (n > 1)', 'f"{a}" * flag', "[a] * bool(b)", '(not a) * "s"', '" " * width', "[0] * n"]
    assert sorted(multiplied_lines("\n".join(source))) == [1, 2, 3, 4]


def test_text_is_chosen_by_a_conditional_and_not_by_multiplying():
    paths = [*ROOT.glob("engine/**/*.py"), *ROOT.glob("gui/**/*.py")]
    assert paths
    assert [f"{path}:{line}" for path in paths for line in multiplied_lines(path.read_bytes())] == []
