"""The formula language: `y ~ count terms | zero terms`. Parsing only; nothing is ever evaluated."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache

from engine.errors import InputError
from engine.formula.description import (
    BARE_NAME,
    Factor,
    Formula,
    RandomTerm,
    Side,
    Term,
    quote,
    straightened,
    unquote,
)
from engine.formula.functions import called, offset_called, outcome_called
from engine.spec import ModelSpec

MAX_TERMS = 2_000
MAX_NESTING = 20
MAX_EFFECTS_IN_TERM = 5
MAX_FIXED = 3

_TOKEN = re.compile(rf"`(?:[^`]|``)*`|{BARE_NAME}|\*\*|\S")
_OFFSET_ALONE = "An offset is a term of its own in the count part, as in y ~ x + offset(log(years))."
_FIXED_ALONE = "A fixed effect is a term of its own, joined by +, as in y ~ x + fe(firm) + fe(year)."
_RANDOM_FORMS = "Write (1 | site), (1 + x | site) or (1 | region/site)."


@lru_cache(maxsize=64)
def parse_formula(text: str) -> Formula:
    formula, offsets = parse_with_offsets(text)
    if offsets:
        role = "exposure" if offsets[0].is_log else "offset"
        raise InputError(f"Take offset({offsets[0]}) out of the formula, and make its column the {role}.")
    return formula


def parse_with_offsets(text: str) -> tuple[Formula, list[Factor]]:
    """For a formula as typed. R's offset() terms come apart, because a spec holds them as options."""
    parser = _Parser(unicodedata.normalize("NFC", text))
    return parser.formula(), parser.offsets


def parse_spec(spec: ModelSpec) -> Formula:
    """Its formula, with the predictors of the dispersion."""
    return replace(parse_formula(spec.formula), dispersion=parse_dispersion(spec.dispersion))


def parse_dispersion(text: str) -> Side:
    """Ordinary terms, beside an intercept. They may follow a ~, as in R."""
    terms = text.strip().removeprefix("~").strip()
    if not terms:
        return Side()
    try:
        formula, offsets = parse_with_offsets(f"dispersion ~ {terms}")
    except InputError as error:
        raise InputError(f"The predictors of the dispersion cannot be read. {error}") from None
    side = formula.count
    if formula.zero or offsets or side != Side(side.terms):
        raise InputError(
            "The dispersion takes ordinary terms beside its intercept, as in arm + log(size). It cannot have "
            "random terms, fe(), an offset, a | or a − 1."
        )
    return side


def without_repeated_lines(terms: list[Term]) -> list[Term]:
    """A spline holds a straight line, so x + spline(x) is spline(x), as x + x is x."""
    present = set(map(frozenset, terms))
    # The spline is 0 at the lowest x, not at x = 0. The term without x makes up the difference.
    held = {
        frozenset(line)
        for term in terms
        for line in straightened(term)
        if frozenset(line) & frozenset(term) in present
    }
    return [term for term in terms if frozenset(term) not in held]


def _distinct(terms: list[Term]) -> list[Term]:
    first_spelling: dict[frozenset[Factor], Term] = {}
    for term in terms:
        first_spelling.setdefault(frozenset(term), term)
    return list(first_spelling.values())


