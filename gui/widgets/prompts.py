"""The questions that the window asks, each as one call."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from engine.data.reading.options import FILE_PATTERNS
from engine.question import Change, Question
from gui.widgets.basics import literal

Button = QMessageBox.StandardButton

DATA_KINDS = {".xlsx": "Excel workbook", ".csv": "CSV file"}


def file_to_open(parent: QWidget, title: str = "Data", *more_patterns: str) -> Path | None:
    listed = f"{title} ({' '.join([*FILE_PATTERNS, *more_patterns])});;All files (*)"
    name, _ = QFileDialog.getOpenFileName(parent, "Open", str(_folder()), listed)
    return _remembered(Path(name)) if name else None


def file_to_save(parent: QWidget, title: str, name: str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` maps suffixes to descriptions. The path that is returned always has one of the suffixes."""
    suffixes = {f"{kind} (*{suffix})": suffix for suffix, kind in kinds.items()}
    start = _folder() / (re.sub(r'[\\/:*?"<>|]', " ", name) + next(iter(kinds)))
    typed, chosen = QFileDialog.getSaveFileName(parent, title, str(start), ";;".join(suffixes))
    if not typed:
        return None
    path = Path(typed)
    if path.suffix.lower() not in kinds:
        path = Path(typed + suffixes.get(chosen, next(iter(kinds))))
        if path.exists() and choose(parent, f"“{path.name}” already exists.", ["Replace it"]) is None:
            return None
    return _remembered(path)


def choose(parent: QWidget, question: str, answers: Sequence[str]) -> int | None:
    """The position of the answer that was clicked; None for Cancel."""
    box = _box(parent, question, Button.Cancel)
    buttons = [box.addButton(literal(answer), QMessageBox.ButtonRole.ActionRole) for answer in answers]
    box.setDefaultButton(Button.Cancel)  # A question can open during typing, and Enter must not answer it.
    box.exec()
    return next((position for position, one in enumerate(buttons) if one is box.clickedButton()), None)


def answer_to(parent: QWidget, question: Question[Change]) -> Change | None:
    """The change that the chosen answer stands for; None for Cancel."""
    chosen = choose(parent, question.text, [answer.label for answer in question.answers])
    return None if chosen is None else question.answers[chosen].change


def settle(parent: QWidget, question: Question[Change], act: Callable[[Change], object]) -> None:
    if (change := answer_to(parent, question)) is not None:
        act(change)


def save_first(parent: QWidget, name: str) -> bool | None:
    """Whether to save unsaved work; None for Cancel."""
    box = _box(parent, f"Save your work on “{name}” first?", Button.Save | Button.Discard | Button.Cancel)
    box.button(Button.Discard).setText("Don’t save")
    box.setDefaultButton(Button.Save)
    return {Button.Save.value: True, Button.Discard.value: False}.get(box.exec())


def text(parent: QWidget, title: str, present: str) -> str | None:
    typed, accepted = QInputDialog.getText(parent, title, "Name", text=present)
    return typed if accepted else None


def whole_number(parent: QWidget, title: str, question: str) -> int | None:
    """From 1 up."""
    number, accepted = QInputDialog.getInt(parent, title, question, 1, 1)
    return number if accepted else None


def _box(parent: QWidget, question: str, buttons: Button) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Question, "Countwise", "", buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    return box


def _folder() -> Path:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(str(QSettings().value("folder", documents)))


def _remembered(path: Path) -> Path:
    QSettings().setValue("folder", str(path.parent))
    return path
