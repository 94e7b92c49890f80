"""The checkpoint through which long work reports how far it is and learns that it should stop."""

import threading
from collections.abc import Callable
from contextvars import ContextVar

from engine.errors import Cancelled

Listener = Callable[[str, float | None], None]
_governing: ContextVar["Progress"] = ContextVar("governing")


class Progress:
    """Shared by the thread that works and the thread that may cancel it."""

    def __init__(self, listener: Listener | None = None) -> None:
        self._listener = listener
        self._cancelled = threading.Event()

    @property
    def is_shown(self) -> bool:
        """Whether someone watches the work, and would notice a stall."""
        return self._listener is not None

    def govern_thread(self) -> None:
        """Cancel then also stops this thread's work that makes its own `Progress`, as properties do."""
        _governing.set(self)

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        """Raise `Cancelled` if the work should stop. Cheap enough for inner loops."""
        if self._cancelled.is_set():
            raise Cancelled
        if (governing := _governing.get(self)) is not self:
            governing.check()

    def report(self, message: str, fraction: float | None = None) -> None:
        """Say what is being done and, where it is known, how much of it is finished."""
        self.check()
        if self._listener:
            self._listener(message, fraction)
