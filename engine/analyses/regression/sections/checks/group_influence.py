"""Whether one group of a mixed or fixed-effects model decides a coefficient."""

from collections.abc import Sequence

from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy
from engine.fitting.fit import Fit
from engine.fitting.words import movement, worded, wording_of
from engine.formula.words import group_label
from engine.inference.diagnostics.group_influence import GroupShift
from engine.report.document import Format, Heading, Row, Table
from engine.report.formatting import denoised
from engine.report.wording import rounded
from engine.wording import quoted

_NO_SHIFT, _LARGE_SHIFT = 0.005, 1.0
_FEWEST_GROUPS = 20
"""With fewer, one of them often moves an estimate by a standard error."""
_USUAL_PULL = 10.0
"""Under a true model, the largest shift is seldom more than this over the root of the number of groups."""


def group_influence(shifts: Sequence[GroupShift], fit: Fit) -> Finding:
    if not shifts:
        return Finding("")
    if abs(shifts[0].shift) < _NO_SHIFT:
        return Finding("No single group moves any coefficient.")
    top, name = shifts[0], quoted(group_label(shifts[0].grouping))
    move = (
        f"{quoted(worded(fit, top.estimate.term))} would {movement(fit, top.estimate.term, top.shift)} by "
        f"{rounded(abs(top.shift), 2)} standard errors without {name} {quoted(top.label)}"
    )
    if abs(top.shift) < _LARGE_SHIFT:
        return Finding(f"No one group decides the result: at most, {move}.")
    if top.among < _FEWEST_GROUPS or abs(top.shift) < _USUAL_PULL / top.among**0.5:
        return Finding(f"{move}. That is not unusual with so few groups.")
    remedy = Remedy("Check that group’s rows, and see whether the conclusions hold without them.")
    return Finding(f"{move}.", Fault.ROWS, f"the influence of {name} {quoted(top.label)}", remedy)


def influence_table(shifts: Sequence[GroupShift], fit: Fit) -> Table:
    headings = (
        Heading(group_label(shifts[0].grouping)),
        Heading("Observations", Format.INTEGER),
        Heading("Moves most"),
        Heading("Shift", Format.NUMBER),
    )
    words = wording_of(fit)
    rows = (
        Row((own.label, own.observations, words[own.estimate.term], denoised(own.shift))) for own in shifts
    )
    note = "Shift: about how far that coefficient moves without the group, in standard errors."
    method = "Each group’s influence was measured by how far the estimates move without it."
    return Table("The most influential groups", headings, tuple(rows), note, method=method)
