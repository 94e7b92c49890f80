from engine.report.document import Notice
from gui.dialogs.compare import CompareDialog
from gui.panels.model.options import OptionGroup


def test_all_analyses_are_in_one_table_and_one_report(fitted, respec, settle, answer, tmp_path, qtbot):
    workspace = fitted.workspace
    workspace.runner.set_automatic(False)
    for name, change in (("Per year", {"exposure": "years"}), ("Broken", {"formula": "visits ~ absent"})):
        workspace.duplicate_analysis()
        workspace.rename_analysis(name)
        respec(fitted, **change)
    dialog = CompareDialog(workspace, fitted)
    dialog.show()
    settle(fitted)
    assert dialog.all.isVisible()
    assert not dialog.sides[0].page.isVisible()
    notices = [one.lead for one in dialog.all.page.contents if isinstance(one, Notice)]
    assert "Broken could not be run:" in notices
    answer("file_to_save", tmp_path / "all.html")
    dialog.all.export.click()
    settle(fitted)
    page = (tmp_path / "all.html").read_text(encoding="utf-8")
    for words in ("Ratio (95% CI) in each analysis", "exposure: years", "Per year: Summary", "Broken"):
        assert words in page
    dialog.reject()


def test_what_a_rate_is_per_is_asked_only_with_an_exposure(fitted, respec, settle):
    (group,) = (one for one in fitted.findChildren(OptionGroup) if "per" in one.inputs)
    assert not group.form.isRowVisible(group.inputs["per"])
    respec(fitted, exposure="years", per=365.25)
    settle(fitted)
    assert group.form.isRowVisible(group.inputs["per"])
    group.inputs["per"].setValue(100)
    settle(fitted)
    assert fitted.workspace.runner.run.result.spec.per == 100
    respec(fitted, exposure=None)
    settle(fitted)
    assert fitted.workspace.runner.fresh
