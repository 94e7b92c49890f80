"""How the rows were divided, and whatever happened that a reader of the scores should know."""

from collections.abc import Iterator, Sequence

from engine.analyses.validation.entries import Entry
from engine.analyses.validation.grouping import Grouping
from engine.analyses.validation.plan import Plan
from engine.analyses.validation.run import ValidationResult
from engine.formula.words import group_label, term_label
from engine.labels import named
from engine.report.wording import sentences
from engine.wording import counted, joined, plural, quoted

_FEW_TESTED = 30


def noun(plan: Plan) -> str:
    return "row" if plan.sample.repeats is None else "observation"


def division(plan: Plan) -> str:
    spec, tested = plan.spec, counted(plan.weights.sum(), noun(plan))
    cluster, time = plan.grouping.cluster, plan.grouping.time
    order = f"in order of {named(time)}" if time else "in the file’s order"
    if spec.holdout_last or (spec.holdout and time):
        ends = " from the end of each series" if spec.series and spec.holdout_last else ""
        how = (
            f"The last {tested}, {order}, were held out{ends} for testing, with {plan.n_train:,.0f} for "
            "training."
        )
    elif spec.holdout:
        how = f"A random {tested} were held out for testing, with {plan.n_train:,.0f} for training."
    elif cluster and plan.is_panel:
        how = (
            f"The values of {named(cluster)} were dealt at random into {plan.n_folds} folds. The later half "
            f"of each fold, {order}, was predicted by models trained on the earlier half of the others, so "
            f"that {tested} were tested."
        )
    elif time:
        how = (
            f"The later half of the series, {order}, was cut into {plan.n_folds} folds, which hold {tested}. "
            "Each fold was predicted by models trained only on earlier times."
        )
    else:
        dealt = f"values of {named(cluster)}" if cluster else f"{noun(plan)}s"
        how = (
            f"The {dealt} were dealt at random into {plan.n_folds} folds, and each fold was predicted by "
            "models trained on the others."
        )
    clusters = ""
    if cluster and not plan.straddling:
        clusters = f"No value of {named(cluster)} was in both a training set and its test set."
        if time and not (spec.holdout_last or plan.is_panel):
            clusters += " Where one ran across the cut in time, its rows on one side were set aside."
    lags = "Lags use the observed past, so predictions are one step ahead." if spec.lags else ""
    return sentences(how, clusters, lags)


def design_notes(plan: Plan) -> Iterator[str]:
    """What was found in the data and allowed for without being asked, and why."""
    grouping = plan.grouping
    if grouping.cluster and grouping.reason:
        done = "are judged together" if plan.spec.holdout_last else "were kept together"
        yield (
            f"Rows with the same {named(grouping.cluster)} {done}, because {_reason(grouping)}. "
            "Otherwise a learner could win just by recognising them."
        )
    if random := plan.sample.formula.random:
        is_whole = grouping.cluster and not plan.straddling
        if new := [group_label(term.group) for term in random if is_whole and grouping.cluster in term.group]:
            yield (
                f"Each tested {quoted(new[0])} was new to the count models, which predicted the average over "
                "groups, with a distribution that includes how much groups differ."
            )
        if len(new) < len(random):
            yield (
                "Where a tested row’s group had training rows, the count models used its estimated random "
                "effect, and otherwise the average over groups. The learners are not told the groups."
            )
    if grouping.time and not plan.spec.time:
        yield (
            f"{named(grouping.time)} puts the rows in order of time, so each was predicted from earlier "
            "ones, and no learner could copy its later neighbours."
        )


def _reason(grouping: Grouping) -> str:
    return f"{named(grouping.constant)} {grouping.reason}" if grouping.constant else grouping.reason


def _crossed(plan: Plan, name: str) -> str:
    terms = (*plan.designs.count.terms, *plan.designs.inflation.terms)
    return quoted(next(term_label(term.factors) for term in terms if term.name == name))


def plan_notes(plan: Plan) -> Iterator[str]:
    for number, reason in plan.skipped.items():
        yield f"Fold {number} is left out of every score, because {reason}."
    for name, count in plan.unseen.items():
        rows = counted(count, f"test {noun(plan)}")
        if name in plan.designs.all_levels:
            yield (
                f"{rows} had a level of {named(name)} that the training rows lacked. Every method predicted "
                "for a typical level instead, one whose rate in training was near the overall rate."
            )
        else:
            left = "" if plan.spec.plain_scores else " No method is scored on such rows."
            yield (
                f"{rows} had a combination of {_crossed(plan, name)} that the training rows lacked, so the "
                f"count models had no estimate of its interaction.{left}"
            )
    if plan.straddling and (cluster := plan.grouping.cluster):
        yield (
            f"{counted(plan.straddling, 'value')} of {named(cluster)} had rows in both training and test, "
            "so the scores are not those for new clusters. Cross-validation keeps clusters together."
        )
    if (tested := plan.weights.sum()) < _FEW_TESTED:
        yield f"With only {counted(tested, f'test {noun(plan)}')}, the ranking could easily change."


def entry_notes(entry: Entry) -> Iterator[str]:
    """Each continues a sentence that begins with the method's name."""
    plan = entry.plan
    attempts = dict(zip((tested.number for tested in plan.tested), entry.attempts, strict=True))
    if failures := {number: why for number, why in attempts.items() if isinstance(why, str)}:
        yield f"has no scores, because it failed{_in_folds(list(failures), plan)}. {failures[min(failures)]}"
        return
    if entry.status == "boundary":
        where = " in one or more folds" if len(attempts) > 1 else ""
        yield (
            f"reached an edge{where}, such as no extra zeros or a level with only zeros. "
            "Its predictions are those of the limit."
        )
    if entry.impossible:
        yield (
            f"gave a probability of zero to {counted(entry.impossible, f'test {noun(plan)}')}, "
            "so it has no log score."
        )
    if plan.spec.k is None and (found := [str(a.k) for a in entry.successes if a.k]):
        values = found[0] if len(set(found)) == 1 else f"{joined(found, most=10)}, fold by fold"
        yield f"took k from the training rows alone: k = {values}."
    if size := entry.capped_at:
        yield f"was trained on a random {size:,} of the training {noun(plan)}s, to save time."


def _in_folds(numbers: Sequence[int], plan: Plan) -> str:
    if len(plan.tested) + len(plan.skipped) == 1:
        return ""
    if len(numbers) == len(plan.tested):
        return " in every fold"
    return f" in {plural('fold', len(numbers))} {joined([str(number) for number in numbers], most=8)}"


def all_notes(result: ValidationResult) -> tuple[str, ...]:
    """Methods of which the same is true share a note."""
    methods: dict[str, list[Entry]] = {}
    for entry in result.entries:
        for note in entry_notes(entry):
            methods.setdefault(note, []).append(entry)
    shared = (
        f"Each of {joined([entry.mention for entry in own], most=8)} {note}"
        if own[1:]
        else f"{own[0].method.short_label} {note}"
        for note, own in methods.items()
    )
    return (*result.dataset.notes, *plan_notes(result.plan), *shared)


def omitted(result: ValidationResult, shown: Sequence[Entry]) -> str:
    left = [entry.mention for entry in result.ranking if entry not in shown]
    return f"Not shown, for room: {joined(left, most=4)}." if left else ""


def featured(result: ValidationResult, most: int) -> list[Entry]:
    """For plots that have a panel each: every learner, and as many of the best count models as fit."""
    learners = [entry for entry in result.ranking if entry.is_learner]
    models = [entry for entry in result.ranking if not entry.is_learner]
    return [*models[: most - len(learners)], *learners]
