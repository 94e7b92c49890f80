"""The user's own words for a project's results. They change no number, so no analysis depends on them."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.labels import Label, Labels
from engine.plots.style import FigureStyle
from engine.wording import quoted

if TYPE_CHECKING:  # the first window uses this module, and must not wait for NumPy
    from engine.data.dataset import Dataset
    from engine.report.document import Document

LONGEST_LABEL = 80
LONGEST_UNIT = 30
_LONGEST_FROM_A_FILE = 40


@dataclass(frozen=True)
class Presentation:
    title: str = ""
    author: str = ""
    notes: str = ""
    columns: tuple[tuple[str, Label], ...] = ()
    """Labels go by the column's name, so they hold in every analysis and for newer data."""
    figures: tuple[FigureStyle, ...] = ()
    grey: bool = False
    """Whether every figure is."""

    @staticmethod
    def starting(dataset: "Dataset") -> "Presentation":
        """With those labels of a Stata, SPSS or SAS file that read as names, not as questions or codings."""
        uses = Counter(text.casefold() for own in dataset.columns for text in (own.name, own.label))
        return Presentation(
            columns=tuple(
                (column.name, Label(text))
                for column in dataset.columns
                if 0 < len(text := column.label) <= _LONGEST_FROM_A_FILE
                and not {"=", "?"} & set(text)
                and text != column.name
                and uses[text.casefold()] == 1 + (text.casefold() == column.name.casefold())
            )
        )

    @property
    def labels(self) -> Labels:
        return dict(self.columns)

    def label(self, column: str) -> Label:
        return self.labels.get(column, Label())

    def applied_to(self, document: "Document") -> "Document":
        """The document with the user's title, author, notes and figures. A line of notes is a paragraph."""
        from engine.plots.restyle import restyled
        from engine.report.document import Block, Figure

        def styled(block: Block) -> Block:
            if isinstance(block, Figure):
                return replace(block, chart=restyled(block.chart, self.style(block.name)))
            return block

        sections = tuple(replace(own, blocks=tuple(map(styled, own.blocks))) for own in document.sections)
        notes = tuple(filter(None, map(str.strip, self.notes.splitlines())))
        return replace(
            document, title=self.title or document.title, author=self.author, notes=notes, sections=sections
        )

    def with_label(self, column: str, label: Label) -> "Presentation":
        """An empty label and unit bring the column's name back."""
        label = Label(" ".join(label.text.split()), " ".join(label.unit.split()))
        if len(label.text) > LONGEST_LABEL or len(label.unit) > LONGEST_UNIT:
            raise InputError(
                f"The label of {quoted(column)} can have {LONGEST_LABEL} characters, "
                f"and its unit {LONGEST_UNIT}."
            )
        labels = {**self.labels, column: label}
        return replace(self, columns=tuple(pair for pair in labels.items() if pair[1] != Label()))

    def style(self, figure: str) -> FigureStyle:
        style = next((own for own in self.figures if own.figure == figure), FigureStyle(figure))
        return replace(style, grey=style.grey or self.grey)

    def with_style(self, style: FigureStyle) -> "Presentation":
        styles = {own.figure: own for own in (*self.figures, style)}
        return replace(self, figures=tuple(own for name, own in styles.items() if own != FigureStyle(name)))

    def check_apart(self, column: str, dataset: "Dataset") -> None:
        """A reader could not tell two columns that are printed alike."""
        labels = self.labels
        shown = {name: labels.get(name, Label()).text or name for name in (column, *dataset.names)}
        if twins := [name for name in shown if name != column and shown[name] == shown[column]]:
            raise InputError(
                f"{quoted(column)} and {quoted(twins[0])} would both be printed as {quoted(shown[column])}. "
                "Give one of them another label."
            )
