"""The style sheet. Each $name is a colour of gui.theme.Colours, a font size or the folder of icons."""

from string import Template

STYLE_SHEET = Template("""
QToolTip { color: $text; background: $paper; border: 1px solid $edge; padding: 5px; }
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QMenuBar { background: $window; }
QMenuBar::item { padding: 4px 9px; border-radius: 4px; }
QMenuBar::item:selected { background: $hover; }
QMenu { background: $paper; border: 1px solid $edge; padding: 4px; }
QMenu::item { padding: 5px 22px 5px 12px; border-radius: 4px; }
QMenu::item:selected { background: $accent_wash; color: $text; }
QMenu::item:disabled { color: $faint; }
QMenu::separator { height: 1px; background: $line; margin: 4px 6px; }
QStatusBar { background: $window; border-top: 1px solid $line; color: $muted; }
QStatusBar::item { border: none; }
QSplitter::handle { background: $line; }
QProgressBar { background: $line; border: none; border-radius: 3px; max-height: 6px; }
QProgressBar::chunk { background: $accent_fill; border-radius: 3px; }

QScrollBar { background: transparent; }
QAbstractScrollArea::corner { background: transparent; border: none; }
QScrollBar:vertical { width: 12px; }
QScrollBar:horizontal { height: 12px; }
QScrollBar::handle { background: $edge; border-radius: 3px; margin: 3px; }
QScrollBar::handle:vertical { min-height: 32px; }
QScrollBar::handle:horizontal { min-width: 32px; }
QScrollBar::handle:hover { background: $faint; }
QScrollBar::handle:disabled { background: transparent; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }

QPushButton { background: $paper; border: 1px solid $edge; border-radius: 5px; padding: 5px 12px; }
QPushButton:hover, QPushButton:pressed { background: $hover; }
QPushButton:focus { border-color: $accent; outline: none; }
QPushButton:checked { background: $accent_wash; border-color: $accent; color: $accent; }
QPushButton[look="offer"] { color: $accent; }
QPushButton[look="primary"], QPushButton:default {
    background: $accent_fill; border-color: $accent_fill; color: white;
}
QPushButton[look="primary"]:hover, QPushButton[look="primary"]:focus, QPushButton:default:focus {
    border-color: $text;
}
QPushButton:disabled, QPushButton[look="primary"]:disabled, QPushButton[look="offer"]:disabled {
    background: $window; border-color: $line; color: $faint;
}
QPushButton[look="card"] { border-color: $line; border-radius: 7px; padding: 0; }
QPushButton[look="card"]:hover, QPushButton[look="card"]:focus {
    border-color: $accent; background: $accent_wash;
}
QPushButton[look="fold"] {
    background: none; border-color: transparent; padding: 4px 2px; text-align: left; font-weight: 600;
}
QPushButton[look="fold"][state="minor"] { font-weight: 400; padding: 2px; }
QPushButton[look="fold"]:checked { color: $text; }
QPushButton[look="fold"]:hover { background: $hover; }
QPushButton[look="fold"]:focus { border-color: $accent; }
QPushButton[look="tab"] {
    color: $muted; background: none; border: none; border-bottom: 2px solid transparent; border-radius: 0;
    padding: 0;
}
QPushButton[look="tab"]:hover { color: $text; }
QPushButton[look="tab"]:checked { color: $accent; border-bottom-color: $accent; }
QPushButton[look="tab"]:focus { background: $accent_wash; }
QPushButton[look="menu"] { padding-right: 22px; }
QPushButton::menu-indicator {
    image: url("$icons/down.svg"); width: 12px; height: 12px; subcontrol-position: right center; right: 7px;
}
QToolButton { background: none; border: 1px solid transparent; border-radius: 5px; padding: 3px; }
QToolButton:hover, QToolButton:pressed, QToolButton:checked { background: $hover; }
QToolButton:focus { border-color: $accent; }
QToolButton[look="quiet"] { color: $muted; }
QToolButton[look="quiet"]:checked { color: $accent; background: $accent_wash; }
QToolButton[look="quiet"]:disabled { color: $faint; }
QToolButton[look="quiet"]::menu-indicator { image: none; }

QLineEdit, QComboBox, QSpinBox, *[look="field"] {
    background: $paper; border: 1px solid $edge; border-radius: 5px; padding: 3px 5px;
}
QLineEdit:focus, QComboBox:focus, QSpinBox:focus, *[look="field"]:focus { border-color: $accent; }
QLineEdit:disabled, QComboBox:disabled, QSpinBox:disabled { background: $window; border-color: $line; }
QTableView QLineEdit { border-radius: 0; padding: 0 3px; }
QComboBox { combobox-popup: 0; }
QComboBox::drop-down { border: none; width: 20px; }
QComboBox::down-arrow { image: url("$icons/down.svg"); width: 12px; }
QComboBox QAbstractItemView { background: $paper; border: 1px solid $edge; }
QSpinBox::up-button, QSpinBox::down-button { border: none; width: 20px; }
QSpinBox::up-arrow { image: url("$icons/up.svg"); width: 10px; }
QSpinBox::down-arrow { image: url("$icons/down.svg"); width: 10px; }
QCheckBox::indicator {
    width: 13px; height: 13px; border: 1px solid $faint; border-radius: 3px; background: $paper;
}
QCheckBox::indicator:checked {
    background: $accent_fill; border-color: $accent_fill; image: url("$icons/tick.svg");
}
QCheckBox::indicator:disabled { border-color: $line; }
QCheckBox::indicator:checked:disabled { background: $faint; }

QListView[look="field"] { padding: 2px; outline: none; }
QListView[look="field"]::item { padding: 2px; border-radius: 3px; }
QListView[look="field"]::item:hover { background: $hover; }
QListView[look="field"]::item:selected { background: $accent_wash; color: $text; }
QListView[look="field"][state="empty"] { border-style: dashed; background: transparent; }
QListView[look="field"][state="target"] { border-color: $accent; background: $accent_wash; }
*[look="field"][state="wrong"] { border-color: $error; }
QPlainTextEdit[look="code"] {
    background: $stripe; border: 1px solid $line; border-radius: 6px; padding: 6px;
}
QTableView[look="data"] { gridline-color: $line; }
QTableView[look="data"] QTableCornerButton::section { background: $stripe; border: none; }
QTableView[look="data"]::corner { border: none; }
QTableView[look="journal"] { background: $paper; border: none; outline: none; }
QTableView[look="journal"] QHeaderView { background: $paper; }
QTextBrowser { background: $paper; border: none; }

QTabBar { qproperty-drawBase: 0; outline: none; }
QTabBar::tab { color: $muted; padding: 7px 7px; border-bottom: 2px solid transparent; }
QTabBar::tab:hover { color: $text; }
QTabBar::tab:selected { color: $accent; border-bottom-color: $accent; }
QTabBar::tab:selected:focus { background: $accent_wash; }
QTabBar::tear { width: 0; }
QTabBar QToolButton { background: $paper; border-radius: 0; }
QTabBar QToolButton::left-arrow { image: url("$icons/left.svg"); }
QTabBar QToolButton::right-arrow { image: url("$icons/right.svg"); }
QTabBar[look="pills"]::tab {
    border: 1px solid transparent; border-radius: 5px; padding: 4px 12px; margin: 0 2px;
}
QTabBar[look="pills"]::tab:selected { color: $text; background: $paper; border-color: $edge; }
QTabBar[look="pills"]::tab:selected:focus { border-color: $accent; }

QLabel[look="eyebrow"] { color: $muted; font-size: $small; font-weight: 700; }
QLabel[look="muted"] { color: $muted; }
QLabel[look="note"] { color: $muted; font-size: $small; }
QLabel[look="wrong"] { color: $error; font-size: $small; }
QLabel[look="strong"] { font-weight: 600; }
QLabel[look="heading"] { font-size: $large; font-weight: 600; }
QLabel[look="title"] { font-size: $huge; font-weight: 600; }
QFrame[look="paper"] { background: $paper; }
QFrame[look="bar"] { background: transparent; border: none; border-bottom: 1px solid $line; }
QFrame[look="drop"] { background: $paper; border: 2px dashed $edge; border-radius: 12px; }
QFrame[look="drop"][state="target"] { background: $accent_wash; border-color: $accent; }
QFrame[look="verdict"] { background: $accent_wash; border-left: 4px solid $accent_fill; border-radius: 4px; }
QFrame[look="info"] { background: $stripe; border-left: 3px solid $edge; border-radius: 3px; }
QFrame[look="hint"] { background: $accent_wash; border-left: 3px solid $accent_fill; border-radius: 3px; }
QFrame[look="warning"] { background: $warning_wash; border-left: 3px solid $warning; border-radius: 3px; }
QFrame[look="error"] { background: $error_wash; border-left: 3px solid $error; border-radius: 3px; }
""")
