import re

import docx
import lxml.html
import numpy as np
import pytest
from pypdf import PdfReader

from engine.errors import Cancelled
from engine.plots.chart import Chart, Line, Panel
from engine.progress import Progress
from engine.report.document import Document, Figure, Heading, Paragraph, Row, Section, Subheading, Table
from engine.report.render.export import export_document
from engine.report.render.text import render_text

PLACES_FOR_TEXT = 18


def exported(document, folder, kind, paper="a4"):
    path = folder / f"отчёт.{kind}"
    export_document(document, path, kind, paper, Progress())
    return path


def printed(document, folder, kind):
    if kind == "text":
        return render_text(document)
    path = exported(document, folder, kind)
    if kind == "pdf":
        return "\n".join(page.extract_text() for page in PdfReader(path).pages)
    if kind == "docx":
        return "\n".join(
            "".join(p.xpath(".//w:t/text()")) for p in docx.Document(path).element.xpath("//w:p")
        )
    return " ".join(lxml.html.fromstring(path.read_bytes()).body.itertext())


def holding(*blocks):
    return Document("Title", "", (Section("key", "Results", blocks),))


@pytest.mark.parametrize("kind", ["text", "pdf", "docx", "html"])
def test_text_comes_out_literally_and_offers_are_left_out(report, awkward, tmp_path, kind):
    text = printed(report, tmp_path, kind)
    assert "".join(text.split()).count("".join(awkward.split())) >= PLACES_FOR_TEXT
    assert all(label in text for label in ("Table 1.", "Figure 1.", "Listing 1.", "–"))
    assert not any(unwanted in text for unwanted in ("Press me", "Buttons", "\0"))


@pytest.mark.parametrize("kind", ["text", "pdf", "docx", "html"])
def test_a_table_too_wide_for_the_page_loses_no_number(side_by_side, tmp_path, kind):
    text = printed(holding(side_by_side(25, 2)), tmp_path, kind)
    expected = [f"−{100 + term}.{model:03}" for term in range(2) for model in range(25)]
    assert sorted(re.findall(r"−\d+\.\d{3}", text)) == expected
    assert text.count("term1") > 1
    assert text.count("A note.") == 1


@pytest.mark.parametrize("kind", ["text", "pdf", "docx", "html"])
def test_no_line_ends_inside_a_p_value(tmp_path, kind):
    paragraphs = [Paragraph(f"{'word ' * words}(p < 0.001). " * 3) for words in range(12, 30)]
    # Word and a browser break lines for themselves, at any ordinary space.
    space = "\N{NO-BREAK SPACE}" if kind in ("docx", "html") else "[^\n]"
    assert len(re.findall(f"p{space}<{space}0.001", printed(holding(*paragraphs), tmp_path, kind))) == 54


def test_pdf_repeats_headers_and_has_page_numbers_and_bookmarks(side_by_side, tmp_path):
    pdf = PdfReader(exported(holding(side_by_side(3, 90)), tmp_path, "pdf", "letter"))
    assert (pdf.pages[0].mediabox.width, pdf.pages[0].mediabox.height) == (612, 792)
    assert "Results" in pdf.outline[0].title
    assert len(pdf.pages) > 1
    for number, page in enumerate(pdf.pages, 1):
        text = page.extract_text()
        assert "model2" in text
        assert f"{number} of {len(pdf.pages)}" in text
        assert ("Continued" in text) == (number > 1)


def page_texts(document, folder):
    return [page.extract_text() for page in PdfReader(exported(document, folder, "pdf")).pages]


def lines(count):
    return [Paragraph(f"Line {place}.") for place in range(count)]


@pytest.mark.parametrize("before", [*range(27, 35), *range(37, 43)])
def test_a_pdf_table_has_several_rows_on_each_page_and_keeps_its_headings(tmp_path, before):
    rows = [Row((f"term{place}",)) for place in range(14)]
    rows.insert(6, Row(("Zero part",), "group"))
    table = Table("Terms", (Heading("Name"),), tuple(rows), "A note.")
    for text in page_texts(holding(*lines(before), Subheading("Heading"), table), tmp_path):
        assert text.count("term") not in (1, 2)
        assert ("Heading" in text) == ("Terms" in text) == ("term0" in text)
        assert ("Zero part" in text) == ("term6" in text)
        assert ("A note." in text) == ("term13" in text)


