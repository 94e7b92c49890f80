"""The document as a PDF. Typst gets it as JSON data for one fixed template, so no text is ever markup."""

import json
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import typst

from engine import __version__
from engine.plots.chart import Chart, printable
from engine.plots.draw import chart_height, chart_pages
from engine.plots.drawing.text import lacking, width_of, wrap
from engine.progress import Progress
from engine.report.document import Document, Figure, Table
from engine.report.outline import METHODS
from engine.report.render.measured import PADDING, TEXT_WIDTH, Part, SetLine, fit_table
from engine.report.render.printed import Paper, PrintedBlock, printed_sections
from resources import RESOURCES

_TEMPLATE = RESOURCES / "report" / "report.typ"
_LOWEST_SHARE = 0.75
_SIGNS_IN_TYPST = set("⁻⁰✓")
"""Those of a report that its own typeface lacks."""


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
    fonts = _fonts(with_system=not lacking(_as_json(content).decode()) <= _SIGNS_IN_TYPST)
    while True:
        progress.check()
        # As files, not as `sys_inputs`: Typst then reuses the layout of every block that has not changed.
        files: Any = {
            "main.typ": _TEMPLATE.read_bytes(),
            "content.json": _as_json(content),
            "floats.json": _as_json(floats),
        }
        (crowded,) = json.loads(typst.query(files, "<crowded-out>", field="value", font_paths=fonts))
        if not crowded:
            return typst.compile(files, font_paths=fonts)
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
def _fonts(with_system: bool) -> typst.Fonts:
    """Listing the computer's fonts holds up every thread, and so the window."""
    return typst.Fonts(with_system, font_paths=[RESOURCES / "fonts"])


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
    pages = [page.decode() for page in chart_pages(chart, "svg", progress)]
    if lacking("".join(pages)):  # inside an SVG, Typst garbles scripts such as Thai, and cannot mix typefaces
        return [page.decode() for page in chart_pages(chart, "svg", progress, outlines=True)]
    return pages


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


def _as_json(value: Any) -> bytes:
    return json.dumps(_cleaned(value), ensure_ascii=False).encode()


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item) for item in value]
    return printable(value) if isinstance(value, str) else value
