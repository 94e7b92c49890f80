"""The analysis as a Stata do-file."""

import re
from collections.abc import Iterator
from itertools import pairwise

from engine.analyses.regression.code.script import DATA_FILE, Script, estimated_terms, random_terms
from engine.analyses.regression.code.variables import Variable
from engine.analyses.regression.run import RegressionResult
from engine.data.dataset import Kind
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.fit import Fit
from engine.formula.description import Factor
from engine.formula.design import CodedTerm
from engine.formula.spline import Spline
from engine.progress import Progress
from engine.structures.catalogue import HURDLE, PLAIN, ZERO, ZERO_TRUNCATED, Model

_INERT = re.compile(r"[A-Za-z0-9 _.,:+\-<>=()%]*")
_DAYS_FROM_1960_TO_1970 = 3653


def stata_text(text: str) -> str:
    """An expression for the text. Stata expands $ and ` even within quotes, so signs are escaped."""
    if _INERT.fullmatch(text):
        return f'"{text}"'
    escaped = (
        c if _INERT.fullmatch(c) else f"\\u{ord(c):04x}" if ord(c) <= 0xFFFF else f"\\U{ord(c):08x}"
        for c in text
    )
    return f'ustrunescape("{"".join(escaped)}")'


def spline_expressions(variable: str, spline: Spline) -> Iterator[str]:
    """The basis of Stata's `mkspline, cubic`, but 0 at the origin, as ours is."""
    *others, next_to_last, last = spline.knots.tolist()

    def less(knot: float) -> str:
        return f"{variable} {'+' if knot < 0 else '-'} {abs(knot):.15g}"

    def cubed(knot: float) -> str:
        return f"max({less(knot)}, 0)^3"

    yield less(spline.origin)
    for knot in others:
        share = (last - knot) / (last - next_to_last)
        cubics = f"{cubed(knot)} - {share:.15g} * {cubed(next_to_last)} + {share - 1:.15g} * {cubed(last)}"
        own, near, far = (max(spline.origin - at, 0) ** 3 for at in (knot, next_to_last, last))
        at_origin = own - share * near + (share - 1) * far
        yield f"({cubics} - {at_origin:.15g}) / {(last - others[0]) ** 2:.15g}"


