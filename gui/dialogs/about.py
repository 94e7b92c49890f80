"""What this program is, and whose work it stands on."""

from PySide6.QtWidgets import QDialog, QWidget

from engine import __version__
from engine.analyses.examples import EXAMPLES
from gui.widgets.basics import column, label, logo, row
from gui.widgets.inputs import Button, button_box

WIDTH = 520
BUILT_ON = (
    "Free software under the MIT licence. Built on Qt for Python (LGPL), NumPy, SciPy, pandas, statsmodels, "
    "matplotlib and Typst. It never uses the network, so your data stay on this computer."
)


class AboutDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("About Countwise")
        buttons = button_box(self, Button.Close)
        name = column(
            label("Countwise", "title"), label(f"Version {__version__}", "muted", selectable=True), spacing=0
        )
        credits = (label(f"{example.title}: {example.credit}", "note", wrap=True) for example in EXAMPLES)
        heading = row(logo(64), name, None, spacing=14)
        self.setLayout(
            column(heading, label(BUILT_ON, wrap=True), *credits, buttons, spacing=12, margins=(22,) * 4)
        )
        self.setFixedSize(WIDTH, self.heightForWidth(WIDTH))
