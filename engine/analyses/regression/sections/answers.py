"""The head of the Summary: what the model in focus found, in a few sentences and one figure."""

from collections.abc import Callable, Iterable, Iterator

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.answer import Answer
from engine.fitting.fit import Fit
from engine.progress import Progress
from engine.report.document import Block, Paragraph

# Answers to a question that the user has put, such as a ranking. They come before those on the predictors.
_SOURCES: tuple[Callable[[RegressionResult, Fit, Progress], Iterable[Answer]], ...] = ()


def answer_blocks(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Block]:
    answers = [answer for source in _SOURCES for answer in source(result, fit, progress)]
    yield from (Paragraph(answer.text, method=answer.method) for answer in answers)
    yield from [answer.figure for answer in answers if answer.figure][:1]
