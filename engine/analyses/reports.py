"""Results to sections and documents. The window's tabs and every report are made of the same sections."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from engine.analyses.describe.sections import describe_section
from engine.analyses.distributions.run import DistributionResult
from engine.analyses.distributions.sections.contents import DISTRIBUTION
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.contents import REGRESSION
from engine.analyses.run import Result
from engine.analyses.together import TOGETHER, Analysed, together_section
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.contents import VALIDATION
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.formula.description import Formula
from engine.labels import Labels, labelled
from engine.progress import Progress
from engine.report.document import Block, Document, Figure, Notice, Paragraph, Reported, Section, Table
from engine.report.outline import METHODS, Report, Topic
from engine.report.references import REFERENCES, reference_blocks, without_references
from engine.report.wording import sentences
from engine.timeseries.words import derived_labels

ALL_SECTIONS = "all"
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")

_REPORTS: dict[type, Report[Any]] = {
    RegressionResult: REGRESSION,
    ValidationResult: VALIDATION,
    DistributionResult: DISTRIBUTION,
}


@dataclass(frozen=True)
class Roles:
    """The columns that Describe is about, as far as they are chosen and the data have them."""

    outcome: str | None
    predictors: tuple[str, ...]
    weights: str | None
    is_survey: bool
    out_of: str | int | None

    @staticmethod
    def of(spec: Any, formula: Formula | None, dataset: Dataset) -> "Roles":
        """Only a spec for distributions has no formula."""
        outcome, others = (formula.outcome, formula.predictors) if formula else (spec.column, [spec.by])
        total = spec.out_of if formula else None
        known = {name: name for name in dataset.names}
        return Roles(
            known.get(outcome),
            tuple(name for name in others if name in known),
            known.get(spec.weights),
            spec.weight_kind == "sampling",
            known.get(total) if isinstance(total, str) else total,
        )

    def section(self, dataset: Dataset, progress: Progress) -> Section:
        return describe_section(
            dataset, self.outcome, self.predictors, progress, self.weights, self.is_survey, self.out_of
        )


def _describe(result: Result, progress: Progress) -> Sequence[Block]:
    formula = None if isinstance(result, DistributionResult) else result.sample.formula
    return Roles.of(result.spec, formula, result.dataset).section(result.dataset, progress).blocks


_DESCRIBE = Topic("describe", "Describe", _describe, in_report=False)


def outline(result: Result) -> tuple[Topic[Any], ...]:
    """The sections that this result has; each has a `key` and a `title`."""
    return (_DESCRIBE, *(topic for topic in _REPORTS[type(result)].topics if topic.applies(result)))


def chosen_sections(result: Result, keys: Sequence[str], brief: bool) -> list[str]:
    """The sections asked for by key; by default those for the terminal, or for a report."""
    topics = outline(result)
    known = {ALL_SECTIONS, TOGETHER, _DESCRIBE.key} | {
        topic.key for report in _REPORTS.values() for topic in report.topics
    }
    if unknown := [key for key in keys if key not in known]:
        offered = ", ".join(topic.key for topic in topics)
        raise InputError(f"There is no section called “{unknown[0]}”. This analysis has: {offered}.")
    if keys:
        return [topic.key for topic in topics if topic.key in keys or ALL_SECTIONS in keys]
    return [topic.key for topic in topics if (topic.in_terminal(result) if brief else topic.in_report)]


def build_section(result: Result, key: str, progress: Progress) -> Section:
    """As a tab shows it. Methods then describes the full report."""
    if key == METHODS:
        return build_document(result, [key], progress).sections[0]
    return _section(result, next(topic for topic in outline(result) if topic.key == key), progress)


def build_document(result: Result, keys: Sequence[str], progress: Progress, short: bool = False) -> Document:
    report, topics = _REPORTS[type(result)], outline(result)
    described = chosen_sections(result, (), brief=False) if list(keys) == [METHODS] else keys
    sections = [_section(result, topic, progress, short) for topic in topics if topic.key in described]
    sections = [_with_methods(own, sections) if own.key == METHODS else own for own in sections]
    shown = _each_block_once([section for section in sections if section.key in keys])
    return Document(
        report.title(result), report.subtitle(result), tuple(own for own in shown if own.blocks or not short)
    )


def _section(result: Result, topic: Topic[Any], progress: Progress, short: bool = False) -> Section:
    progress.report(f"Preparing {topic.title.lower()}")
    with labelled(_derived_labels(result)):
        blocks = tuple(topic.blocks(_REPORTS[type(result)].shown(result), progress))
    if short and topic.abridged:
        blocks = tuple(map(_with_main_rows, filter(_is_main, blocks)))
    return Section(topic.key, topic.title, blocks)


def _derived_labels(result: Result) -> Labels:
    if isinstance(result, DistributionResult):
        return {}
    timeline = (
        result.plan.timeline if isinstance(result, ValidationResult) else result.preparation.arranged.timeline
    )
    return derived_labels(timeline.terms if timeline else ())


def _is_main(block: Block) -> bool:
    is_warning = isinstance(block, Notice) and block.level == "warning"
    return is_warning or (isinstance(block, Reported) and block.main)


def _with_main_rows(block: Block) -> Block:
    return (
        replace(block, rows=tuple(row for row in block.rows if row.main))
        if isinstance(block, Table)
        else block
    )


def _with_methods(methods: Section, sections: Sequence[Section]) -> Section:
    """Adds the methods of what the sections hold, and the references, after the opening paragraphs."""
    opening = list(takewhile(lambda block: isinstance(block, Paragraph), methods.blocks))
    held = (block.method for own in sections for block in own.blocks if isinstance(block, Reported))
    text = sentences(*dict.fromkeys(sentence for method in held for sentence in _SENTENCE_END.split(method)))
    paragraphs = [*opening, Paragraph(text)] if text else opening
    references = reference_blocks(" ".join(own.text for own in paragraphs if isinstance(own, Paragraph)))
    return replace(methods, blocks=(*paragraphs, *references, *methods.blocks[len(opening) :]))


def _each_block_once(sections: Sequence[Section]) -> Iterator[Section]:
    """A tab must stand alone, so it repeats a warning or a figure that a document need not."""
    given: set[str] = set()
    if any(section.key == "summary" for section in sections):
        every = (block for section in sections for block in section.blocks)
        given.update(_identity(block) for block in every if isinstance(block, Notice) and block.echo)
    for section in sections:
        blocks = tuple(block for block in section.blocks if _identity(block) not in given)
        given.update(filter(None, map(_identity, blocks)))
        yield replace(section, blocks=blocks)


def _identity(block: Block) -> str:
    if isinstance(block, Notice):
        return block.lead + block.text
    return block.caption if isinstance(block, Figure | Table) else ""


def project_document(
    analyses: Sequence[tuple[Analysed, Sequence[str]]],
    refusals: Sequence[tuple[str, str]],
    progress: Progress,
    short: bool = False,
    together: bool = True,
) -> Document:
    """One document for analyses, each with its chosen sections, and for those that were refused."""
    documents = [(own.name, build_document(own.result, keys, progress, short)) for own, keys in analyses]
    if len(documents) == 1 and not refusals:
        return documents[0][1]
    sections = [
        Section(f"{number}-{section.key}", f"{name}: {section.title}", without_references(section.blocks))
        for number, (name, document) in enumerate(documents)
        for section in document.sections
    ]
    derived = {name: label for own, _ in analyses for name, label in _derived_labels(own.result).items()}
    with labelled(derived):
        table = together_section([own for own, _ in analyses], progress) if together else None
    if table:
        sections.insert(0, table)
    if refusals:
        reasons = tuple(Notice(reason, "warning", f"{name}:") for name, reason in refusals)
        sections.append(Section("refused", "Analyses that could not be run", reasons))
    methods = (own for _, document in documents for own in document.sections if own.key == METHODS)
    text = " ".join(block.text for own in methods for block in own.blocks if isinstance(block, Paragraph))
    if works := tuple(reference_blocks(text))[1:]:
        sections.append(Section("references", REFERENCES.text, works))
    subtitle = "; ".join(name for name, _ in documents)
    return Document(f"Analyses of {analyses[0][0].result.dataset.name}", subtitle, tuple(sections))
