import gc
import threading
from dataclasses import replace
from functools import partial

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings
from PySide6.QtWidgets import QApplication

from gui.theme import Theme
from gui.widgets import prompts
from gui.window import Window

WAIT_MS = 60_000
CLINIC = """visits,age,sex,years,R&D <b>spend</b>
0,31,f,1,4
2,45,m,2,5
0,28,m,1,3
5,67,f,3,9
1,39,f,1,2
0,22,m,2,1
9,71,m,3,7
3,58,f,2,8
0,35,m,1,6
1,49,m,2,2
14,80,f,4,5
0,26,f,1,1
4,62,m,2,3
0,,f,1,4
2,53,f,3,6
7,44,m,2,9
"""


@pytest.fixture(autouse=True)
def isolated(qapp, tmp_path):
    """Settings go to a scratch folder, garbage is collected as in the app, and no job outlives a test."""
    qapp.setOrganizationName("Countwise tests")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    gc.disable()
    yield
    jobs = [thread for thread in threading.enumerate() if thread.name.startswith("job ")]
    gc.collect(1)
    gc.enable()
    assert not jobs


@pytest.fixture(autouse=True)
def patient(qtbot, monkeypatch):
    """Every wait is for something that must happen, so a busy computer may take its time."""
    for name in ("waitUntil", "waitSignal", "waitActive"):
        monkeypatch.setattr(qtbot, name, partial(getattr(qtbot, name), timeout=WAIT_MS))


@pytest.fixture(scope="session")
def theme(qapp):
    return Theme(qapp)


@pytest.fixture
def make_window(isolated, theme, tmp_path, qtbot):
    windows = []

    def make():
        window = Window(theme, tmp_path / "app")
        window.crashed = []
        window.workspace.jobs.crashed.connect(window.crashed.append)
        window.showNormal()
        window.resize(1366, 730)
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        windows.append(window)
        return window

    yield make
    for window in windows:
        window.shut_down()
        window.deleteLater()
    QApplication.clipboard().clear()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for window in windows:
        for error in window.crashed:
            raise error


@pytest.fixture
def window(make_window):
    return make_window()


@pytest.fixture
def settle(qtbot):
    """Wait until a window has nothing left to do."""

    def wait(window):
        def idle():
            workspace = window.workspace
            filling = workspace.state and window.bench.results.page.filling
            return not (workspace.jobs.busy or workspace.runner.working or filling)

        qtbot.waitUntil(idle)

    return wait


@pytest.fixture
def clinic(tmp_path):
    path = tmp_path / "clinic.csv"
    path.write_text(CLINIC, encoding="utf-8")
    return path


@pytest.fixture
def opened(window, clinic, settle):
    window.commands.open(clinic)
    settle(window)
    return window


@pytest.fixture
def respec():
    return lambda window, **values: window.workspace.set_spec(replace(window.workspace.spec, **values))


@pytest.fixture
def fitted(opened, respec, settle):
    respec(opened, formula="visits ~ age", models=("poisson", "nb2"))
    settle(opened)
    return opened


@pytest.fixture
def answer(monkeypatch):
    """Give the user's answer to one of the prompts. Returns the list of times that it is asked."""

    def give(prompt, value):
        asked = []
        monkeypatch.setattr(prompts, prompt, lambda parent, *question: (asked.append(question), value)[1])
        return asked

    return give
