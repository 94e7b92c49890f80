"""An empty Word document with the report's page and styles."""

from datetime import UTC, datetime

import docx
from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Emu, Inches, Mm, Pt, RGBColor
from docx.styles.style import ParagraphStyle
from docx.text.paragraph import Paragraph

from engine import __version__
from engine.plots.chart import printable
from engine.report.document import Document
from engine.report.render.measured import TEXT_WIDTH
from engine.report.render.printed import Paper

INK, MUTED, ACCENT = "1F2328", "57606A", "14507A"
_SANS, _SERIF = "Arial", "Times New Roman"
_PAPERS = {"a4": (Mm(210), Mm(297)), "letter": (Inches(8.5), Inches(11))}
_LONGEST_PROPERTY = 255
_LANGUAGE = "en-GB"
_CURRENT_MODE = "15"
"""That of Word 2013 and every later version."""

# Typeface, size, bold, colour, and the space before and after.
_STYLES = {
    "Normal": (_SERIF, 10.5, False, INK, 0, 5),
    "List Bullet": (_SERIF, 10.5, False, INK, 0, 3),
    "Bibliography": (_SERIF, 9, False, INK, 0, 1),
    "Title": (_SANS, 17, True, INK, 0, 5),
    "Author": (_SANS, 11, False, INK, 0, 3),
    "Subtitle": (_SANS, 10, False, MUTED, 0, 10),
    "Heading 1": (_SANS, 12, True, ACCENT, 13, 4),
    "Heading 2": (_SANS, 10, True, INK, 9, 3),
    "Caption": (_SANS, 8.5, False, INK, 6, 3),
    "Footer": (_SANS, 8, False, MUTED, 0, 0),
    "Figure": (_SANS, 9, False, INK, 4, 0),
    "Note": (_SANS, 7.5, False, MUTED, 2, 7),
    "Table Text": (_SANS, 8.5, False, INK, 0, 0),
    "Table Heading": (_SANS, 8.5, True, INK, 1, 1),
    "Table Group": (_SANS, 8.5, True, ACCENT, 3, 0),
    "Code": ("Courier New", 8.5, False, INK, 0, 10),
    "Verdict": (_SERIF, 10.5, False, INK, 6, 8),
    "Warning": (_SERIF, 10, False, INK, 6, 8),
    "Info": (_SERIF, 10, False, INK, 6, 8),
}
_BOXES = {
    "Verdict": (ACCENT, "EEF4F9"),
    "Warning": ("B45F06", "FDF5E8"),
    "Info": ("8C959F", "F5F6F8"),
    "Code": ("F5F6F8", "F5F6F8"),
}


def blank_document(document: Document, paper: Paper) -> WordDocument:
    word = docx.Document()
    properties = word.core_properties
    texts = (document.title, document.author, " ".join(document.notes))
    properties.title, properties.author, properties.comments = (
        printable(text)[:_LONGEST_PROPERTY] for text in texts
    )
    properties.created = properties.modified = datetime.now(UTC)
    _modernise(word)
    for name, look in _STYLES.items():
        _define(word, name, *look)
    hanging = word.styles["Bibliography"].paragraph_format
    hanging.left_indent, hanging.first_line_indent = Pt(14), Pt(-14)
    word.styles["Figure"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    section = word.sections[0]
    section.page_width, section.page_height = width, _ = _PAPERS[paper]
    section.left_margin = section.right_margin = Emu((width - Pt(TEXT_WIDTH)) // 2)
    section.top_margin = section.bottom_margin = Mm(19)
    section.footer_distance = Mm(10)
    tabs = word.styles["Footer"].paragraph_format.tab_stops
    tabs.clear_all()
    tabs.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    footer = section.footer.paragraphs[0]
    footer.add_run(f"Countwise {__version__}\t")
    add_field(footer, "PAGE", "1")
    return word


def _modernise(word: WordDocument) -> None:
    """python-docx starts from an American document in Word 2010's mode, which is marked as spell-checked."""
    settings = word.settings.element
    (mode,) = settings.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']")
    mode.set(qn("w:val"), _CURRENT_MODE)
    for unwanted in settings.xpath("w:proofState | w:zoom | w:compat/w:useFELayout"):
        unwanted.getparent().remove(unwanted)
    for language in (*settings.xpath("w:themeFontLang"), *word.styles.element.xpath("//w:lang")):
        language.set(qn("w:val"), _LANGUAGE)
    word.core_properties.language = _LANGUAGE


def element(tag: str, *children: BaseOxmlElement, **attributes: object) -> BaseOxmlElement:
    """A piece of WordprocessingML, for what python-docx has no method for."""
    made: BaseOxmlElement = OxmlElement(
        f"w:{tag}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()}
    )
    made.extend(children)
    return made


def border(side: str, points: float, colour: str = INK, space: int = 0) -> BaseOxmlElement:
    return element(side, val="single", sz=round(8 * points), space=space, color=colour)


def add_field(paragraph: Paragraph, instruction: str, shown: str, bold: bool | None = None) -> None:
    """A number that Word keeps up to date."""
    run = paragraph.add_run(shown)
    run.bold = bold
    paragraph._p.append(element("fldSimple", run._r, instr=instruction))


def _define(
    word: WordDocument,
    name: str,
    typeface: str,
    size: float,
    bold: bool,
    colour: str,
    before: int,
    after: int,
) -> None:
    style: ParagraphStyle
    if name in word.styles:
        style = word.styles[name]
        # The template's own typefaces, spacing and rules would override ours.
        for unwanted in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
            unwanted.getparent().remove(unwanted)
    else:
        style = word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name == "Bibliography")
    font, layout = style.font, style.paragraph_format
    font.name, font.size, font.bold, font.color.rgb = typeface, Pt(size), bold, RGBColor.from_string(colour)
    # Thai, Arabic, Hebrew and Indic scripts have a size and a weight of their own.
    sizes = style.element.rPr.find(qn("w:sz"))
    sizes.addnext(element("szCs", val=round(2 * size)))
    font.cs_bold = bold
    if name in _BOXES:
        bar, tint = _BOXES[name]
        sides = [
            border("top", 0.5, tint, 5),
            border("left", 2.25, bar, 7),
            border("bottom", 0.5, tint, 5),
            border("right", 0.5, tint, 7),
        ]
        shading = element("shd", val="clear", color="auto", fill=tint)
        style.element.get_or_add_pPr().extend([element("pBdr", *sides), shading])
        layout.left_indent, layout.right_indent, layout.keep_together = Pt(9), Pt(8), name != "Code"
    layout.space_before, layout.space_after = Pt(before), Pt(after)
    layout.line_spacing = 1.0
    layout.widow_control = True
    if name in ("Caption", "Note"):
        layout.keep_together = True
