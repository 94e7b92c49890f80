"""A plain dialog, and the parts that several have."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLabel, QListView, QWidget

from gui.widgets.basics import Item, column, described, label, restyle, styled


def caption(text: str, field: QWidget) -> QLabel:
    made = label(text, "strong")
    made.setBuddy(field)
    field.setAccessibleName(text.replace("&", ""))
    return made


class TextList(QListView):
    def __init__(self, name: str, help: str = "") -> None:
        super().__init__()
        described(styled(self, "field"), name, help)
        self.ensurePolished()  # Or rows keep the height that they had before the style sheet.
        self.setUniformItemSizes(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(index.data() for index in sorted(self.selectedIndexes(), key=lambda at: at.row()))


class Status(QLabel):
    """What a dialog would do, or why it cannot."""

    def __init__(self) -> None:
        super().__init__(
            textFormat=Qt.TextFormat.PlainText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignTop
        )
        described(styled(self, "muted"), "Result").setMinimumSize(1, 3 * self.fontMetrics().height())

    def say(self, text: str, wrong: bool) -> None:
        self.setText(text)
        restyle(self, look="wrong" if wrong else "muted")


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)

    def lay_out(self, *items: Item) -> None:
        self.setLayout(column(*items, spacing=8, margins=(16, 14, 16, 14)))