class StataScript(Script):
    comment = "*"
    unavailable = "has no built-in command"

    def __init__(self, result: RegressionResult, progress: Progress | None = None) -> None:
        super().__init__(result, progress)
        self._derived: dict[str, str] = {}
        """The name of each expression that needs a variable of its own."""

    def _preamble(self) -> Iterator[str]:
        variables, sample = self._variables, self._result.sample
        yield f'import delimited using "{DATA_FILE}", varnames(nonames) stringcols(_all) ///'
        yield '    encoding("utf-8") bindquotes(strict) delimiters(",") clear'
        yield "drop in 1"
        if variables.filter_position:
            yield f'keep if v{variables.filter_position} == "1"'
        yield f"drop if missing({', '.join(f'v{position}' for position in variables.complete)})"
        if self._spec.weights:
            yield f"drop if real(v{variables.position(self._spec.weights)}) == 0"
        if isinstance(self._spec.out_of, str):
            yield f"drop if real(v{variables.position(self._spec.out_of)}) == 0"
        yield "* This stops the script if the file is not the one that was analysed."
        yield f"assert _N == {len(sample.y)}"
        for variable in variables:
            yield from _reading(variable)
        if sample.is_top_coded:
            yield "* A cell such as 5+ is read as missing, which min() passes over."
            yield f"replace {self._outcome} = min({self._outcome}, {sample.top})"
        if sample.has_sampling_weights:
            yield f"summarize {self._weights}, meanonly"
            yield f"replace {self._weights} = {self._weights} / r(mean)"
        if self._result.preparation.estimator.designs.splines:
            yield "* The cw_s variables make up the splines, which Countwise reports as curves."
        for expression, name in self._derived.items():
            yield f"{'egen' if expression.startswith('group(') else 'generate'} double {name} = {expression}"

    def _fitting(self, fit: Fit) -> Iterator[str]:
        model = fit.model
        command, *options = _command_for(model)
        rows = ""
        if fit.sample.is_top_coded:
            command, options = model.family.elsewhere.stata_top_coded, [f"ul({fit.sample.top})"]
        elif DISPERSION in fit.parts:
            command = model.family.elsewhere.stata_dispersion
            options = [f"lnalpha({self._terms(fit, DISPERSION)})"]
        if fit.random:
            command, *options = model.family.elsewhere.stata_mixed
            is_exact = fit.integration == "quadrature"
            options.append("intpoints(25)" if is_exact else "intmethod(laplace)")
            if not is_exact:
                yield "* Stata's Laplace approximation can differ a little from this one."
        options = [option.format(total=self._total) for option in options]
        if model.structure is HURDLE:
            rows = f" if {self._outcome} > 0"
            yield "* It is the sum of those of the two parts, which are fitted separately."
            is_zero = self._derive(f"{self._outcome} == 0", "zero")
            yield self._command(self._spec.link, is_zero, fit, ZERO, "", [])
        elif ZERO in model.parts:
            options += [
                f"inflate({self._terms(fit, ZERO) or '_cons'})",
                *(["probit"] if self._spec.link == "probit" else []),
            ]
        if fit.fixed and not model.family.dispersion:
            yield "* ppmlhdfe (from SSC, with reghdfe and ftools) leaves out levels that have only zeros."
            command, options = "ppmlhdfe", [f"absorb({' '.join(self._groups(fit))})", "keepsingletons"]
            if not fit.covariance.is_robust:
                yield "* Its errors are robust ones, not the model's."
        if offsets := fit.designs.offsets:
            total = " + ".join(
                factor.as_code(self._variables.name(factor.column), log="ln") for factor in offsets
            )
            options.append(f"offset({self._derive(total, 'offset')})")
        yield self._command(command, self._outcome, fit, COUNT, rows, options)

    def _is_available(self, fit: Fit) -> bool:
        if fit.sample.is_top_coded or DISPERSION in fit.parts:
            names = fit.model.family.elsewhere
            command = names.stata_top_coded if fit.sample.is_top_coded else names.stata_dispersion
            return bool(command) and fit.model.structure is PLAIN and not fit.random
        if fit.random:  # Stata takes slopes only for nested groups, outermost first
            has_slopes = any(own.factors for term in random_terms(fit, COUNT) for own in term.design.terms)
            is_plain = fit.model.structure is PLAIN and bool(fit.model.family.elsewhere.stata_mixed)
            return is_plain and (_is_nested(fit) or not has_slopes)
        return bool(_command_for(fit.model)) and (
            not fit.model.structure.inflated or _has_intercept(fit, ZERO)
        )

    def _command(self, command: str, outcome: str, fit: Fit, part: str, rows: str, options: list[str]) -> str:
        terms = self._terms(fit, part)
        if fit.fixed and fit.model.family.dispersion:
            terms = " ".join([terms, *(f"i.{name}" for name in self._groups(fit))]).strip()
        options = options + ([] if fit.fixed or _has_intercept(fit, part) else ["noconstant"])
        if self._cluster:
            options.append(f"vce(cluster {self._variables.name(self._cluster)})")
        elif self._spec.se == "robust":
            options.append("vce(robust)")
        kind = "pweight" if fit.sample.has_sampling_weights else "fweight"
        weights = f" [{kind} = {self._weights}]" if self._weights else ""
        line = f"{command} {outcome} {terms}".rstrip() + rows + weights
        if fit.random:  # the options of the fixed part come before the random equations
            own = [option for option in options if option.startswith(("offset", "noconstant"))]
            *equations, last = [_with(line, own), *self._equations(fit)]
            rest = " ".join(option for option in options if option not in own)
            return " || ".join([*equations, f"{last}{'' if ',' in last else ','} {rest}"])
        return _with(line, options)

    def _equations(self, fit: Fit) -> Iterator[str]:
        terms = sorted(random_terms(fit, COUNT), key=lambda term: fit.estimator.groupings[term.group].count)
        for term in terms:
            names = [self._variables.group(column) for column in term.group]
            group = self._derive(f"group({' '.join(names)})", "_".join(names)) if names[1:] else names[0]
            slopes = [self._term(own) for own in term.design.terms if own.factors]
            options = ["covariance(unstructured)"] if term.design.width > 1 else []
            options += ["noconstant"] if len(slopes) == len(term.design.terms) else []
            if _is_nested(fit) or term is terms[-1]:
                yield _with(" ".join([f"{group}:", *slopes]), options)
            else:
                yield f"_all: R.{group}"

    def _groups(self, fit: Fit) -> list[str]:
        return [self._variables.name(column, as_category=True) for column in fit.designs.fixed]

    def _terms(self, fit: Fit, part: str) -> str:
        return " ".join(self._term(term) for term in estimated_terms(fit, part) if term.factors)

    def _term(self, term: CodedTerm) -> str:
        return "#".join(self._factor(term, factor) for factor in term.factors)

    def _factor(self, term: CodedTerm, factor: Factor) -> str:
        name = self._variables.of(term, factor)
        if factor in term.categories:
            levels, shown = term.categories[factor]
            # Left to itself, Stata omits a base cell of g#h even where no constant stands for it.
            return f"{'ibn' if len(shown) == len(levels.values) else 'i'}.{name}"
        if spline := term.splines.get(factor):
            functions = enumerate(spline_expressions(name, spline), 1)
            names = " ".join(self._derive(function, f"s{place}_{name}") for place, function in functions)
            return f"c.({names})" if len(term.factors) > 1 else names
        if factor.is_computed:
            name = self._derive(factor.as_code(name, log="ln"), f"{factor.transform[:4]}_{name}")
        return ("c." if len(term.factors) > 1 else "") + name

    def _derive(self, expression: str, hint: str) -> str:
        name = f"cw_{hint}"[:28]
        if name in self._derived.values():
            name += str(len(self._derived))
        return self._derived.setdefault(expression, name)


