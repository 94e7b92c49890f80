"""The document for a terminal."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from engine.plots.chart import printable
from engine.report.document import Bullets, Code, Document, Figure, Notice, Paragraph, Subheading, Table
from engine.report.render.columns import Medium, column_texts, share, split
from engine.report.render.printed import NO_BREAK, Grid, PrintedBlock, grid_of, printed_sections

_WIDTH = 110
_GAP = "  "
_TITLE_WIDTH = 12
_TERMINAL = Medium(lambda text, _: _width(text), padding=len(_GAP), label=28, sentence=28, word=28)


def render_text(document: Document) -> str:
    """Everything but the pictures, of which only the captions and readings remain."""
    head = [_underlined(document.title, "="), *_wrapped(document.author), *_wrapped(document.subtitle)]
    parts = ["\n".join(lines) for lines in (head, *map(_wrapped, document.notes))]
    for section in printed_sections(document):
        parts.append("\n" + _underlined(f"{section.number}  {section.title}", "="))
        parts += ["\n".join(_block(label, block)) for label, block in section.blocks]
    return printable("\n\n".join(parts)).replace(NO_BREAK, " ") + "\n"


def _block(label: str, block: PrintedBlock) -> list[str]:
    match block:
        case Notice(text, "warning", lead):
            return _wrapped(f"{lead} {text}".strip(), first="! ")
        case Paragraph(text, lead) | Notice(text, _, lead):
            return _wrapped(f"{lead} {text}".strip())
        case Bullets(items):
            return [line for item in items for line in _wrapped(item, first="- ")]
        case Subheading(text):
            return [_underlined(text, "-")]
        case Table():
            return [*_wrapped(f"{label}. {block.caption}"), *_table(grid_of(block)), *_wrapped(block.note)]
        case Figure():
            return [*_wrapped(f"{label}. {block.caption}"), *_wrapped(block.reading)]
        case Code(caption, text):
            return [*_wrapped(f"{label}. {caption}"), textwrap.indent(text.rstrip(), "    ")]


def _table(grid: Grid) -> Iterator[str]:
    wrap = textwrap.TextWrapper(_TITLE_WIDTH, break_long_words=False, break_on_hyphens=False).wrap
    titles = tuple(max(wrap(title) or [" "], key=_width) for title in grid.titles)
    contents = column_texts(replace(grid, titles=titles), lambda cell: [(cell.text, "")])
    measured = list(map(_TERMINAL.measure, contents))
    # A table a little too wide reads better whole than with one column left over.
    for columns in split(measured, 1.15 * _WIDTH + len(_GAP)):
        shares = share([measured[index] for index in columns], _WIDTH + len(_GAP))
        widths = {index: max(1, int(width) - len(_GAP)) for index, width in zip(columns, shares, strict=True)}
        rule = "-" * (sum(widths.values()) + len(_GAP) * (len(widths) - 1))
        yield rule
        yield from _row(grid, grid.titles, widths)
        yield rule
        for row in grid.rows:
            texts = [cell.text for cell in row.cells]
            yield from _wrapped(texts[0]) if row.style == "group" else _row(grid, texts, widths)
        yield rule


def _row(grid: Grid, texts: Sequence[str], widths: dict[int, int]) -> Iterator[str]:
    stacks = [textwrap.wrap(texts[index], width) for index, width in widths.items()]
    for line in zip_longest(*stacks, fillvalue=""):
        cells = []
        for (index, width), text in zip(widths.items(), line, strict=True):
            padding = " " * (width - _width(text))
            cells.append(padding + text if grid.numeric[index] else text + padding)
        yield _GAP.join(cells).rstrip()


def _width(text: str) -> int:
    """Terminal columns: two for a Chinese character, none for an accent."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )


def _wrapped(text: str, first: str = "") -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=first, subsequent_indent=" " * len(first))


def _underlined(text: str, mark: str) -> str:
    return f"{text}\n{mark * min(_width(text), _WIDTH)}"
