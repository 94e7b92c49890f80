"""Distribution fitting, from the example or from a regression, to its report and project."""

import pytest
from pypdf import PdfReader

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.examples import EXAMPLES
from engine.analyses.regression.spec import RegressionSpec
from engine.progress import Progress
from engine.project.storage import load_project
from gui.panels.model.forms import FORMS


def choose(combo, index):
    combo.setCurrentIndex(index)
    combo.activated.emit(index)


def ticked(picker):
    return {name for name, box in picker.boxes.items() if box.isChecked()}


@pytest.fixture
def distributing(fitted, settle):
    choose(fitted.bench.model.kind, list(FORMS).index(DistributionSpec))
    settle(fitted)
    return fitted


def test_from_the_example_to_a_pdf_and_a_project(window, qtbot, settle, answer, tmp_path):
    window.commands.open_example(next(one for one in EXAMPLES if isinstance(one.spec, DistributionSpec)))
    qtbot.waitUntil(lambda: window.workspace.state is not None)
    settle(window)
    choose(window.bench.model.parts[1].group, 5)
    settle(window)
    assert window.workspace.runner.run.result.detailed.best.name == "weibull"
    for key in window.bench.results.tabs.titles:
        window.bench.results.tabs.buttons[key].click()
        settle(window)
        assert window.bench.results.page.views
    answer("file_to_save", report := tmp_path / "report.pdf")
    window.menu_actions["export_pdf"].trigger()
    settle(window)
    text = "".join("".join(page.extract_text().split()) for page in PdfReader(report).pages)
    for expected in ("Ranksover40groups", "group“article05”", "Fingerprint"):
        assert expected in text
    answer("file_to_save", project := tmp_path / "times.countwise")
    window.commands.save_as()
    settle(window)
    assert load_project(project, Progress()).analyses[0].spec == window.workspace.spec


def test_the_outcome_becomes_the_column_and_back(distributing, settle):
    workspace = distributing.workspace
    assert workspace.spec == DistributionSpec(column="visits")
    assert workspace.used_columns == ("visits",)
    assert ticked(distributing.bench.model.parts[2]) == {"poisson", "nb2", "zi-poisson", "zi-nb2"}
    choose(distributing.bench.model.kind, list(FORMS).index(RegressionSpec))
    settle(distributing)
    assert workspace.runner.run.result.outcome.name == "visits"


def test_ticking_a_density_clears_the_probabilities(distributing, settle):
    picker = distributing.bench.model.parts[2]
    picker.boxes["gamma"].click()
    settle(distributing)
    assert ticked(picker) == {"gamma"}
    assert distributing.workspace.runner.run.result.groups[0].zeros == 6
    assert distributing.workspace.runner.run.rows_used == 10
    picker.boxes["gamma"].click()
    assert ticked(picker) == {"gamma"}
    picker.automatic.click()
    settle(distributing)
    assert "poisson" in ticked(picker)


def test_a_long_bootstrap_is_cancelled_and_the_last_results_stay(distributing, respec, settle, qtbot):
    workspace = distributing.workspace
    before = workspace.runner.run
    respec(distributing, bootstrap=100_000)
    qtbot.waitUntil(lambda: workspace.jobs.running("analysis"))
    workspace.cancel()
    settle(distributing)
    assert workspace.runner.run is before
    assert not workspace.runner.fresh
