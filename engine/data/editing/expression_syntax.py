"""From what a user types in a filter or computed column to a syntax tree. Nothing is ever run.

Spreadsheet, R and Stata spellings are rewritten word by word, and Python's parser supplies only the
precedence. Names and texts reach it as placeholders, so they may hold any character.
"""

import ast
import re
import unicodedata

from engine.errors import InputError

MAX_LENGTH = 20_000
MAX_DEPTH = 200

_TOKEN = re.compile(
    r"""\s*(?:
      `(?P<quoted_name>(?:[^`]|``)+)`
    | (?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*'|“[^”]*”|‘[^’]*’)
    | (?P<date>[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{4}(?![0-9.]))
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<call>[^\W\d][\w.]*(?=\s*\())
    | (?P<name>[^\W\d][\w.]*)
    | (?P<symbol>\*\*|[<>=!]=|<>|&&|\|\||[-+*/^%<>=!&|(),;−×÷≤≥≠])
    )""",
    re.VERBOSE,
)
_SYNONYMS = {
    "^": "**", "=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "−": "-", "×": "*", "÷": "/",
    "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", ";": ",",
}  # fmt: skip
_KEYWORDS = {"and", "or", "not", "in"}
_MISSING = "NA"


def quote_name(name: str) -> str:
    """A column's name as an expression must spell it."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _KEYWORDS and name != _MISSING
    return name if plain else "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def parse(expression: str) -> ast.expr:
    """A tree in which a `Name` is a column or function, and a `Constant` is a float or a text."""
    if not expression.strip():
        raise InputError("The expression is empty.")
    if len(expression) > MAX_LENGTH:
        raise InputError(f"An expression can have at most {MAX_LENGTH:,} characters.")
    leaves: dict[str, ast.expr] = {}
    words = []
    for token in _tokens(expression.strip()):
        if isinstance(token, str):
            words.append(token)
        else:
            words.append(f"_{len(leaves)}")
            leaves[words[-1]] = token
    try:
        tree = ast.parse(" ".join(words), mode="eval").body
    except SyntaxError:
        raise InputError(
            "The expression is incomplete. Look for a missing bracket or operator, "
            "and put `backticks` round a column name that has spaces."
        ) from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    restored = _restore(tree, leaves, depth=0)
    assert isinstance(restored, ast.expr)
    return restored


def columns_in(expression: str) -> set[str]:
    nodes = list(ast.walk(parse(expression)))
    functions = {node.func for node in nodes if isinstance(node, ast.Call)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in functions}


def _tokens(expression: str) -> list[str | ast.expr]:
    tokens = []
    position = 0
    while position < len(expression):
        match = _TOKEN.match(expression, position)
        if match is None or match.lastgroup is None:
            character = expression[position:].lstrip()[0]
            if character in "`\"'“‘":
                raise InputError(f"The quotation mark {character} is never closed.")
            raise InputError(
                f"“{character}” cannot be used here. If it is part of a column’s name, "
                "put `backticks` round the name."
            )
        tokens.append(_token(match.lastgroup, match[match.lastgroup]))
        position = match.end()
    return tokens


def _token(group: str, word: str) -> str | ast.expr:
    match group:
        case "symbol":
            return _SYNONYMS.get(word, word)
        case "name" | "call" if word.lower() in _KEYWORDS:
            return word.lower()
        case "name" if word == _MISSING:
            return ast.Constant(float("nan"))
        case "name" | "call":
            return ast.Name(word)
        case "quoted_name":
            return ast.Name(word.replace("``", "`"))
        case "number" if float(word) == float("inf"):
            raise InputError(f"The number {word} is too large.")
        case "number":
            return ast.Constant(float(word))
        case "date":  # Read as arithmetic, 2024-03-01 would silently be 2020.
            return ast.Constant(word)
    return ast.Constant(unicodedata.normalize("NFC", word[1:-1].replace(word[0] * 2, word[0])))


def _restore(node: ast.AST, leaves: dict[str, ast.expr], depth: int) -> ast.AST:
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(node, ast.Name):
        return leaves[node.id]
    for field, child in ast.iter_fields(node):
        if isinstance(child, list):
            setattr(node, field, [_restore(item, leaves, depth + 1) for item in child])
        elif isinstance(child, ast.AST):
            setattr(node, field, _restore(child, leaves, depth + 1))
    return node


def _too_deep() -> InputError:
    return InputError("The expression has too many steps. Split it over several computed columns.")