def _interact(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > MAX_TERMS:
        raise InputError(f"The formula expands to more than {MAX_TERMS:,} terms, which is the limit.")
    return [tuple(dict.fromkeys(a + b)) for a in left for b in right]


def _check_repeats(random: tuple[RandomTerm, ...]) -> None:
    seen = set()
    for term in random:
        for effect in [*(["the intercept"] if term.intercept else []), *(f"“{f.name}”" for f in term.slopes)]:
            if (key := (frozenset(term.group), effect)) in seen:
                raise InputError(f"{term} lets {effect} vary by “{term.group_name}” a second time. Keep one.")
            seen.add(key)


class _Parser:
    """Recursive descent; `:` binds tighter than `*`, and `*` tighter than `+` and `-`."""

    def __init__(self, text: str) -> None:
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]
        self._previous = ""
        self._depth = 0
        self._fixed: list[str] = []
        self._random: list[RandomTerm] = []
        self.offsets: list[Factor] = []

    def formula(self) -> Formula:
        if "~" not in self._tokens or self._next == "~":
            raise InputError("A formula names the outcome, then ~, then the predictors: visits ~ age + sex.")
        outcome = self._column()
        if self._next == "(":
            raise outcome_called(outcome, self._arguments(outcome))
        self._expect("~")
        count = self._side()
        in_count = len(self.offsets)
        zero = self._side() if self._accept("|") else None
        if self.offsets[in_count:]:
            raise InputError(f"{_OFFSET_ALONE} After the |, write {self.offsets[-1]} as an ordinary term.")
        self._expect("")
        if zero and count.fixed + zero.fixed:
            raise InputError(
                f"fe({quote((count.fixed + zero.fixed)[0])}) is for models without a zero part. "
                "Take out the | and what follows it, or use the column as an ordinary category."
            )
        return Formula(outcome, count, zero)

    def _side(self) -> Side:
        terms = without_repeated_lines(self._sum([()]))
        fixed, self._fixed = tuple(dict.fromkeys(self._fixed)), []
        if len(fixed) > MAX_FIXED:
            raise InputError(
                f"A formula takes up to {MAX_FIXED} fe() terms, and fe({quote(fixed[MAX_FIXED])}) is one "
                "more. Use the column with the fewest values as an ordinary category."
            )
        random, self._random = tuple(dict.fromkeys(self._random)), []
        _check_repeats(random)
        if fixed and random:
            raise InputError(
                f"fe({quote(fixed[0])}) and {random[0]} cannot be in one model. Use “{fixed[0]}” as an "
                "ordinary category, or give it a random intercept too."
            )
        # Fixed effects hold the intercept, so “- 1” has nothing to take away.
        return Side(tuple(sorted(filter(None, terms), key=len)), () in terms or bool(fixed), fixed, random)

    def _sum(self, terms: list[Term]) -> list[Term]:
        sign = self._accept("-") or "+"
        while sign:
            if sign == "+" and self._accept("0"):
                sign, operand = "-", list[Term]([()])
            elif sign == "+" and not self._depth and self._tokens[-2:] == ["(", "fe"]:
                self._fixed.append(self._fixed_effect())
                operand = []
            elif sign == "+" and not self._depth and self._tokens[-2:] == ["(", "offset"]:
                self.offsets.append(self._offset())
                operand = []
            elif sign == "+" and not self._depth and self._at_random_term():
                self._random += self._random_terms()
                operand = []
            else:
                operand = self._product()
            if sign == "+":
                terms = terms + operand
            else:
                removed = set(map(frozenset, operand))
                terms = [term for term in terms if frozenset(term) not in removed]
            sign = self._accept("+", "-")
        return _distinct(terms)

    def _fixed_effect(self) -> str:
        self._expect("fe")
        self._expect("(")
        column = self._column() if self._next != ")" else ""
        if not (column and self._accept(")")):
            raise InputError(
                "fe() takes one column, as in fe(firm). For two columns, write fe(firm) + fe(year); "
                "for their combinations, add a computed column."
            )
        if self._next in (":", "*"):
            raise InputError(f"fe({quote(column)}) cannot be part of an interaction. {_FIXED_ALONE}")
        return column

    def _offset(self) -> Factor:
        offset = offset_called(self._arguments(self._take()))
        if self._next in (":", "*"):
            raise InputError(_OFFSET_ALONE)
        return offset

    def _at_random_term(self) -> bool:
        """Whether a bracket opens here that holds a bar."""
        depth = 0
        for token in reversed(self._tokens):
            depth += (token == "(") - (token == ")")
            if depth < 1 or token == "|":
                return depth == 1
        return False

    def _random_terms(self) -> list[RandomTerm]:
        """More than one for nested groups: a/b stands for a and a:b."""
        self._expect("(")
        if self._next == "|":
            raise InputError(f"A random term needs 1 or a slope before its bar. {_RANDOM_FORMS}")
        self._depth += 1
        effects = self._sum([()])
        self._depth -= 1
        self._expect("|")
        groups: list[tuple[str, ...]] = [()]
        while len(groups) == 1 or self._accept("/"):
            groups.append(tuple(dict.fromkeys(groups[-1] + self._group())))
        slopes = tuple(factor for effect in effects for factor in effect)
        terms = [RandomTerm(group, slopes, () in effects) for group in groups[1:]]
        subject = f"The random term for “{terms[-1].group_name}”"
        if not self._accept(")"):
            raise InputError(f"{subject} needs a closing bracket after that name. {_RANDOM_FORMS}")
        if not effects or any(len(effect) > 1 for effect in effects):
            raise InputError(
                f"{subject} takes an intercept and slopes, without interactions. {_RANDOM_FORMS}"
            )
        if curves := [slope for slope in slopes if slope.is_spline]:
            raise InputError(
                f"{subject} cannot hold a spline. Put {curves[0]} among the other terms, and give "
                f"{quote(curves[0].column)} itself the random slope."
            )
        if len(effects) > MAX_EFFECTS_IN_TERM:
            raise InputError(f"{subject} has {len(effects)} effects, and the limit is {MAX_EFFECTS_IN_TERM}.")
        return terms

    def _group(self) -> tuple[str, ...]:
        columns: list[str] = []
        while not columns or self._accept(":"):
            if self._next == "|":
                raise InputError(
                    "For a slope that is uncorrelated, write (1 | site) + (0 + x | site), not ||."
                )
            if self._next in ("", ")"):
                raise InputError(f"A random term needs a grouping column after its bar. {_RANDOM_FORMS}")
            columns.append(self._column())
        return tuple(columns)

    def _product(self) -> list[Term]:
        terms = self._interaction()
        while self._accept("*"):
            other = self._interaction()
            terms = _distinct(terms + other + _interact(terms, other))
        return terms

    def _interaction(self) -> list[Term]:
        terms = self._atom()
        while self._accept(":"):
            terms = _interact(terms, self._atom())
        return terms

    def _atom(self) -> list[Term]:
        if self._accept("1"):
            return [()]
        if self._at_random_term():
            raise InputError("A random term such as (1 | site) stands by itself, joined to the others by +.")
        if self._accept("("):
            self._depth += 1
            if self._depth > MAX_NESTING:
                raise InputError(f"The formula has brackets more than {MAX_NESTING} deep.")
            terms = self._sum([])
            self._depth -= 1
            self._expect(")")
            return terms
        if self._tokens[-3:-1] == [":", ":"]:  # an R package, as in splines::ns
            del self._tokens[-3:]
        name = self._column()
        return [(factor,) for factor in self._call(name)] if self._next == "(" else [(Factor(name),)]

    def _call(self, function: str) -> list[Factor]:
        if function == "fe":
            raise InputError(
                f"fe() cannot be in brackets or an interaction, or follow a minus. {_FIXED_ALONE}"
            )
        if function == "offset":
            raise InputError(_OFFSET_ALONE)
        return called(function, self._arguments(function))

    def _arguments(self, function: str) -> list[str]:
        """The tokens between the bracket that opens here and the one that closes it."""
        self._expect("(")
        tokens, depth = list[str](), 1
        while depth := depth + (self._next == "(") - (self._next == ")"):
            if not self._next:
                raise InputError(f"{function}({''.join(tokens[:1])} needs a closing bracket.")
            tokens.append(self._take())
        self._take()
        return tokens

    def _column(self) -> str:
        if (name := unquote(self._next)) is None:
            raise self._unexpected()
        self._take()
        return name

    @property
    def _next(self) -> str:
        return self._tokens[-1]

    def _take(self) -> str:
        self._previous = self._tokens.pop()
        return self._previous

    def _accept(self, *tokens: str) -> str:
        return self._take() if self._next in tokens else ""

    def _expect(self, token: str) -> None:
        if self._next != token:
            raise self._unexpected()
        self._take()

    def _unexpected(self) -> InputError:
        if not self._next:
            return InputError(f"The formula stops after “{self._previous}”, where more must follow.")
        hint = "Join terms with +, and put a column name that has spaces or signs in `backticks`."
        if self._next in ("**", "^"):
            hint = f"Write a power as I({self._previous}**2)."
        place = f"after “{self._previous}”" if self._previous else "at its start"
        return InputError(f"The formula cannot have “{self._next}” {place}. {hint}")
