"""The parts that a column can play, each as a way to read a spec and to change it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Dataset, Kind
from engine.formula.description import SPLINE_DF, Factor, Formula, Side, Term, Transform, term_name
from engine.formula.functions import MAX_SPLINE_DF
from engine.formula.totals import possible_totals
from engine.options import Spec
from engine.question import Question
from engine.spec import ModelSpec
from gui.session.formulas import pairwise_interactions, read_formula, with_terms, write_formula

Choices = dict[str, Spec]
"""Menu entries and the spec that each gives."""


def formula_spec(spec: Spec) -> ModelSpec:
    """For the parts that appear only in the forms of analyses with a formula."""
    assert isinstance(spec, ModelSpec)
    return spec


@dataclass(frozen=True)
class Role:
    title: str
    placeholder: str
    help: str

    @property
    def lines(self) -> int:
        """The height of its box, which grows if it holds more."""
        return 1

    @property
    def holds_many(self) -> bool:
        return self.lines > 1

    def terms(self, spec: Spec) -> tuple[Term, ...]:
        raise NotImplementedError

    def holding(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        """The spec with exactly these terms in the role."""
        raise NotImplementedError

    def adding(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        return self.holding(spec, [*self.terms(spec), *terms] if self.holds_many else terms[:1])

    def placing(self, spec: Spec, dataset: Dataset, terms: Sequence[Term]) -> Spec | Question[Spec]:
        """What a drop of these terms gives, or the question that it raises."""
        return self.adding(spec, terms)

    def steps(self, terms: Sequence[Term]) -> list[Sequence[Term]]:
        """The terms in the lots in which they are placed."""
        return [terms]

    def words(self, spec: Spec, term: Term) -> tuple[str, str]:
        """Its line in the box, and its tooltip."""
        return term_name(term), term_name(term)

    def removing(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        return self.holding(spec, [term for term in self.terms(spec) if term not in terms])

    def choices(self, spec: Spec, dataset: Dataset, selected: Sequence[Term]) -> Choices:
        return {}


def plain_terms(columns: Sequence[str]) -> list[Term]:
    return [(Factor(name),) for name in columns]


@dataclass(frozen=True)
class FieldRole(Role):
    """A field of the spec that names one column."""

    field: str

    def terms(self, spec: Spec) -> tuple[Term, ...]:
        name = getattr(spec, self.field)
        return tuple(plain_terms([name] if name else []))

    def holding(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        return spec.changed(**{self.field: terms[0][0].column if terms else getattr(type(spec), self.field)})


class OutcomeRole(Role):
    def terms(self, spec: Spec) -> tuple[Term, ...]:
        outcome = formula_of(spec).outcome
        return tuple(plain_terms([outcome] if outcome else []))

    def holding(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        return with_formula(spec, replace(formula_of(spec), outcome=terms[0][0].column if terms else ""))

    def words(self, spec: Spec, term: Term) -> tuple[str, str]:
        total = formula_spec(spec).out_of
        line, tip = super().words(spec, term)
        if top := formula_spec(spec).top_coded:
            return f"{line} (up to {top}+)", f"{tip}, top-coded at {top}"
        return (f"{line} (out of {total})", f"{tip}, out of {total}") if total else (line, tip)

    def choices(self, spec: Spec, dataset: Dataset, selected: Sequence[Term]) -> Choices:
        own, name = formula_spec(spec), formula_of(spec).outcome
        totals = possible_totals(dataset, name) if name in dataset.names else []
        choices: Choices = {f"Count it out of {total}": own.with_total(total) for total in totals}
        return choices | {"Count it without a total": own.with_total(None)}


@dataclass(frozen=True)
class SideRole(Role):
    side: Literal["count", "zero"]

    @property
    def lines(self) -> int:
        return 4 if self.side == "count" else 2

    def terms(self, spec: Spec) -> tuple[Term, ...]:
        return self._side(formula_of(spec)).terms

    def holding(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        formula = formula_of(spec)
        side = with_terms(self._side(formula), terms)
        if self.side == "count":
            return with_formula(spec, replace(formula, count=side))
        return with_formula(spec, replace(formula, zero=side if terms or side.random else None))

    def choices(self, spec: Spec, dataset: Dataset, selected: Sequence[Term]) -> Choices:
        if len(selected) > 1:
            title = "Add their interaction" if len(selected) == 2 else "Add their two-way interactions"
            return {title: self.adding(spec, pairwise_interactions(selected))}
        (term,) = selected
        choices = self._interest(spec, term[0].column) if len(term) == 1 else {}
        choices |= self._transforms(spec, dataset, term[0]) if len(term) == 1 else {}
        choices |= _spread_choice(formula_spec(spec), term) if len(term) == 1 else {}
        columns = {factor.column for factor in term}
        others = [one for one in self.terms(spec) if len(one) == 1 and one[0].column not in columns]
        for other in others[:12]:
            choices[f"Add interaction with {term_name(other)}"] = self.adding(spec, [term + other])
        return choices

    def _interest(self, spec: Spec, name: str) -> Choices:
        if not isinstance(spec, RegressionSpec) or len(formula_of(spec).predictors) < 2:
            return {}
        if spec.interest == name:
            return {"Unmark as the predictor of interest": replace(spec, interest=None)}
        return {"Mark as the predictor of interest": replace(spec, interest=name)}

    def _transforms(self, spec: Spec, dataset: Dataset, factor: Factor) -> Choices:
        name = factor.column
        if name not in dataset.names or dataset.column(name).kind is Kind.CATEGORY:
            return {}

        def using(transform: Transform) -> Spec:
            swap = {factor: Factor(name, transform)}
            return self.holding(spec, [tuple(swap.get(f, f) for f in term) for term in self.terms(spec)])

        def curved(df: int) -> Spec:
            return self.holding(
                spec, Side(tuple(self.terms(spec))).recoded(Factor(name, "spline", df=df)).terms
            )

        choices = {"Use as it is": using("")}
        if not factor.is_spline:
            choices["Fit as a curve (spline)"] = curved(SPLINE_DF)
        if factor.is_spline and factor.df < MAX_SPLINE_DF:
            choices["Let the curve bend more"] = curved(factor.df + 1)
        if factor.is_spline and factor.df > 2:
            choices["Let the curve bend less"] = curved(factor.df - 1)
        if dataset.column(name).kind is Kind.DATE:
            return choices
        return choices | {
            "Use its logarithm": using("log"),
            "Use its square root": using("sqrt"),
            "Treat as categories": using("C"),
            "Add its square": self.adding(spec, [(Factor(name, "power"),)]),
        }

    def _side(self, formula: Formula) -> Side:
        return formula.count if self.side == "count" else formula.zero or Side()


def _spread_choice(spec: ModelSpec, term: Term) -> Choices:
    side = read_formula(f"~ {spec.dispersion.lstrip('~ ') or 1}").count
    others = [own for own in side.terms if all(factor.column != term[0].column for factor in own)]
    if len(others) == len(side.terms):
        return {
            "Let the spread differ with it": replace(spec, dispersion=str(with_terms(side, [*others, term])))
        }
    rest = str(with_terms(side, others)) if others else ""
    return {"Keep the spread the same for it": replace(spec, dispersion=rest)}


def formula_of(spec: Spec) -> Formula:
    return read_formula(formula_spec(spec).formula)


def with_formula(spec: Spec, formula: Formula) -> Spec:
    return with_formula_text(spec, write_formula(formula))


def with_formula_text(spec: Spec, text: str) -> Spec:
    """A reference level goes when its column does, or stops being treated as categories."""
    before, after = _factors(formula_of(spec)), _factors(read_formula(text))
    gone = {factor.column for factor in before - after if factor.transform in ("", "C")}
    gone -= {factor.column for factor in after if factor.transform == "C"}
    kept = tuple(pair for pair in formula_spec(spec).references if pair[0] not in gone)
    if formula_of(spec).outcome not in ("", read_formula(text).outcome):
        spec = spec.changed(top_coded=None)  # it would cut off another outcome's counts
    return spec.changed(formula=text, references=kept)


def _factors(formula: Formula) -> set[Factor]:
    return set(formula.factors)


OUTCOME = OutcomeRole(
    "Outcome",
    "A column of counts",
    "The counts to explain, such as visits or crashes. Right-click it if they are out of a total.",
)
PREDICTORS = SideRole(
    "Predictors",
    "Drop or double-click columns",
    "Columns that may raise or lower the count. Right-click one for logs, squares and interactions.",
    "count",
)
ZERO_PART = SideRole(
    "Zero part",
    "Optional: what explains the zeros",
    "Predictors of the extra zeros, of a spike, or of a hurdle. If it is empty, extra zeros take those "
    "of the predictors above that the data call for, and a hurdle takes them all.",
    "zero",
)
EXPOSURE = FieldRole(
    "Exposure",
    "Optional: time at risk",
    "The time, area or population in which each count arose, such as person-years. Counts become rates.",
    "exposure",
)
