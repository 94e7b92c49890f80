"""Every question, in the order in which to ask them."""

from collections.abc import Iterator

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.questions.answers import Doubt
from engine.analyses.questions.as_read import about_reading
from engine.analyses.questions.coded_levels import about_coded_levels
from engine.analyses.questions.missing_codes import about_missing_codes
from engine.analyses.questions.scales import about_scales
from engine.analyses.questions.top_coded import about_top_coding
from engine.analyses.questions.weights import about_weights
from engine.analyses.questions.zero_times import about_zero_times
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.formula.parser import parse_spec
from engine.formula.top_coding import as_recorded
from engine.options import Spec
from engine.progress import Progress
from engine.spec import ModelSpec


def ask(dataset: Dataset, spec: Spec, progress: Progress) -> None:
    """Raise the first question that has no answer yet, if there is one."""
    if found := open_questions(dataset, spec, progress):
        found[0].others = found[1:]
        raise found[0]


def open_questions(dataset: Dataset, spec: Spec, progress: Progress) -> list[Doubt]:
    found = []
    try:
        for question in _questions(dataset, spec, progress):
            found.append(question)
    except InputError:
        pass  # The analysis itself refuses such input, and names the first cell of all the rows.
    return found


def _questions(dataset: Dataset, spec: Spec, progress: Progress) -> Iterator[Doubt]:
    assert isinstance(spec, ModelSpec | DistributionSpec)
    if spec.as_given:
        return
    # Nothing can be judged from a column until it is known what its cells mean.
    if unread := list(about_reading(dataset, spec)):
        yield from unread
        return
    if isinstance(spec, DistributionSpec):
        yield from about_missing_codes(dataset, spec, [spec.column], never_negative=())
        yield from about_weights(dataset, spec, spec.column)
        return
    formula = parse_spec(spec)
    if open_ended := list(about_top_coding(dataset, spec, formula.outcome)):
        yield from open_ended
        return
    numbers = [factor.column for factor in formula.factors if not factor.forces_category]
    size = spec.out_of if isinstance(spec.out_of, str) else spec.exposure
    columns = list(dict.fromkeys(filter(None, [formula.outcome, *numbers, size, spec.offset])))
    codes = list(about_missing_codes(dataset, spec, columns, (formula.outcome, size)))
    yield from codes
    yield from about_weights(dataset, spec, formula.outcome)
    # A code for “missing” distorts its column, so nothing more can be judged from that one.
    distorted = {question.column for question in codes}
    if formula.outcome not in distorted:
        dataset = as_recorded(dataset, formula, spec)
        for about in (about_scales, about_coded_levels, about_zero_times):
            progress.check()
            yield from (one for one in about(dataset, spec, formula, progress) if one.column not in distorted)
