"""The head of the Summary: what the model in focus found, in a few sentences and one figure."""

from collections.abc import Callable, Collection, Iterable, Iterator

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.concerns import concerns, unresolved
from engine.analyses.regression.sections.checks.finding import Severity
from engine.analyses.regression.sections.groups.ranking import ranking_answers
from engine.analyses.regression.sections.over_time.intervention import intervention_answers
from engine.analyses.regression.sections.over_time.long_run import with_long_run
from engine.analyses.regression.sections.summary.answer import Answer
from engine.analyses.regression.sections.summary.associations import association_answers, column_of_interest
from engine.analyses.regression.sections.summary.interaction_answers import interaction_answers
from engine.fitting.fit import Fit
from engine.inference.effects.means import model_columns
from engine.labels import named, named_list
from engine.progress import Progress
from engine.report.document import Block, Bullets, Notice, Paragraph
from engine.report.model_names import spelled_out
from engine.report.wording import sentences
from engine.wording import counted

# Answers to a question that the user has put, such as a ranking. They come before those on the predictors.
_SOURCES: tuple[Callable[[RegressionResult, Fit, Progress], Iterable[Answer]], ...] = (
    intervention_answers,
    ranking_answers,
    interaction_answers,
)


def answer_blocks(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    answers = [answer for source in _SOURCES for answer in source(result, fit, progress)]
    covered = {column for answer in answers for column in answer.columns}
    own = [
        with_long_run(result, fit, one, progress)
        for one in association_answers(result, fit, covered, progress)
    ]
    figures = [answer.figure for answer in (*answers, *own) if answer.figure]
    is_first = column_of_interest(result, fit) and not (result.spec.intervention or result.spec.rank)
    answers = [*own, *answers] if is_first else [*answers, *own]
    answers.sort(key=lambda answer: answer.is_minor)
    if not answers:
        return
    open_ = unresolved(concerns(result, fit, progress))
    is_serious = bool(open_) and open_[0].severity is Severity.SERIOUS
    where = "below" if result.suggested is fit else "under Checks"
    if is_serious:
        text = f"They rest on a model that shows {open_[0].finding.concern}, as is explained {where}."
        yield Notice(text, "warning", "Do not rely on these findings yet.")
    caution = f"The checks raise {'concerns' if open_[1:] else 'a concern'}, given {where}."
    yield Paragraph(
        sentences(_basis(result, fit, covered), caution if open_ and not is_serious else ""), "Findings."
    )
    methods = dict.fromkeys(answer.method for answer in answers)
    yield Bullets(tuple(answer.text for answer in answers), method=sentences(*methods))
    yield from figures[:1]


def _basis(result: RegressionResult, fit: Fit, covered: Collection[str]) -> str:
    columns, interest = model_columns(fit), column_of_interest(result, fit)
    text = f"From the {spelled_out(fit.model)} model of {counted(fit.sample.n, 'observation')}"
    others = [name for name in columns if name != interest and name not in covered]
    if interest and others:
        text += f", adjusted for {named_list(others, most=8)}"
    elif not interest and len(columns) > 1:
        text += ", with each predictor adjusted for the others"
    if fit.fixed:
        text += f", comparing rows of the same {named(fit.fixed.units.name)}"
    if result.spec.lags:
        text += ". Effects are immediate ones, with earlier counts as they were, unless stated"
    return f"{text}."