def _with(line: str, options: list[str]) -> str:
    return f"{line}, {' '.join(options)}" if options else line


def _command_for(model: Model) -> tuple[str, ...]:
    """And then its options. A hurdle's positive counts are fitted alone."""
    structure = ZERO_TRUNCATED if model.structure is HURDLE else model.structure
    return model.family.elsewhere.stata.get(structure.prefix, ())


def _is_nested(fit: Fit) -> bool:
    groupings = sorted(fit.estimator.groupings.values(), key=lambda grouping: grouping.count)
    return all(inner.fixes(outer.codes) for outer, inner in pairwise(groupings))


def _has_intercept(fit: Fit, part: str) -> bool:
    return any(not term.factors for term in fit.design(part).terms)


def _reading(variable: Variable) -> Iterator[str]:
    name, cells = variable.name, f"v{variable.position}"
    if variable.is_text or variable.levels:
        yield f"encode {cells}, generate({name})"
    elif variable.column.kind is Kind.DATE:
        moment = f'clock(substr({cells} + " 00:00:00", 1, 19), "YMDhms")'
        yield f"generate double {name} = {moment} / 86400000 - {_DAYS_FROM_1960_TO_1970}"
    else:
        yield f"generate double {name} = real({cells})"
    if variable.levels:
        level = variable.level(variable.levels.reference)
        reference = stata_text(level) if variable.is_text else level
        values = cells if variable.is_text else f"real({cells})"
        yield f"summarize {name} if {values} == {reference}, meanonly"
        yield f"fvset base `r(min)' {name}"
