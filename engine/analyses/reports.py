"""Results to sections and documents. The window's tabs and every report are made of the same sections."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from engine.analyses.distributions.run import DistributionResult
from engine.analyses.distributions.sections.contents import DISTRIBUTION
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.contents import REGRESSION
from engine.analyses.run import Result
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.contents import VALIDATION
from engine.errors import InputError
from engine.progress import Progress
from engine.report.document import Document, Notice, Section
from engine.report.outline import Report, Topic

ALL_SECTIONS = "all"

_REPORTS: dict[type, Report[Any]] = {
    RegressionResult: REGRESSION,
    ValidationResult: VALIDATION,
    DistributionResult: DISTRIBUTION,
}


def outline(result: Result) -> tuple[Topic[Any], ...]:
    """The sections that this result has; each has a `key` and a `title`."""
    return tuple(topic for topic in _REPORTS[type(result)].topics if topic.applies(result))


def chosen_sections(result: Result, keys: Sequence[str], brief: bool) -> list[str]:
    """The sections asked for by key; by default those for the terminal, or for a report."""
    topics = outline(result)
    known = {ALL_SECTIONS} | {topic.key for report in _REPORTS.values() for topic in report.topics}
    if unknown := [key for key in keys if key not in known]:
        offered = ", ".join(topic.key for topic in topics)
        raise InputError(f"There is no section called “{unknown[0]}”. This analysis has: {offered}.")
    if keys:
        return [topic.key for topic in topics if topic.key in keys or ALL_SECTIONS in keys]
    return [topic.key for topic in topics if (topic.in_terminal(result) if brief else topic.in_report)]


def build_section(result: Result, key: str, progress: Progress) -> Section:
    topic = next(topic for topic in _REPORTS[type(result)].topics if topic.key == key)
    progress.report(f"Preparing {topic.title.lower()}")
    return Section(key, topic.title, tuple(topic.blocks(result, progress)))


def build_document(result: Result, keys: Sequence[str], progress: Progress) -> Document:
    report = _REPORTS[type(result)]
    sections = [build_section(result, topic.key, progress) for topic in outline(result) if topic.key in keys]
    return Document(report.title(result), report.subtitle(result), tuple(_each_notice_once(sections)))


def _each_notice_once(sections: Sequence[Section]) -> Iterator[Section]:
    """A tab must stand alone, so it repeats a warning that a document need not."""
    given: set[Notice] = set()
    for section in sections:
        blocks = tuple(
            block for block in section.blocks if not (isinstance(block, Notice) and block in given)
        )
        given.update(block for block in blocks if isinstance(block, Notice))
        yield replace(section, blocks=blocks)


def project_document(
    analyses: Sequence[tuple[str, Result, Sequence[str]]],
    refusals: Sequence[tuple[str, str]],
    progress: Progress,
) -> Document:
    """One document for named results, each with its chosen sections, and for those that were refused."""
    documents = [(name, build_document(result, keys, progress)) for name, result, keys in analyses]
    if len(documents) == 1 and not refusals:
        return documents[0][1]
    sections = [
        replace(section, key=f"{number}-{section.key}", title=f"{name}: {section.title}")
        for number, (name, document) in enumerate(documents)
        for section in document.sections
    ]
    if refusals:
        reasons = tuple(Notice(reason, "warning", f"{name}:") for name, reason in refusals)
        sections.append(Section("refused", "Analyses that could not be run", reasons))
    subtitle = "; ".join(f"{name}: {document.subtitle}" for name, document in documents)
    return Document(f"Analyses of {analyses[0][1].dataset.name}", subtitle, tuple(sections))
