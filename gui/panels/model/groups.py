"""The Groups role: random terms and fixed effects, without their notation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.data.dataset import Dataset, Kind
from engine.formula import regrouping
from engine.formula.description import Factor, Formula, RandomTerm, Term
from engine.formula.nesting import count_groups, is_constant_within, labels_restart, lies_within
from engine.formula.regrouping import Group, groupings
from engine.options import Spec
from engine.question import Answer, Question
from engine.spec import DEFAULT_MODELS
from engine.structures.catalogue import MODELS, PLAIN
from engine.wording import counted, joined, quoted
from gui.panels.model.roles import Choices, Role, formula_of, formula_spec, with_formula

SAMPLE, FIXED, CROSSED = "A sample of many", "Hold each fixed", "The same throughout"
_MOST_SLOPES = 12
_FEW_GROUPS = 5


def _term(group: Group) -> Term:
    """The innermost column first, so that it is the one that a drag takes to another role."""
    return tuple(Factor(name) for name in reversed(group))


def _group(term: Term) -> Group:
    return tuple(factor.column for factor in reversed(term))


class GroupsRole(Role):
    @property
    def holds_many(self) -> bool:
        return True

    def terms(self, spec: Spec) -> tuple[Term, ...]:
        return tuple(map(_term, groupings(formula_of(spec))))

    def words(self, spec: Spec, term: Term) -> tuple[str, str]:
        formula, group = formula_of(spec), _group(term)
        name = " in ".join(reversed(group[-2:]))
        if formula.count.fixed:
            return f"{name} (fixed)", f"Each value of {name} has a fixed effect."
        own = [one for one in formula.count.random if one.group == group]
        slopes = [slope.name for one in own for slope in one.slopes]
        varying = ["the rate"] if any(one.intercept for one in own) else []
        varying += [f"the effect of {slope}" for slope in slopes]
        if _in_zero_part(formula, group):
            varying, slopes = [*varying, "the chance of a zero"], [*slopes, "zeros"]
        return (
            f"{name} ({', '.join(slopes)} too)" if slopes and own else name,
            f"{name}: a sample of groups, which differ in {joined(varying)}. Right-click for more.",
        )

    def removing(self, spec: Spec, terms: Sequence[Term]) -> Spec:
        formula = formula_of(spec)
        for term in terms:
            formula = regrouping.without_group(formula, _group(term))
        return with_formula(spec, formula)

    def placing(self, spec: Spec, dataset: Dataset, terms: Sequence[Term]) -> Spec | Question[Spec]:
        """One column at a time. A model has one kind of group, so only the first is asked about."""
        formula, name = formula_of(spec), terms[0][0].column
        if name not in dataset.names or any(group[-1] == name for group in groupings(formula)):
            return spec
        if formula.count.fixed:
            return _held_fixed(spec, formula, [name])
        sampled = regrouping.with_intercept(formula, dataset, (name,))
        if formula.random:
            return _about_nesting(spec, dataset, sampled, name) or with_formula(spec, sampled)
        answers = [
            Answer(SAMPLE, with_formula(spec, sampled)),
            Answer(FIXED, _held_fixed(spec, formula, [name])),
        ]
        return Question(_kinds_of_group(name, count_groups(dataset, [name])), answers)

    def steps(self, terms: Sequence[Term]) -> list[Sequence[Term]]:
        return [[(Factor(name),)] for name in dict.fromkeys(f.column for term in terms for f in term)]

    def choices(self, spec: Spec, dataset: Dataset, selected: Sequence[Term]) -> Choices:
        formula = formula_of(spec)
        if not {*formula.groups, *formula.predictors} <= set(dataset.names):
            return {}
        bare = formula_of(self.removing(spec, self.terms(spec)))
        if formula.count.fixed:
            for name in formula.count.fixed:
                bare = regrouping.with_intercept(bare, dataset, (name,))
            return {"Treat the groups as a sample of many": with_formula(spec, bare)}
        found = dict(_variations(formula, dataset, _group(selected[0]))) if len(selected) == 1 else {}
        choices = {title: with_formula(spec, changed) for title, changed in found.items()}
        # fe() takes single columns, so labels that restart would run together.
        if all(is_constant_within(dataset, group, group[-1:]) for group in groupings(formula)):
            names = [group[-1] for group in groupings(formula)]
            choices["Hold each group fixed"] = _held_fixed(spec, bare, names)
        return choices


def _kinds_of_group(name: str, count: int) -> str:
    text = (
        f"{quoted(name)} marks {counted(count, 'group')}. Are they a sample of many, or is each to be held "
        "fixed?\n\n"
        f"{SAMPLE} (random effects) is usual for sites, patients or schools. It measures how much groups "
        "differ, and allows predictors that describe a whole group.\n\n"
        f"{FIXED} (fixed effects) is usual for firms or states over time. It compares rows only within a "
        "group, so nothing that is constant there can distort an estimate, or be estimated."
    )
    if count < _FEW_GROUPS:
        text += (
            "\n\nSo few groups say little about how groups differ. They may be better among the Predictors."
        )
    return text


def _held_fixed(spec: Spec, formula: Formula, names: Sequence[str]) -> Spec:
    """Fixed effects are for plain models, so any others are unticked."""
    for name in names:
        formula = regrouping.with_fixed(formula, name)
    if (models := formula_spec(spec).models) != DEFAULT_MODELS:
        plain = tuple(name for name in models if name not in MODELS or MODELS[name].structure is PLAIN)
        spec = spec.changed(models=plain or DEFAULT_MODELS)
    return with_formula(spec, formula)


def _about_nesting(spec: Spec, dataset: Dataset, formula: Formula, name: str) -> Question[Spec] | None:
    """Where the labels of the new column restart within other groups, or theirs within it."""
    others = [group for group in groupings(formula) if group != (name,)]
    if not set(formula.groups) <= set(dataset.names) or any(name in group for group in others):
        return None
    pairs = [((name,), group) for group in sorted(others, key=len, reverse=True)]
    pairs += [(group, (name,)) for group in others if len(group) == 1]
    if not (pairs := [(inner, outer) for inner, outer in pairs if labels_restart(dataset, inner[0], outer)]):
        return None
    inner, outer = pairs[0]
    answers = [
        Answer(f"Each {b[-1]} has its own {a[0]}", with_formula(spec, regrouping.nested(formula, a, b)))
        for a, b in pairs
        if (a, b) in ((inner, outer), (outer, inner))
    ]
    return Question(
        f"The labels of {quoted(inner[0])} come again in each {quoted(outer[-1])}. Does a label mean a "
        f"different {quoted(inner[0])} in each (nested groups), or the same one throughout (crossed groups)?",
        [*answers, Answer(CROSSED, with_formula(spec, formula))],
    )


def _in_zero_part(formula: Formula, group: Group) -> bool:
    return bool(formula.zero and any(term.group == group for term in formula.zero.random))


def _variations(formula: Formula, dataset: Dataset, group: Group) -> Iterator[tuple[str, Formula]]:
    terms = formula.count.random
    own = next((term for term in terms if term.group == group), None)
    varying = [slope for term in terms if term.group == group for slope in term.slopes]
    for slope in varying:
        fewer = regrouping.without_slope(terms, group, slope)
        yield f"Use one effect of {slope.name} for all", regrouping.with_random(formula, fewer)
    if own:
        for slope in _possible_slopes(formula, dataset, group):
            if slope not in varying:
                more = [replace(own, slopes=(*own.slopes, slope)) if one is own else one for one in terms]
                yield f"Let the effect of {slope.name} vary", regrouping.with_random(formula, more)
    else:
        yield "Let the rate vary", regrouping.with_random(formula, [*terms, RandomTerm(group)])
    zeros = [term for term in (formula.zero.random if formula.zero else ()) if term.group != group]
    if _in_zero_part(formula, group):
        yield "Use one chance of a zero for all", regrouping.with_random(formula, zeros, in_zero_part=True)
    else:
        zeros.append(RandomTerm(group))
        yield "Let the chance of a zero vary", regrouping.with_random(formula, zeros, in_zero_part=True)
    if group[:-1] and not lies_within(dataset, group[-1:], group[:-1]):
        yield f"Treat as the same in every {group[-2]}", regrouping.nested(formula, group, ())
    for other in groupings(formula):
        if len(group) == 1 and group[0] not in other and not lies_within(dataset, other, group):
            yield f"Nest within {other[-1]}", regrouping.nested(formula, group, other)


def _possible_slopes(formula: Formula, dataset: Dataset, group: Group) -> Iterator[Factor]:
    """The predictors that are numbers or have two levels, and change within a group."""
    for factor in [term[0] for term in formula.count.terms if len(term) == 1][:_MOST_SLOPES]:
        is_category = factor.forces_category or dataset.column(factor.column).kind is Kind.CATEGORY
        if is_category and count_groups(dataset, [factor.column]) != 2:
            continue
        if not is_constant_within(dataset, [factor.column], group):
            yield factor


GROUPS = GroupsRole(
    "Groups",
    "Optional: site, person",
    "Columns whose rows belong together, such as visits to one site. Right-click one to let an effect or the "
    "chance of a zero vary from group to group.",
)
