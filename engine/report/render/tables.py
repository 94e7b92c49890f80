"""A table for the clipboard: for a spreadsheet, for Word, or as LaTeX."""

import csv
import html
import io
import math
import re
import unicodedata
from collections.abc import Iterator

from engine.plots.chart import printable
from engine.report.document import Interval, Offer, Table, WithError
from engine.report.formatting import MINUS, format_number
from engine.report.render.printed import Grid, PrintedCell, grid_of
from engine.wording import SUPERSCRIPTS

_LOWERED = str.maketrans(SUPERSCRIPTS, "-0123456789")
_RAISED_RUN = re.compile(f"[{SUPERSCRIPTS}]+")
_RULE = "1pt solid black"
_LONGEST_LATEX_CELL = 32
_MOST_ROWS_ON_A_PAGE = 40
_SHRUNK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # after \\ they would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "½": r"$\frac{1}{2}$",
    "₀": "$_0$",
    "₁": "$_1$",
    "₂": "$_2$",
    MINUS: "$-$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "√": r"$\surd$",
    "→": r"$\rightarrow$",
    "✓": r"$\surd$",
    "Δ": r"$\Delta$",
    "Φ": r"$\Phi$",
    "λ": r"$\lambda$",
    **{letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$" for letter in "αβγδεθκμνπρστφχω"},
}


def table_as_tsv(table: Table) -> str:
    """Numbers in full and one to a cell, so an interval or an error takes a second column."""
    grid = grid_of(table)
    kinds = (
        (type(cell.value) for cell in grid.column(index) if isinstance(cell.value, Interval | WithError))
        for index in range(len(grid.titles))
    )
    pairs = [next(own, None) for own in kinds]
    titles = []
    for title, pair in zip(grid.titles, pairs, strict=True):
        endings = [""] if pair is None else [" low", " high"] if pair is Interval else ["", " SE"]
        titles += [_inert(title + ending) for ending in endings]
    buffer = io.StringIO()
    writer = csv.writer(buffer, csv.excel_tab, lineterminator="\n")
    writer.writerow(titles)
    for row in grid.rows:
        fields = []
        for cell, pair in zip(row.cells, pairs, strict=False):
            fields += [*_fields(cell), ""][: 2 if pair else 1]
        writer.writerow(fields + [""] * (len(titles) - len(fields)))
    return buffer.getvalue()


def table_as_html(table: Table) -> str:
    """The table as it is shown, for Word; a spreadsheet also finds each number in full."""
    grid = grid_of(table)
    sides = ["right" if numeric else "left" for numeric in grid.numeric]
    heading = f"font-weight:bold;border-top:{_RULE};border-bottom:{_RULE};"
    titled = zip(grid.titles, sides, strict=True)
    rows = ["".join(_html_cell(PrintedCell(title, title), side, heading) for title, side in titled)]
    for row in grid.rows:
        style = {"strong": "font-weight:bold;", "group": "font-style:italic;"}.get(row.style, "")
        style += f"border-bottom:{_RULE};" if row is grid.rows[-1] else ""
        if row.style == "group":
            rows.append(_html_cell(row.cells[0], "left", style, span=len(sides)))
        else:
            rows.append(
                "".join(_html_cell(cell, side, style) for cell, side in zip(row.cells, sides, strict=True))
            )
    return (
        '<html xmlns:x="urn:schemas-microsoft-com:office:excel"><head><meta charset="utf-8"></head><body>'
        '<table cellspacing="0" cellpadding="3" style="border-collapse:collapse">'
        f"<thead><tr>{rows[0]}</tr></thead><tbody>{''.join(f'<tr>{row}</tr>' for row in rows[1:])}</tbody>"
        "</table></body></html>"
    )


def table_as_latex(table: Table) -> str:
    """A booktabs table. Its first line names the packages that it needs."""
    grid = grid_of(table)
    columns = "".join(_latex_columns(grid))
    caption = rf"\caption{{{_latex(table.caption)}}}"
    head = [r"\toprule", " & ".join(map(_latex, grid.titles)) + r" \\", r"\midrule"]
    body = [*_latex_rows(grid), r"\bottomrule"]
    note = [rf"\par\smallskip{{\footnotesize {_latex(table.note)}\par}}"] if table.note else []
    if len(grid.rows) > _MOST_ROWS_ON_A_PAGE:
        lines = [r"% Needs \usepackage{booktabs,longtable}", r"{\footnotesize"]
        lines += [rf"\begin{{longtable}}{{{columns}}}", caption + r" \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\end{longtable}}", *note]
    else:
        lines = [r"% Needs \usepackage{booktabs,graphicx}", r"\begin{table}", r"\centering\small", caption]
        lines += [r"\smallskip", _SHRUNK_TO_FIT + "{%", rf"\begin{{tabular}}{{{columns}}}", *head, *body]
        lines += [r"\end{tabular}}", *note, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _fields(cell: PrintedCell) -> list[str]:
    match cell.value:
        case Interval(first, second) | WithError(first, second):
            return [_in_full(first), _in_full(second)]
        case str():
            return [_inert(cell.text)]
        case None | Offer():
            return [""]
        case value:
            return [_in_full(value)]


def _in_full(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return format_number(value) if math.isinf(value) else f"{value:.15g}"


def _inert(text: str) -> str:
    """Text on one line that no spreadsheet takes for a formula."""
    text = " ".join(text.split())
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text


def _html_cell(cell: PrintedCell, side: str, style: str, span: int = 1) -> str:
    text = cell.text
    if cell.is_number and not isinstance(cell.value, Interval | WithError) and "∞" not in text:
        # Spreadsheets read neither a true minus sign nor a raised power, and some take a comma for a point.
        text = text.replace(MINUS, "-").replace(",", "").replace(" × 10", "e").translate(_LOWERED)
        (full,) = _fields(cell)
        kind = f'x:num="{full}" sdval="{full}" sdnum="1033;"'
    else:
        kind = 'x:str sdnum="1033;0;@"'
        style += r"mso-number-format:'\@';"
    return f'<td colspan="{span}" align="{side}" {kind} style="{style}">{html.escape(text)}</td>'


def _latex_columns(grid: Grid) -> Iterator[str]:
    long = [
        not numeric and any(len(cell.text) > _LONGEST_LATEX_CELL for cell in grid.column(index))
        for index, numeric in enumerate(grid.numeric)
    ]
    share = max(0.2, (0.9 - 0.11 * long.count(False)) / max(1, sum(long)))
    for wraps, numeric in zip(long, grid.numeric, strict=True):
        yield rf"p{{{share:.2f}\linewidth}}" if wraps else "r" if numeric else "l"


def _latex_rows(grid: Grid) -> Iterator[str]:
    for row in grid.rows:
        cells = [_latex(cell.text) for cell in row.cells]
        if row.indented:
            cells[0] = rf"\quad {cells[0]}"
        if row.style == "group":
            cells = [rf"\multicolumn{{{len(grid.titles)}}}{{l}}{{\textit{{{cells[0]}}}}}"]
        elif row.style == "strong":
            cells = [rf"\textbf{{{cell}}}" for cell in cells]
        yield " & ".join(cells) + r" \\"


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in " ".join(printable(text).split()))
    if any(len(word) > _LONGEST_LATEX_CELL / 2 for word in text.split()):
        escaped = escaped.replace(r"\_", r"\_\allowbreak{}")
    return _RAISED_RUN.sub(lambda run: f"$^{{{run[0].translate(_LOWERED)}}}$", escaped)
