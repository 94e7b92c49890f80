"""Light and dark looks. Widgets ask for one by their `look` property, which gui/style.py reads."""

from dataclasses import asdict, dataclass
from functools import cache

from PySide6.QtCore import QObject, QSettings, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QApplication

from gui.style import STYLE_SHEET
from resources import RESOURCES

ICONS = RESOURCES / "icons"
SCHEMES = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}


@dataclass(frozen=True)
class Colours:
    paper: str
    """The same as the background of plots, which lie on it."""
    text: str
    window: str
    stripe: str
    muted: str
    faint: str
    line: str
    edge: str
    hover: str
    accent: str
    accent_fill: str
    accent_wash: str
    warning: str
    warning_wash: str
    error: str
    error_wash: str


LIGHT = Colours(
    paper="#ffffff",
    text="#222222",
    window="#f4f5f7",
    stripe="#f8f9fb",
    muted="#5c6570",
    faint="#9aa1aa",
    line="#e0e3e8",
    edge="#c9ced6",
    hover="#e8ebef",
    accent="#1a62b8",
    accent_fill="#1f6ac4",
    accent_wash="#e7f0fb",
    warning="#b97800",
    warning_wash="#fff6e0",
    error="#bf2e2e",
    error_wash="#fdeeee",
)
DARK = Colours(
    paper="#1f2226",
    text="#e4e7eb",
    window="#17191c",
    stripe="#24282d",
    muted="#a2aab4",
    faint="#6a727c",
    line="#30343a",
    edge="#454b53",
    hover="#2f343b",
    accent="#79b4f7",
    accent_fill="#2b6fc4",
    accent_wash="#213349",
    warning="#e3ac3c",
    warning_wash="#382f1b",
    error="#f58a84",
    error_wash="#3e2426",
)


def is_dark() -> bool:
    return QApplication.palette().window().color().lightness() < 128


def colours() -> Colours:
    return DARK if is_dark() else LIGHT


@cache
def icon(name: str) -> QIcon:
    made = QIcon(str(ICONS / f"{name}.svg"))
    # Qt greys a disabled icon, which does nothing to one that is grey already.
    faded = made.pixmap(QSize(64, 64), 1)
    with QPainter(faded) as painter:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
        painter.fillRect(faded.rect(), QColor(0, 0, 0, 90))
    made.addPixmap(faded, QIcon.Mode.Disabled)
    return made


class Theme(QObject):
    """Applies the user's choice, which by default is to follow the system as it changes."""

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self._app = app
        self._applied: Colours | None = None
        saved = str(QSettings().value("theme"))
        self.choice = saved if saved in SCHEMES else "system"
        app.styleHints().colorSchemeChanged.connect(self._apply)
        self.choose(self.choice)

    def choose(self, choice: str) -> None:
        self.choice = choice
        QSettings().setValue("theme", choice)
        self._app.styleHints().setColorScheme(SCHEMES[choice])  # For title bars and native dialogs.
        self._apply()

    def _apply(self) -> None:
        scheme = self._app.styleHints().colorScheme() if self.choice == "system" else SCHEMES[self.choice]
        chosen = DARK if scheme == Qt.ColorScheme.Dark else LIGHT
        if chosen is self._applied:
            return
        self._applied = chosen
        size = self._app.font().pointSizeF()
        scales = {"small": 0.92, "large": 1.2, "huge": 2.3}
        sizes = {name: f"{size * scale:.1f}pt" for name, scale in scales.items()}
        self._app.setPalette(_palette(chosen))
        self._app.setStyleSheet(STYLE_SHEET.substitute(asdict(chosen), icons=ICONS.as_posix(), **sizes))


def _palette(chosen: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.window))
    text_roles = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, roles in (
        (chosen.window, (role.Window,)),
        (chosen.paper, (role.Base, role.Button, role.ToolTipBase)),
        (chosen.stripe, (role.AlternateBase,)),
        (chosen.text, text_roles),
        (chosen.muted, (role.PlaceholderText,)),
        (chosen.line, (role.Midlight,)),
        (chosen.edge, (role.Mid, role.Dark)),
        (chosen.accent_fill, (role.Highlight, role.Accent)),
        (chosen.accent, (role.Link, role.LinkVisited)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in text_roles:
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(chosen.faint))
    return palette
