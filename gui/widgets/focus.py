"""Tab follows the page as it is read, not the order in which its widgets happened to be made."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLayout, QWidget


def move_focus(parts: Sequence[QWidget], focused: QWidget | None, forwards: bool) -> bool:
    """Whether there was anything to move to."""
    stops = [stop for part in parts for stop in _stops(part)][:: 1 if forwards else -1]
    while focused and focused not in stops:
        focused = focused.parentWidget()
    if stops:
        reason = Qt.FocusReason.TabFocusReason if forwards else Qt.FocusReason.BacktabFocusReason
        stops[(stops.index(focused) + 1) % len(stops) if focused else 0].setFocus(reason)
    return bool(stops)


def _stops(widget: QWidget) -> Iterator[QWidget]:
    if widget.isWindow() or not (widget.isVisible() and widget.isEnabled()):
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    if layout := widget.layout():
        children = _laid_out(layout)
    else:
        children = list(widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly))
        children.sort(key=lambda child: (child.y(), child.x()))
    for child in children:
        yield from _stops(child)


def _laid_out(layout: QLayout) -> list[QWidget]:
    found = []
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        if widget := item.widget():
            found.append(widget)
        elif inner := item.layout():
            found += _laid_out(inner)
    # QFormLayout lists its items in the order they were added, not the order on screen.
    return sorted(found, key=QWidget.y) if isinstance(layout, QFormLayout) else found
