"""The document as one HTML file that needs nothing else and runs nothing."""

import base64
import html
import re
from collections.abc import Iterator

from engine import __version__
from engine.plots.chart import printable
from engine.plots.draw import PRINT_WIDTH, chart_pages
from engine.progress import Progress
from engine.report.document import Bullets, Code, Document, Figure, Notice, Paragraph, Subheading, Table
from engine.report.render.measured import TEXT_WIDTH, Part, SetLine, fit_table
from engine.report.render.printed import Paper, PrintedBlock, continued, printed_sections
from resources import RESOURCES

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LONG_WORD = re.compile(r"[!-~\u00c0-\u04ff]{25,}")
_PIECE = re.compile(r"[^_:/]{0,20}[_:/]+|.{1,20}")


def render_html(document: Document, paper: Paper, progress: Progress) -> bytes:
    contents, body = [], []
    for section in printed_sections(document, progress):
        anchor, title = f"section-{section.number}", _text(section.title)
        contents.append(f'<li><a href="#{anchor}">{title}</a></li>')
        body.append(f'<section id="{anchor}"><h2>{section.number}&ensp;{title}</h2>')
        for label, block in section.blocks:
            progress.check()
            body += _block(label, block, progress)
        body.append("</section>")
    style = (RESOURCES / "report" / "report.css").read_text(encoding="utf-8")
    about = {"author": document.author, "description": " ".join(document.notes)}
    author = f'<p class="author">{_text(document.author)}</p>' if document.author else ""
    page = [
        '<!DOCTYPE html>\n<html lang="en-GB"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{_text(document.title)}</title>",
        *(f'<meta name="{name}" content="{_text(text)}">' for name, text in about.items() if text),
        f"<style>\n@page {{ size: {paper}; }}\n{style}</style></head><body>",
        f"<header><h1>{_text(document.title)}</h1>{author}<p>{_text(document.subtitle)}</p></header>",
        *(f"<p>{_text(note)}</p>" for note in document.notes),
        f'<nav aria-label="Contents"><ol>{"".join(contents)}</ol></nav><main>',
        *body,
        f"</main><footer>Countwise {__version__}</footer></body></html>\n",
    ]
    return "\n".join(page).encode()


def _block(label: str, block: PrintedBlock, progress: Progress) -> Iterator[str]:
    match block:
        case Paragraph(text, lead):
            yield f"<p>{_led(lead, text)}</p>"
        case Notice(text, level, lead):
            yield f'<p class="notice {level}">{_led(lead, text)}</p>'
        case Bullets(items, fine_print):
            yield '<ul class="fine">' if fine_print else "<ul>"
            yield "".join(f"<li>{_text(item)}</li>" for item in items) + "</ul>"
        case Subheading(text):
            yield f"<h3>{_text(text)}</h3>"
        case Code(caption, text):
            yield f"<figure>{_caption(label, 0, caption)}<pre><code>{_text(text)}</code></pre></figure>"
        case Table():
            parts = fit_table(block)
            for index, part in enumerate(parts):
                note = _note(block.note) if part is parts[-1] else ""
                table = "\n".join(_table(part))
                yield f"<figure>{_caption(label, index, block.caption)}"
                yield f'<div class="wide">{table}</div>{note}</figure>'
        case Figure(caption, chart, reading):
            for index, page in enumerate(chart_pages(chart, "svg", progress, outlines=True)):
                source = "data:image/svg+xml;base64," + base64.b64encode(page).decode()
                width = f"width:{min((chart.width or PRINT_WIDTH) / PRINT_WIDTH, 1):.1%}"
                yield f'<figure class="chart"><img src="{source}" alt="{_text(caption)}" style="{width}">'
                yield f"{_caption(label, index, caption)}{'' if index else _note(reading)}</figure>"


def _table(part: Part) -> Iterator[str]:
    total = sum(part.widths)
    yield f'<table style="width:{total / TEXT_WIDTH:.1%};font-size:{part.size / 9:.2f}em"><colgroup>'
    yield (
        "".join(f'<col style="width:{width / total:.2%}">' for width in part.widths)
        + "</colgroup><thead><tr>"
    )
    classes = [' class="number"' if numeric else "" for numeric in part.numeric]
    for title, kind in zip(part.titles, classes, strict=True):
        yield f'<th scope="col"{kind}>{_breakable(title)}</th>'
    yield "</tr></thead><tbody>"
    for row in part.rows:
        if row.style == "group":
            cells = [f'<th colspan="{len(classes)}">{_text(row.cells[0][0].text)}</th>']
        else:
            cells = [
                f"<td{kind}>{''.join(_line(line, part.size) for line in cell)}</td>"
                for cell, kind in zip(row.cells, classes, strict=True)
            ]
        yield f'<tr class="{row.style}">{"".join(cells)}</tr>'
    yield "</tbody></table>"


def _line(line: SetLine, size: float) -> str:
    if line.indent is None:
        return _breakable(line.text)
    return f'<div style="padding-right:{line.indent / size:.2f}em">{_text(line.text)}</div>'


def _caption(label: str, index: int, caption: str) -> str:
    return f"<figcaption>{_led(label + '.', continued(index, caption))}</figcaption>"


def _note(text: str) -> str:
    return f'<p class="note">{_text(text)}</p>' if text else ""


def _led(lead: str, text: str) -> str:
    return f"<strong>{_text(lead)}</strong> {_text(text)}" if lead else _text(text)


def _breakable(text: str) -> str:
    """Marks where a long name may wrap, as it would otherwise widen its column past the page."""
    marked = _LONG_WORD.sub(lambda word: "\0".join(_PIECE.findall(word[0])), printable(text))
    return html.escape(marked).replace("\0", "<wbr>")


def _text(text: str) -> str:
    return html.escape(printable(text))
