"""A design's terms in an R formula, such that R makes the same columns of them as we do.

R drops a category's reference level wherever the rest of its term lies within an earlier term, even if that
term does not span it: in y ~ g:x + g:h it loses a column. It also keeps columns that we leave out as
collinear, such as that of an empty cell. Such terms are written one column at a time.
"""

from collections.abc import Iterator
from itertools import compress, product

from engine.analyses.regression.code.script import estimated_terms
from engine.analyses.regression.code.variables import Variable, Variables
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.formula.design import CodedTerm
from engine.formula.spline import Spline


def r_text(text: str) -> str:
    """A string literal in ASCII, which means the same in every locale."""
    escaped = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c):x}}}" for c in text)
    return f'"{"".join(escaped)}"'


def r_level(variable: Variable, code: int) -> str:
    """A level as R's factor names it."""
    return r_text(variable.level(code)) if variable.is_text else f"as.character({variable.level(code)})"


class RTerms:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._splines: dict[str, Spline] = {}

    def definitions(self) -> Iterator[str]:
        """Of what the terms so far have used."""
        if self._splines:
            yield "# Countwise reports each spline as a curve, since its coefficients mean nothing singly."
        for name, spline in self._splines.items():
            first, *inner, last = (f"{knot:.15g}" for knot in spline.knots)
            yield f"{name} <- function(x) {{  # 0 where x is {spline.origin:.15g}"
            yield f"  basis <- splines::ns(c({spline.origin:.15g}, x), knots = c({', '.join(inner)}),"
            yield f"    Boundary.knots = c({first}, {last}))"
            yield "  sweep(basis[-1, , drop = FALSE], 2, basis[1, ])"
            yield "}"

    def of_part(self, fit: Fit, part: str) -> Iterator[str]:
        """Without the intercept."""
        terms = sorted(estimated_terms(fit, part), key=lambda term: len(term.factors))
        has_constant = bool(fit.fixed) or any(not term.factors for term in terms)
        kept, spans = fit.basis(part).kept, dict(fit.design(part).spans())
        earlier: list[set[Factor]] = []
        for term in (term for term in terms if term.factors):
            # A cell stays if any of its spline's columns does, since R's basis is not ours.
            cells = [column.any() for column in kept[spans[term]].reshape(-1, term.n_cells).T]
            if all(cells) and _is_coded_alike(term, earlier, has_constant):
                has_constant |= bool(term.categories)
                earlier.append(set(term.factors))
                yield self.term(term)
            else:
                earlier.append(set(term.factors) - set(term.categories))
                yield from compress(self._by_cell(term), cells)

    def term(self, term: CodedTerm) -> str:
        return ":".join(self._factor(term, factor) for factor in term.factors)

    def _by_cell(self, term: CodedTerm) -> Iterator[str]:
        numbers = [self._factor(term, factor) for factor in term.factors if factor not in term.categories]
        tests = []
        for factor, (_, shown) in term.categories.items():
            variable = self._variables.variable(factor.column, as_category=True)
            tests.append([f"{variable.name} == {r_level(variable, code)}" for code in shown])
        return (":".join([f"as.numeric({' & '.join(cell)})", *numbers]) for cell in product(*tests))

    def _factor(self, term: CodedTerm, factor: Factor) -> str:
        variable = self._variables.of(term, factor)
        if factor not in term.splines:
            return factor.as_code(variable, power="I({})")
        self._splines[name := f"ns{factor.df}_{variable}"] = term.splines[factor]
        return f"{name}({variable})"


def _is_coded_alike(term: CodedTerm, earlier: list[set[Factor]], has_constant: bool) -> bool:
    """By R's rule. Until an intercept or a category has come, R keeps every level of the first category."""
    for factor, (levels, shown) in term.categories.items():
        rest = set(term.factors) - {factor}
        drops_reference = not rest or any(rest <= other for other in earlier)
        is_full = len(shown) == len(levels.values)
        if len(levels.values) == 1 or not (is_full or has_constant):
            return False
        if is_full == drops_reference and (has_constant or rest):
            return False
    return True
