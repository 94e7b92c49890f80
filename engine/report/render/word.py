"""The document as a Word file, with real styles, captions and tables that an author can go on editing."""

import io
from typing import cast

from docx.document import Document as WordDocument
from docx.oxml.text.run import CT_R
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Pt
from docx.text.paragraph import Paragraph as WordParagraph

from engine.plots.chart import printable
from engine.plots.draw import PRINT_WIDTH, chart_pages
from engine.progress import Progress
from engine.report.document import Bullets, Code, Document, Figure, Notice, Paragraph, Subheading, Table
from engine.report.render.measured import PADDING, TEXT_WIDTH, Part, SetLine, SetRow, fit_table
from engine.report.render.printed import Paper, PrintedBlock, continued, printed_sections
from engine.report.render.word_styles import add_field, blank_document, border, element

_TWIPS = 20
_STYLE_IDS = {"heading": "TableHeading", "group": "TableGroup"}


def render_word(document: Document, paper: Paper, progress: Progress) -> bytes:
    word = blank_document(document, paper)
    _paragraph(word, "Title", document.title)
    if document.author:
        _paragraph(word, "Author", document.author)
    _paragraph(word, "Subtitle", document.subtitle)
    for note in document.notes:
        _paragraph(word, "Normal", note)
    for section in printed_sections(document, progress):
        _paragraph(word, "Heading 1", f"{section.number}\N{EN SPACE}{section.title}")
        for label, block in section.blocks:
            progress.check()
            _block(word, label, block, progress)
    buffer = io.BytesIO()
    word.save(buffer)
    return buffer.getvalue()


def _block(word: WordDocument, label: str, block: PrintedBlock, progress: Progress) -> None:
    match block:
        case Paragraph(text, lead):
            _paragraph(word, "Normal", text, lead)
        case Notice(text, level, lead):
            _paragraph(word, level.capitalize(), text, lead)
        case Bullets(items, fine_print):
            for item in items:
                _paragraph(word, "Bibliography" if fine_print else "List Bullet", item)
        case Subheading(text):
            _paragraph(word, "Heading 2", text)
        case Code(caption, text):
            _caption(word, label, 0, caption, keep_with_next=True)
            _paragraph(word, "Code", text.strip("\n"))
        case Table():
            parts = fit_table(block)
            for index, part in enumerate(parts):
                _caption(word, label, index, block.caption, keep_with_next=True)
                _table(word, part, bool(block.note) and part is parts[-1], progress)
            _paragraph(word, "Note", block.note)
        case Figure():
            _figure(word, label, block, progress)


def _paragraph(word: WordDocument, style: str, text: str, lead: str = "") -> WordParagraph:
    paragraph = word.add_paragraph(style=style)
    if lead:
        paragraph.add_run(printable(lead) + " ").bold = True
    paragraph.add_run(printable(text))
    return paragraph


def _caption(word: WordDocument, label: str, index: int, caption: str, keep_with_next: bool) -> None:
    kind, number = label.split()
    paragraph = word.add_paragraph(style="Caption")
    paragraph.paragraph_format.keep_with_next = keep_with_next
    paragraph.add_run(f"{kind} ").bold = True
    add_field(paragraph, rf"SEQ {kind} \c" if index else rf"SEQ {kind} \* ARABIC", number, bold=True)
    paragraph.add_run(". ").bold = True
    paragraph.add_run(printable(continued(index, caption)))


def _figure(word: WordDocument, label: str, figure: Figure, progress: Progress) -> None:
    width = min(72 * (figure.chart.width or PRINT_WIDTH), TEXT_WIDTH)
    for index, page in enumerate(chart_pages(figure.chart, "png", progress)):
        paragraph = word.add_paragraph(style="Figure")
        paragraph.paragraph_format.keep_with_next = True
        picture = paragraph.add_run().add_picture(io.BytesIO(page), width=Pt(width))
        picture._inline.attrib.update({"distL": "0", "distR": "0"})
        picture._inline.docPr.set("descr", printable(figure.caption))
        reading = "" if index else figure.reading
        _caption(word, label, index, figure.caption, keep_with_next=bool(reading))
        if reading:
            _paragraph(word, "Note", reading)


def _table(word: WordDocument, part: Part, has_note: bool, progress: Progress) -> None:
    """Built as XML: python-docx's cell objects take seconds over a table of 100 rows and 25 models."""
    sides = (("top", 1), ("left", PADDING), ("bottom", 1), ("right", PADDING))
    properties = element(
        "tblPr",
        element("tblW", w=_twips(sum(part.widths)), type="dxa"),
        element("tblBorders", border("top", 1), border("bottom", 1)),
        element("tblLayout", type="fixed"),
        element("tblCellMar", *(element(side, w=_twips(room), type="dxa") for side, room in sides)),
    )
    grid = element("tblGrid", *(element("gridCol", w=_twips(width)) for width in part.widths))
    table = element("tbl", properties, grid)
    # Moving a finished table into the document is one long call, which would freeze the window.
    word.element.body.sectPr.addprevious(table)
    rows = [SetRow([[SetLine(title)] for title in part.titles], "heading"), *part.rows]
    for row in rows:
        progress.check()
        keep = has_note if row is rows[-1] else row.stays_with_next
        flags = ["cantSplit", "tblHeader"] if row.style == "heading" else ["cantSplit"]
        cells = (_cell(part, column, row, keep) for column in range(len(row.cells)))
        table.append(element("tr", element("trPr", *map(element, flags)), *cells))


def _cell(part: Part, column: int, row: SetRow, keep_with_next: bool) -> BaseOxmlElement:
    is_group = row.style == "group"
    width = sum(part.widths) if is_group else part.widths[column]
    properties = element("tcPr", element("tcW", w=_twips(width), type="dxa"))
    if is_group:
        properties.append(element("gridSpan", val=len(part.widths)))
    elif row.style == "heading":
        properties.extend([element("tcBorders", border("bottom", 0.5)), element("vAlign", val="bottom")])
    cell = element("tc", properties)
    for line in row.cells[column]:
        layout = element("pPr", element("pStyle", val=_STYLE_IDS.get(row.style, "TableText")))
        if keep_with_next:
            layout.append(element("keepNext"))
        if line.indent is not None:
            layout.extend([element("ind", right=_twips(line.indent)), element("jc", val="right")])
        elif part.numeric[column] and not is_group:
            layout.append(element("jc", val="center"))
        bold = [element("b")] if row.style == "strong" else []
        sizes = (element(script, val=round(2 * part.size)) for script in ("sz", "szCs"))
        run = element("r", element("rPr", *bold, *sizes))
        # Setting the run's `text` runs an XPath search first, which slows the window's thread.
        cast(CT_R, run).add_t(" ".join(line.text.splitlines()))
        cell.append(element("p", layout, run))
    return cell


def _twips(points: float) -> int:
    return round(points * _TWIPS)