def test_text_fills_the_page_that_has_no_room_for_a_figure_and_figures_stay_in_order(tmp_path):
    panel = Panel((Line(np.arange(3.0), np.arange(3.0)),))
    tall, low = Figure("Tall", Chart((panel,), height=6)), Figure("Low", Chart((panel,)))
    blocks = (*lines(20), tall, Paragraph("Between."), low, Paragraph("After."))
    first, second = page_texts(holding(*blocks), tmp_path)
    assert "After." in first
    assert second.index("Tall") < second.index("Low")


def test_a_figure_that_nearly_has_room_is_drawn_lower(tmp_path):
    panel = Panel((Line(np.arange(3.0), np.arange(3.0)),))
    figure = Figure("Four", Chart((panel,) * 4))
    fixed = Figure("Four", Chart(figure.chart.panels, width=6.3))
    pages = [
        len(page_texts(holding(*lines(27), Subheading("Fit"), own), tmp_path)) for own in (figure, fixed)
    ]
    assert pages == [1, 2]


def test_word_ties_the_rows_at_each_end_of_a_long_table(tmp_path):
    table = Table("Terms", (Heading("Name"),), tuple(Row((f"term{place}",)) for place in range(12)), "Note")
    (written,) = docx.Document(exported(holding(table), tmp_path, "docx")).tables
    free = [row.cells[0].text for row in written.rows if not row._tr.xpath(".//w:keepNext")]
    assert free == [f"term{place}" for place in range(2, 9)]


def test_word_opens_in_the_current_mode_in_british_english(report, tmp_path):
    word = docx.Document(exported(report, tmp_path, "docx"))
    assert word.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']/@w:val") == ["15"]
    assert set(word.styles.element.xpath("//w:lang/@w:val")) == {"en-GB"}
    assert all(word.styles[f"Heading {level}"].paragraph_format.keep_with_next for level in (1, 2))


def test_pdf_figures_are_vectors_with_searchable_text(report, tmp_path):
    pages = PdfReader(exported(report, tmp_path, "pdf")).pages
    assert not any(page.images for page in pages)
    assert any("Случаи" in page.extract_text() for page in pages)


def test_word_has_real_tables_and_styles(side_by_side, tmp_path):
    word = docx.Document(exported(holding(side_by_side(2, 2)), tmp_path, "docx"))
    (table,) = word.tables
    assert [cell.text for cell in table.rows[2].cells] == ["term0", "−100.000 (0.500)", "−100.001 (0.500)"]
    assert table.cell(0, 0).paragraphs[0].style.name == "Table Heading"
    assert len(word.element.xpath("//w:tblHeader")) == 1
    assert [p.style.name for p in word.paragraphs] == ["Title", "Subtitle", "Heading 1", "Caption", "Note"]
    assert round(word.sections[0].page_width.mm) == 210


def test_html_refers_to_nothing_outside_itself(report, tmp_path):
    page = lxml.html.fromstring(exported(report, tmp_path, "html").read_bytes())
    assert [link[:14] for _, _, link, _ in page.iterlinks()] == ["#section-1", "data:image/svg"]
    assert page.get_element_by_id("section-1").tag == "section"
    assert not page.xpath("//b | //script")


@pytest.mark.parametrize("kind", ["pdf", "docx", "html"])
def test_cancelling_keeps_the_old_file(report, tmp_path, kind):
    path = tmp_path / f"report.{kind}"
    path.write_text("old")
    progress = Progress(lambda message, fraction: progress.cancel())
    with pytest.raises(Cancelled):
        export_document(report, path, kind, "a4", progress)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_figure_that_lacks_room_stays_before_methods(tmp_path):
    chart = Chart((Panel((Line(np.arange(3.0), np.arange(3.0)),)),), height=6.0)
    filler = [Paragraph("A line of results.")] * 25
    sections = (
        Section("fit", "Fit", (*filler, Figure("Too tall", chart), Paragraph("After it."))),
        Section("methods", "Methods", (Paragraph("What was done."),)),
    )
    text = printed(Document("Title", "", sections), tmp_path, "pdf")
    assert text.index("After it.") < text.index("Too tall") < text.index("Methods")
