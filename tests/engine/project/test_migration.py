"""A project in format 1 keeps its settings, through a save too, and offers today's."""

from pathlib import Path

from engine.analyses.former_defaults import defaults_offer
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.reports import build_section
from engine.analyses.run import run_analysis
from engine.data.editing.applying import apply_edits
from engine.progress import Progress
from engine.project.migration import migrated_spec
from engine.project.storage import load_project, save_project
from engine.project.tagged import SPECS, from_record
from engine.report.document import Offer

CLINIC = Path(__file__).with_name("version-1") / "clinic.countwise"


def test_a_field_that_was_left_out_takes_the_default_of_its_version():
    record = {"type": "regression", "formula": "y ~ x"}
    old, new = (from_record(migrated_spec(record, version), SPECS) for version in (1, 2))
    assert (old.se, old.inflation, old.rivals) == ("model", "constant", False)
    assert new == RegressionSpec(formula="y ~ x")


def test_the_former_settings_survive_a_save(tmp_path):
    project = load_project(CLINIC, Progress())
    assert [getattr(one.spec, "inflation", None) for one in project.analyses] == 5 * ["constant"] + 2 * [None]
    save_project(project, tmp_path / "again.countwise", Progress())
    assert load_project(tmp_path / "again.countwise", Progress()).analyses == project.analyses


def test_the_summary_offers_todays_defaults_once():
    project = load_project(CLINIC, Progress())
    analysis = project.analyses[0]
    result = run_analysis(apply_edits(project.source, analysis.edits), analysis.spec, Progress())
    offers = [one for one in build_section(result, "summary", Progress()).blocks if isinstance(one, Offer)]
    (offered,) = (offer.spec for offer in offers if offer.label == "Use today’s defaults")
    assert (offered.se, offered.inflation, offered.rivals) == (RegressionSpec().se, "auto", True)
    assert (offered.formula, offered.exposure) == (analysis.spec.formula, "years")
    assert not list(defaults_offer(offered))


def test_the_offer_keeps_what_the_user_chose():
    (offer,) = defaults_offer(RegressionSpec(se="robust", inflation="constant", rivals=False))
    assert offer.spec == RegressionSpec(se="robust")
    assert not list(defaults_offer(RegressionSpec(inflation="constant")))
