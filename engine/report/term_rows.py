"""The rows of a table that has one for each coefficient."""

from collections.abc import Iterator, Mapping, Sequence

from engine.formula.design import CodedTerm
from engine.formula.words import coefficients, term_title
from engine.report.document import Cell, Row


def term_rows(terms: Sequence[CodedTerm], cells: Mapping[str, Sequence[Cell]]) -> Iterator[Row]:
    """`cells` are those after the first, by the coefficient's name. One that it lacks gets no row."""
    for term in terms:
        shown = [own for own in coefficients(term) if own.name in cells]
        if len(shown) > 1 and all(own.level for own in shown):
            yield Row((term_title(term),))
            yield from (Row((own.level, *cells[own.name]), indented=True) for own in shown)
        else:
            yield from (
                Row((own.label if own.level else term_title(term), *cells[own.name])) for own in shown
            )
