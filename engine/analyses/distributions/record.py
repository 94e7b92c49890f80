"""A distribution analysis as a JSON record."""

from collections.abc import Iterator
from dataclasses import asdict

from engine.analyses.distributions.fitting.base import Fitted, Unfitted
from engine.analyses.distributions.fitting.comparing import CRITERIA, Standing
from engine.analyses.distributions.run import DistributionResult, Group
from engine.analyses.distributions.sections.shared import set_aside
from engine.report.fields import Record, record_of_test
from engine.wording import joined

_NUMBERS = ("loglik", "aic", "bic", "ks", "ks_p")


def distribution_record(result: DistributionResult) -> Record:
    ranked = set(result.ranked)
    return {
        "column": result.spec.column,
        "by": result.spec.by,
        "n": sum(group.tally.n for group in result.groups),
        "n_dropped": result.sample.n_dropped,
        "recommended": result.best.name,
        "ks_p_method": result.ks_method,
        "notes": [*result.dataset.notes, *_notes(result)],
        "groups": [_group(group) | {"ranked": group in ranked} for group in result.groups],
        "ranking": [_standing(one) for one in result.ranking],
    }


def _notes(result: DistributionResult) -> Iterator[str]:
    if kinds := set_aside(result):
        yield f"{joined(kinds)} set aside: these distributions take only values above zero."
    if result.ks_method == "held-out":
        yield "ks_p is approximate: it comes from held-out rows, as if the parameters were known."


def _group(group: Group) -> Record:
    return {
        "group": group.name,
        "n": group.tally.n,
        "n_held_out": group.n_held_out,
        "set_aside": {"zeros": group.zeros, "negatives": group.negatives},
        "recommended": group.best and group.best.name,
        "fits": [_fit(outcome) for outcome in group.outcomes],
        "tests": [record_of_test(test) for test in group.tests],
    }


def _fit(outcome: Fitted | Unfitted) -> Record:
    record: Record = {"name": outcome.distribution.name, "status": "failed"}
    record |= {field: getattr(outcome, field, None) for field in _NUMBERS}
    if isinstance(outcome, Unfitted):
        return record | {"n_params": None, "parameters": [], "notes": [outcome.reason]}
    solution = outcome.solution
    return record | {
        "status": "boundary" if solution.at_boundary else "ok",
        "n_params": outcome.distribution.n_params,
        "parameters": [asdict(parameter) for parameter in solution.parameters],
        "notes": solution.notes,
    }


def _standing(one: Standing) -> Record:
    at_5, at_2_5 = one.passing or (None, None)
    return {
        "name": one.distribution.name,
        **{f"mean_{criterion}_rank": one.mean[criterion] for criterion in CRITERIA},
        **{f"median_{criterion}_rank": one.median[criterion] for criterion in CRITERIA},
        "groups_fitted": one.fitted,
        "share_passing_5": at_5,
        "share_passing_2_5": at_2_5,
    }
