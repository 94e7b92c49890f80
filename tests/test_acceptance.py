"""The reference cases, whose values come from independent implementations, through the command line."""

import importlib.util
import json
import subprocess

import pytest

from engine.cli.app import run_command

SUITES = [
    "mixed",
    "core",
    "catalogue",
    "hard",
    "refusals",
    "files",
    "reading",
    "effects",
    "series",
    "distributions",
    "panels",
    "traps",
    "shapes",
    "answers",
]


@pytest.mark.parametrize("suite", SUITES)
def test_reference_cases(acceptance, suite, capsys, monkeypatch):
    spec = importlib.util.spec_from_file_location("check", acceptance / "check.py")
    check = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(check)

    def run_here(arguments, **_):  # a process for each case would spend its time on imports
        return subprocess.CompletedProcess(arguments, run_command(arguments), *capsys.readouterr())

    monkeypatch.setattr(
        check, "subprocess", type("InProcess", (), {"run": run_here, "TimeoutExpired": TimeoutError})
    )
    cases = json.loads((acceptance / "cases" / f"{suite}.json").read_text(encoding="utf-8"))
    faults = {case["name"]: found for case in cases if (found := check.faults_of(case, acceptance, []))}
    assert cases
    assert faults == {}
