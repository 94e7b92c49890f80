import os
import subprocess
import sys
from pathlib import Path

CRASH = """
import os, sys
from dataclasses import replace
from pathlib import Path
from PySide6.QtCore import QCoreApplication, QSettings
from gui.recovery import Recovery
from gui.workspace import Workspace

folder, data = map(Path, sys.argv[1:])
app = QCoreApplication()
QSettings.setDefaultFormat(QSettings.Format.IniFormat)
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
workspace = Workspace()
workspace.runner.set_automatic(False)
recovery = Recovery(workspace, folder / "recovery")

def finish():
    while workspace.jobs.busy:
        app.processEvents()

workspace.files.open(data)
finish()
workspace.set_spec(replace(workspace.spec, formula="visits ~ sex", models=("poisson",)))
recovery.save_now()
finish()
os._exit(0)
"""


def backups(tmp_path):
    return list((tmp_path / "app" / "recovery").glob("*.countwise"))


def test_work_is_recovered_after_a_crash_by_one_window_only(make_window, clinic, settle, tmp_path):
    command = [sys.executable, "-c", CRASH, os.fspath(tmp_path / "app"), os.fspath(clinic)]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=120)
    (orphan,) = backups(tmp_path)
    first, second = make_window(), make_window()
    assert "clinic" in first.rescue.text
    assert second.rescue.text == ""
    first.rescue.buttons["Recover it"].click()
    settle(first)
    assert first.workspace.spec.formula == "visits ~ sex"
    assert first.workspace.files.modified
    first.recovery.save_now()
    settle(first)
    (own,) = backups(tmp_path)
    assert own != orphan


def test_a_running_windows_copy_is_left_alone_and_goes_on_saving(fitted, make_window, settle, tmp_path):
    fitted.recovery.save_now()
    settle(fitted)
    other = make_window()
    assert other.rescue.text == ""
    other.close()
    assert len(backups(tmp_path)) == 1
    fitted.workspace.files.save(tmp_path / "work.countwise")
    settle(fitted)
    assert backups(tmp_path) == []


def test_a_backup_that_another_program_holds_is_no_crash(fitted, settle, tmp_path, monkeypatch):
    def held(*_, **__):
        raise PermissionError

    fitted.recovery.save_now()
    settle(fitted)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", held)
        fitted.workspace.files.save(tmp_path / "clinic.countwise")
        settle(fitted)
    assert (len(backups(tmp_path)), fitted.workspace.files.modified) == (1, False)
    fitted.recovery.close()
    assert not backups(tmp_path)
