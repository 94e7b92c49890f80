import re
import tomllib
from pathlib import PurePath

import pytest

from resources.installers import ROOT, contents, notices


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def test_every_dependency_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["dev"]
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pinned = {normal(re.fullmatch(r"([\w.-]+)==[\w.]+(; python_version .*)?", line)[1]) for line in lines}
    assert {normal(re.match(r"[\w.-]+", name)[0]) for name in wanted} <= pinned


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("PySide6/Qt/plugins/platforms/libqxcb.so", True),
        ("PySide6/Qt/plugins/platforms/libqcocoa.dylib", True),
        ("PySide6/plugins/platforms/qwindows.dll", True),
        ("PySide6/plugins/platforms/qoffscreen.dll", True),
        ("PySide6/plugins/iconengines/qsvgicon.dll", True),
        ("PySide6/Qt/lib/QtSvg.framework/Versions/A/QtSvg", True),
        ("PySide6/Qt/lib/QtQuick.framework/Versions/A/QtQuick", False),
        ("PySide6/Qt6Qml.dll", False),
        ("PySide6/translations/qt_de.qm", False),
        ("libQt6Network.so.6", False),
    ],
)
def test_trimming_knows_each_systems_names(name, kept):
    assert bool(contents.without_unused([(str(PurePath(name)), "", "BINARY")])) == kept


def test_licences_follow_what_is_bundled():
    text = notices.licence_text(["docx.shared", "PySide6/QtCore.so", "xgboost/VERSION", "engine.spec"])
    titles = {normal(title) for title in re.findall(r"={79}\n(\S+) \S+\n={79}", text)}
    assert {"countwise", "python", "python-docx", "pyside6-essentials", "pyinstaller"} <= titles
    assert "pandas" not in titles
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text
    assert "Apache License" in text
