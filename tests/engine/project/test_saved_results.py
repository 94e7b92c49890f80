"""Projects in `version-1/` hold simulated data. Commit 4fc14d3 saved them, and wrote the JSON beside each
with `countwise run`. Release 0.2.0 did the same for `version-2/`. None is ever regenerated.
"""

import json
from pathlib import Path

import pytest

from engine.analyses.records import result_record
from engine.analyses.run import run_analysis
from engine.cli.app import run_command
from engine.data.editing.applying import apply_edits
from engine.errors import InputError
from engine.progress import Progress
from engine.project.storage import load_project

FOLDER = Path(__file__).with_name("version-1")
NOT_RESULTS = {"seconds", "setup_seconds", "notes"}
LATER_TESTS = ()
"""The names of tests that have been added since, which the saved results cannot hold."""


def leaves(value, path=()):
    """Each number or word by its path, and the length of each list."""
    if isinstance(value, dict):
        for key in value.keys() - NOT_RESULTS:
            yield from leaves(value[key], (*path, key))
    elif isinstance(value, list):
        if path[-1] == "tests":
            value = [test for test in value if test["name"] not in LATER_TESTS]
        yield path, len(value)
        for place, item in enumerate(value):
            yield from leaves(item, (*path, place))
    else:
        yield path, value


def assert_same_results(found, saved, tolerance=1e-5):
    """A later version may add keys."""
    found, saved = dict(leaves(found)), dict(leaves(saved))
    assert len(saved) > 100
    for path, value in saved.items():
        expected = pytest.approx(value, rel=tolerance, abs=1e-7) if isinstance(value, float) else value
        assert found[path] == expected, path


def saved_results(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["clinic", "months"])
def test_a_project_gives_the_results_that_it_gave_when_it_was_saved(name, capsys):
    assert run_command(["run", str(FOLDER / f"{name}.countwise"), "--json", "-"]) == 0
    assert_same_results(json.loads(capsys.readouterr().out), saved_results(name))


def test_a_project_in_format_2_keeps_its_results_and_its_labels(capsys):
    path = FOLDER.with_name("version-2") / "sites.countwise"
    assert run_command(["run", str(path), "--json", "-"]) == 0
    saved = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert_same_results(json.loads(capsys.readouterr().out), saved, 2e-3)  # quadrature is no more exact
    presentation = load_project(path, Progress()).presentation
    assert (presentation.title, dict(presentation.columns)["x"].unit) == ("Sites", "mg")


@pytest.mark.parametrize(("name", "place"), [("clinic", 1), ("months", 0)])
def test_no_option_leaves_a_stale_fit(name, place):
    """Each option in turn is changed from its default, with the earlier result at hand."""
    project, saved = load_project(FOLDER / f"{name}.countwise", Progress()), saved_results(name)
    analysis = project.analyses[place]
    dataset, spec, tried = apply_edits(project.source, analysis.edits), analysis.spec, 0
    for field, option in spec.options().items():
        if getattr(spec, field) == option.default:
            continue
        try:
            previous = run_analysis(dataset, spec.changed(**{field: option.default}), Progress())
        except InputError:  # The analysis cannot do without it.
            continue
        record = result_record(run_analysis(dataset, spec, Progress(), previous), Progress())
        assert_same_results({"name": analysis.name, **record}, saved["analyses"][place])
        tried += 1
    assert tried >= 10
