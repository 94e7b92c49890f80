"""What was typed, as a spec has it: names in the file's case, spacing and Unicode form, and R's offsets."""

from dataclasses import replace
from functools import partial
from typing import Any

from engine.data.dataset import Dataset
from engine.data.reading.table import cell_text
from engine.errors import InputError
from engine.formula.description import Formula, RandomTerm, Side, Term, quote
from engine.formula.parser import parse_dispersion, parse_formula, parse_with_offsets
from engine.options import Spec
from engine.spec import ModelSpec


def name_in(dataset: Dataset, typed: str) -> str:
    """The one column that the name can mean; otherwise the name as typed."""
    wanted = cell_text(typed).casefold()
    matches = [name for name in dataset.names if cell_text(name).casefold() == wanted]
    return matches[0] if len(matches) == 1 else typed


def formula_for(dataset: Dataset, text: str) -> str:
    """The formula with its columns spelt as the data spell them."""

    def factors(term: Term) -> Term:
        return tuple(replace(factor, column=name_in(dataset, factor.column)) for factor in term)

    def random(term: RandomTerm) -> RandomTerm:
        return replace(
            term, group=tuple(name_in(dataset, c) for c in term.group), slopes=factors(term.slopes)
        )

    def respelt(side: Side) -> Side:
        fixed = tuple(name_in(dataset, name) for name in side.fixed)
        return Side(tuple(map(factors, side.terms)), side.intercept, fixed, tuple(map(random, side.random)))

    typed = parse_formula(text)
    known = Formula(name_in(dataset, typed.outcome), respelt(typed.count), typed.zero and respelt(typed.zero))
    return text if known == typed else str(known)


def offsets_as_options(text: str, exposure: str | None, offset: str | None) -> dict[str, Any]:
    """The options `formula`, `exposure` and `offset`, once any offset() has left the formula for its own."""
    formula, offsets = parse_with_offsets(text)
    options = {"formula": str(formula) if offsets else text, "exposure": exposure, "offset": offset}
    for factor in offsets:
        role = "exposure" if factor.is_log else "offset"
        if (taken := options[role]) and taken != factor.column:
            raise InputError(
                f"A model has one {role}, and offset({factor}) would be a second beside “{taken}”. Keep one, "
                "or join them in a computed column."
            )
        options[role] = factor.column
    return options


def agreeing_on_names(dataset: Dataset, spec: Spec) -> tuple[Dataset, Spec]:
    """Columns take the formula's spelling, since terms are named as written. Options take the columns'."""
    if isinstance(spec, ModelSpec):
        formula = parse_formula(spec.formula)
        written = {
            name_in(dataset, name): cell_text(name)
            for name in (*formula.groups, *formula.predictors[::-1], formula.outcome)
        }
        columns = tuple(replace(own, name=written.get(own.name, own.name)) for own in dataset.columns)
        dataset = replace(dataset, columns=columns)
        spec = replace(spec, formula=formula_for(dataset, spec.formula))
        if (side := parse_dispersion(spec.dispersion)).terms:
            respelt = formula_for(dataset, f"{quote(formula.outcome)} ~ {side}")
            spec = replace(spec, dispersion=str(parse_formula(respelt).count))
    return dataset, spec.with_columns(partial(name_in, dataset))
