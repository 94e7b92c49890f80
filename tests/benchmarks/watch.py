"""The real window, with a meter for how long it stalls and how soon Cancel acts.

It needs a display; QT_QPA_PLATFORM=offscreen stands in for one. Your own settings are not touched.
"""

import os
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer

from engine.process import prepare_process
from gui.app import HOME_VARIABLE, Application, start

TICK_MS = 4
LINGER_SECONDS = 0.08
"""A plot is asked for a little after it comes into view."""


@contextmanager
def watched_window():
    """A `Watch` on a new window, and a folder to work in."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ[HOME_VARIABLE] = folder
        prepare_process()
        app = Application()
        watch = Watch(start(app))
        try:
            yield watch, Path(folder)
        finally:
            watch.window.shut_down()


class Watch:
    """Runs the event loop, and notes the longest time for which it did not turn."""

    def __init__(self, window):
        self.window, self.workspace = window, window.workspace

    def idle(self):
        if self.workspace.jobs.busy or self.workspace.runner.working:
            return False
        return not (self.workspace.state and self.window.bench.results.page.filling)

    def until(self, done, act=lambda: None, linger=0.0):
        """The seconds until `done` holds and goes on holding for `linger`, and the longest stall."""
        loop, timer = QEventLoop(), QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        ticks = [began := time.perf_counter()]
        busy = [began]

        def tick():
            ticks.append(time.perf_counter())
            if len(ticks) == 2:
                act()
            elif not done():
                busy.append(ticks[-1])
            elif ticks[-1] - busy[-1] >= linger:
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        return busy[-1] - began, max(map(float.__sub__, ticks[1:], ticks))

    def do(self, act=lambda: None):
        """The seconds until the window is idle again, and the longest stall."""
        return self.until(self.idle, act, linger=LINGER_SECONDS)

    def open_tab(self, key):
        """As `do`. The stall includes going down the page a screen at a time, so that every plot is drawn."""
        results = self.window.bench.results
        seconds, worst = self.do(partial(results.show_section, key))
        bar = results.page.verticalScrollBar()
        while bar.value() < bar.maximum():
            turn = partial(bar.setValue, bar.value() + bar.pageStep())
            worst = max(worst, self.do(turn)[1])
        return seconds, worst

    def cancel(self, act, delay):
        """The seconds from a press of Cancel until the window is free, and until the work has ended."""
        due = time.perf_counter() + delay
        self.until(lambda: time.perf_counter() > due, act)
        jobs = [thread for thread in threading.enumerate() if thread.name.startswith("job ")]
        self.workspace.cancel()
        self.window.repaint()
        free = time.perf_counter() - due
        self.until(lambda: not any(thread.is_alive() for thread in jobs))
        ended = time.perf_counter() - due
        self.do()
        return free, ended


def ms(seconds):
    return f"{seconds * 1000:.0f} ms"
