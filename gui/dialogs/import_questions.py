"""All of a file's questions, each with its answers."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QRadioButton, QScrollArea

from engine.data.reading.options import Doubt, ReadOptions
from gui.widgets.basics import button, column, frame, label, literal, row

_MOST_SHOWN = 60
_TALLEST = 235


class Questions(QScrollArea):
    answered = Signal(object, str)
    """A `Doubt`, and the word that answers it."""
    pointed = Signal(object)
    """The `Doubt` whose cells the user wants to see."""

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Questions about the file")
        self.buttons: dict[tuple[str, str, str], QRadioButton] = {}
        """By topic, column and answer."""
        self._doubts: Sequence[Doubt] = ()
        self.hide()

    def put(self, doubts: Sequence[Doubt], options: ReadOptions) -> None:
        given = {key for key in self.buttons if options.answer(*key[:2]) == key[2]}
        # Building the same list again would lose the focus and the place.
        if doubts != self._doubts or any(
            own.isChecked() and key not in given for key, own in self.buttons.items()
        ):
            self._doubts, self.buttons = doubts, {}
            cards = [self._card(doubt) for doubt in doubts[:_MOST_SHOWN]]
            self.setWidget(frame(column(*cards, None)))
            self.setFixedHeight(min(_TALLEST, sum(card.sizeHint().height() + 6 for card in cards)))
        for (topic, name, word), choice in self.buttons.items():
            if options.answer(topic, name) == word:
                choice.setChecked(True)
        self.setVisible(bool(doubts))

    def _card(self, doubt: Doubt) -> QFrame:
        choices = []
        for word in doubt.answers:
            choices.append(choice := QRadioButton(literal(doubt.label(word))))
            choice.setAccessibleDescription(doubt.text)
            choice.clicked.connect(partial(self._answer, doubt, word))
            self.buttons[doubt.topic, doubt.column, word] = choice
        lines = column(label(doubt.text, wrap=True), row(*choices, None, spacing=18), spacing=4)
        show = button("Show", partial(self.pointed.emit, doubt), help="Show these cells in the table")
        show.setEnabled(bool(doubt.rows or doubt.column))
        return frame(row(lines, show, margins=(12, 7, 10, 7), grow=[0]), "hint")

    def _answer(self, doubt: Doubt, word: str, _checked: bool = False) -> None:
        self.answered.emit(doubt, word)
