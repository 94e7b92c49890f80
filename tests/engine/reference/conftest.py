"""Countwise's numbers against R's. reference.R says how each value in reference.json was worked out."""

import json
import re
from dataclasses import astuple, dataclass, is_dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

from engine.cli import outputs
from engine.cli.app import run_command
from engine.report.document import Document, Figure, Table

HERE = Path(__file__).parent
REFERENCE = json.loads((HERE / "reference.json").read_text(encoding="utf-8"))


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        metafunc.parametrize("case", REFERENCE["fit"].values(), ids=REFERENCE["fit"])


@dataclass
class Output:
    record: dict
    document: Document

    @property
    def blocks(self):
        return [block for section in self.document.sections for block in section.blocks]

    def _captioned(self, kind, opening):
        (block,) = (b for b in self.blocks if isinstance(b, kind) and re.match(opening, b.caption))
        return block

    def table(self, opening):
        """Its rows, without those that only title a group. An interval or an error makes two cells."""
        rows = [row.cells for row in self._captioned(Table, opening).rows if row.cells[1:]]
        return [[part for c in cells for part in (astuple(c) if is_dataclass(c) else [c])] for cells in rows]

    def panels(self, opening):
        return self._captioned(Figure, opening).chart.panels

    @property
    def prose(self):
        pieces = (getattr(block, "items", None) or [getattr(block, "text", "")] for block in self.blocks)
        return " ".join(text for piece in pieces for text in piece)


@pytest.fixture(scope="session")
def countwise(tmp_path_factory):
    """Runs a command on study.csv. Errors are model-based unless the arguments ask for others."""
    path = tmp_path_factory.mktemp("reference") / "record.json"

    @cache
    def run(command, *arguments):
        if command == "fit" and "--se" not in arguments:
            arguments += ("--se", "model")
        with patch.object(outputs, "render_text", return_value="") as render:
            assert run_command([command, str(HERE / "study.csv"), *arguments, "--json", str(path)]) == 0
        return Output(json.loads(path.read_text(encoding="utf-8")), render.call_args.args[0])

    return run


@pytest.fixture(scope="session")
def reference():
    return REFERENCE


@pytest.fixture(scope="session")
def rows():
    return pd.read_csv(HERE / "study.csv")
