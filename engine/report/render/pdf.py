"""The document as a PDF. Typst gets it as JSON data for one fixed template, so no text is ever markup."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache
from typing import Any, cast

import typst

from engine import __version__
from engine.plots.chart import Chart, printable
from engine.plots.draw import chart_height, chart_pages
from engine.plots.drawing.text import needs_other_fonts, width_of, wrap
from engine.progress import Progress
from engine.report.document import Document, Figure, Table
from engine.report.outline import METHODS
from engine.report.render.measured import PADDING, TEXT_WIDTH, Part, SetLine, fit_table
from engine.report.render.printed import Paper, PrintedBlock, printed_sections
from resources import RESOURCES

_TEMPLATE = RESOURCES / "report" / "report.typ"
_LOWEST_SHARE = 0.75


def render_pdf(document: Document, paper: Paper, progress: Progress) -> bytes:
    sections = list(printed_sections(document, progress))
    figures = {label: own.chart for part in sections for label, own in part.blocks if isinstance(own, Figure)}
    content = {
        "title": document.title,
        "running_title": wrap(document.title, 8, 0.8 * TEXT_WIDTH),
        "subtitle": document.subtitle,
        "author": document.author,
        "notes": document.notes,
        "maker": f"Countwise {__version__}",
        "paper": "us-letter" if paper == "letter" else "a4",
        "width": TEXT_WIDTH,
        "padding": PADDING,
        "sections": [
            {
                "title": section.title,
                "is_methods": section.key.endswith(METHODS),
                "blocks": [_block(*each, progress) for each in section.blocks],
            }
            for section in sections
        ],
    }
    progress.report("Typesetting the pages")
    return _typeset(content, figures, progress)


def _typeset(content: dict[str, Any], figures: dict[str, Chart], progress: Progress) -> bytes:
    """A figure that finds no room is drawn a little lower, or else floats to the next page.

    Either moves all that follows, so such figures are dealt with one at a time. Typst's own floats would
    all leave their place in the text, even those that have room there.
    """
    blocks = {block["label"]: block for section in content["sections"] for block in section["blocks"]}
    floats: dict[str, bool] = {}
    while True:
        progress.check()
        inputs = {"content": json.dumps(_cleaned(content), ensure_ascii=False), "floats": json.dumps(floats)}
        compiler = typst.Compiler(_TEMPLATE, font_paths=_fonts(), sys_inputs=inputs)
        (crowded,) = json.loads(compiler.query("<crowded-out>", field="value"))
        if not crowded:
            return cast(bytes, compiler.compile())
        first = crowded[0]
        block = blocks[first["label"]]
        chart = figures.pop(first["label"], None)  # it is lowered only once
        if (
            chart
            and first["excess"]
            and not block["pages"][1:]
            and (lower := _lowered(chart, first["excess"]))
        ):
            block["pages"] = _pictures(lower, progress)
        else:
            floats[first["name"]] = first["may-float"]


def _lowered(chart: Chart, points: float) -> Chart | None:
    """None if that would flatten it, crowd its names, or change a size that the user chose."""
    if chart.width or chart.height:
        return None
    usual = chart_height(chart)
    wanted = usual - points / 72
    lower = replace(chart, height=wanted)
    return lower if _LOWEST_SHARE * usual <= wanted < usual and chart_height(lower) < wanted + 0.02 else None


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(font_paths=[RESOURCES / "fonts"])


def _block(label: str, block: PrintedBlock, progress: Progress) -> dict[str, Any]:
    progress.check()
    common = {"kind": type(block).__name__, "label": label}
    if isinstance(block, Table):
        parts = [_part(part) for part in fit_table(block)]
        return common | {"caption": block.caption, "note": block.note, "parts": parts}
    if isinstance(block, Figure):
        pages = _pictures(block.chart, progress)
        return common | {"caption": block.caption, "reading": block.reading, "pages": pages}
    return common | asdict(block)


def _pictures(chart: Chart, progress: Progress) -> list[str]:
    # Inside an SVG, Typst garbles scripts such as Thai, and cannot mix several in a line.
    outlines = needs_other_fonts("".join(_words(chart)))
    return [page.decode() for page in chart_pages(chart, "svg", progress, outlines)]


def _words(chart: Chart) -> Iterator[str]:
    yield from chart.titles
    for panel in chart.panels:
        yield from (*panel.x.names, *panel.y.names, *(layer.label for layer in panel.layers))


def _part(part: Part) -> dict[str, Any]:
    def wrapped(text: str, column: int, bold: bool) -> str:
        # Typst lets a word that is wider than its column run into the next.
        room = part.widths[column] - 2 * PADDING
        too_wide = any(width_of(word, part.size, bold) > room for word in text.split())
        return wrap(text, part.size, room, len(text), bold) if too_wide else text

    def lines(cell: list[SetLine], column: int, style: str) -> list[tuple[str, float | None]]:
        if style == "group":
            return [(line.text, line.indent) for line in cell]
        return [(wrapped(line.text, column, style == "strong"), line.indent) for line in cell]

    titles = [wrapped(title, column, True) for column, title in enumerate(part.titles)]
    runs: list[list[dict[str, Any]]] = [[]]  # of rows that share a page
    for row in part.rows:
        cells = [lines(cell, at, row.style) for at, cell in enumerate(row.cells)]
        runs[-1].append({"style": row.style, "cells": cells})
        if not row.stays_with_next:
            runs.append([])
    return {"size": part.size, "widths": part.widths, "numeric": part.numeric, "titles": titles, "runs": runs}


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item) for item in value]
    return printable(value) if isinstance(value, str) else value
