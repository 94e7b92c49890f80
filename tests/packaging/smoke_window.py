"""The delivered window opens, analyses and exports."""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from pypdf import PdfReader

DOCS = Path(__file__).parents[2] / "docs"
PATIENCE_SECONDS = 180


def wait_for(condition, pause=0.25):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def no_errors_logged(environment):
    yield
    log = Path(environment["COUNTWISE_HOME"], "countwise.log")
    assert not log.exists(), log.read_text("utf-8")


@pytest.fixture
def screen(environment):
    """A virtual screen with a window manager. Returns xdotool, for use on it."""

    def xdotool(*arguments):
        done = subprocess.run(["xdotool", *arguments], env=environment, capture_output=True, timeout=60)
        return done.stdout.decode(errors="replace").strip()

    server = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1600x1000x24"]
    with running(server, stdout=subprocess.PIPE, text=True) as xvfb:
        environment.update(DISPLAY=f":{xvfb.stdout.readline().strip()}", QT_QPA_PLATFORM="xcb")
        environment.update(LC_ALL="C.UTF-8", XDG_CURRENT_DESKTOP="", DBUS_SESSION_BUS_ADDRESS="disabled:")
        with running(["openbox"], env=environment):
            wait_for(lambda: xdotool("get_num_desktops"))
            yield xdotool


def test_carries_the_manual(program):
    folder = program.parent if (program.parent / "_internal").exists() else program.parents[1]
    manual = next(folder.rglob("resources/help"))
    carried, written = ({path.relative_to(top) for path in top.rglob("*.*")} for top in (manual, DOCS))
    assert carried >= written


def test_opens_a_project(program, countwise, clinic, home, environment):
    def is_recent():
        settings = Path(environment["COUNTWISE_HOME"]).rglob("*.ini")
        return any(project in file.read_text("utf-8") for file in settings)

    project = "study.countwise"
    countwise("fit", "clinic.csv", "visits ~ age", "--save", project)
    windowed = shutil.which("countwise", path=program.parent)
    with running([windowed, home / project], cwd=home, env=environment) as app:
        wait_for(lambda: app.poll() is not None or is_recent(), 1)
        with pytest.raises(subprocess.TimeoutExpired):
            app.wait(5)  # time to fit and draw, or to fail


@pytest.mark.skipif(sys.platform != "linux", reason="xdotool is X11's")
def test_exports_an_example_and_shows_the_manual(program, home, environment, screen):
    def in_front(title):
        return title in screen("getactivewindow", "getwindowname")

    def press_until(title, key):
        """A key does nothing until its action is enabled."""

        def pressed_enough():
            if not (arrived := in_front(title)):
                screen("key", key)
            return arrived

        wait_for(pressed_enough, 2)

    with running([program], cwd=home, env=environment):
        wait_for(lambda: in_front("Countwise"))
        screen("key", "--delay", "300", "alt+h", "e", "Return")
        wait_for(lambda: in_front("Doctor visits"))
        screen("key", "alt+f")
        press_until("Export PDF", "f")
        screen("key", "Return")
        report = wait_for(lambda: next(home.rglob("[!.]*.pdf"), None))
        assert "20,190" in PdfReader(report).pages[0].extract_text()
        press_until("Countwise manual", "F1")
