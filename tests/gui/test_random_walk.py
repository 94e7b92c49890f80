"""A seeded walk through everything that the window does. For a long one: COUNTWISE_WALK=3000 pytest …"""

import os
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.reports import build_section
from engine.analyses.run import run_analysis
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import edits
from engine.data.editing.applying import apply_edits
from engine.data.editing.grouping import GroupRows
from engine.data.editing.joining import BringColumns, Lookup
from engine.data.editing.stacking import StackColumns
from engine.errors import InputError
from engine.progress import Progress
from engine.question import Question
from engine.report.document import Offer, Table
from gui.dialogs.compare import CompareDialog
from gui.exports import export_report
from gui.panels.data.dialogs import TRIAL_JOB
from gui.panels.data.renewing import RenewDialog
from gui.panels.data.second_file import READ_JOB
from gui.panels.model.roles import plain_terms
from gui.panels.results.blocks import FigureBlock, TableBlock
from gui.panels.results.table_view import TableText, table_text
from gui.session.files import PROJECT_SUFFIX

ACTIONS = int(os.environ.get("COUNTWISE_WALK", 120))
BETWEEN_CHECKS = 30
ROWS = 72
MOST_REPLICATES = 3
COMMANDS = (
    *("undo", "undo", "redo", "run", "cancel", "automatic", "new", "duplicate", "rename", "delete", "next"),
    *("next_tab", "previous_tab", "next_panel", "show_data", "show_model", "reset", "find", "predict"),
)
FORMULAS = (
    "y ~ x",
    "y ~ x + site | x",
    "y ~ log(years)",
    "y ~ x * site",
    "y ~ 1",
    "site ~ x",
    "~ x",
    "y ~ z",
    "y ~ x + (x | site/nest)",
    "y ~ x + fe(nest)",
    "y ~ x + (1 | )",
)
TWO = ("poisson", "nb2")
SPECS = (
    RegressionSpec(formula="y ~ x + site"),
    RegressionSpec(formula="y ~ x", models=TWO, time="month", lags=(1,), waves=1, forecast=3),
    RegressionSpec(formula="y ~ x + (1 | nest)", models=TWO),
    RegressionSpec(formula="y ~ x", models=TWO, time="month", predictor_lags=(("x", 1),), holdout_last=6),
    ValidationSpec(formula="y ~ x + site", models=TWO, learners=("tree",), folds=2),
    ValidationSpec(formula="y ~ x", models=TWO, learners=("tree",), time="month", holdout_last=12),
    DistributionSpec(column="years", by="site"),
    DistributionSpec(column="y"),
    RegressionSpec(formula="y ~ x + fe(nest)"),
)


@pytest.fixture
def survey(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS).round(2)
    table = {
        "y": rng.negative_binomial(2, 2 / (2 + np.exp(1 + x / 2))),
        "x": x,
        "site": rng.choice(["north", "south", "R&D <b>"], ROWS),
        "years": rng.gamma(4, 0.5, ROWS).round(2),
        "month": pd.date_range("2018-01-01", periods=ROWS, freq="MS"),
        "nest": np.arange(ROWS) % 9 + 1,
    }
    pd.DataFrame(table).to_csv(path := tmp_path / "survey.csv", index=False)
    return path


class Walker:
    def __init__(self, window, rng, survey, answer, qtbot):
        self.window, self.rng, self.survey, self.answer, self.qtbot = window, rng, survey, answer, qtbot
        self.workspace, self.results = window.workspace, window.bench.results
        self.project = survey.with_suffix(PROJECT_SUFFIX)
        self.moves = {
            self.command: 16,
            self.pause: 14,
            self.start_afresh: 4,
            self.retype: 3,
            self.use_a_control: 7,
            self.regroup: 5,
            self.edit: 6,
            self.reshape: 2,
            self.renew: 0.7,
            self.take_an_offer: 6,
            self.look: 8,
            self.export: 1,
            self.save: 1,
            self.reopen: 0.4,
            self.compare: 0.5,
        }

    def step(self):
        self.rng.choices(list(self.moves), list(self.moves.values()))[0]()

    def pick(self, items):
        return self.rng.sample(items, min(len(items), 1))

    def command(self):
        self.window.menu_actions[self.rng.choice(COMMANDS)].trigger()

    def pause(self):
        self.qtbot.wait(self.rng.choice([1, 10, 40, 250]))
        self.answer_dialogs()

    def answer_dialogs(self):
        """A user can do nothing else while one is open."""
        for dialog in filter(QDialog.isVisible, self.window.findChildren(QDialog)):
            dialog.accept()
            if dialog.isVisible():
                dialog.reject()

    def start_afresh(self):
        self.workspace.set_spec(self.rng.choice(SPECS))

    def retype(self):
        if not isinstance(self.workspace.spec, DistributionSpec):
            self.window.bench.model.parts[1].editor.setPlainText(self.rng.choice(FORMULAS))
            self.workspace.finishing.emit()

    def regroup(self):
        if isinstance(self.workspace.spec, DistributionSpec):
            return
        box = self.window.bench.model.parts[0].boxes[-1]
        if box.count() and self.rng.random() < 0.6:
            box.setCurrentRow(self.rng.randrange(box.count()))
            self.rng.choice([action for action in box.menu().actions() if action.text()]).trigger()
        else:
            self.answer("choose", self.rng.choice([0, 0, 1]))
            box.add(plain_terms([self.rng.choice(["nest", "nest", "site", "years"])]))
            self.answer("choose", None)

    def use_a_control(self):
        model = self.window.bench.model
        controls = [own for part in model.parts for own in part.findChildren(QComboBox)] * 3
        controls += [own for part in model.parts for own in part.findChildren(QCheckBox)[:10]]
        control = self.rng.choice([own for own in controls if not own.isHidden()] + [model.kind] * 3)
        if isinstance(control, QCheckBox):
            control.click()
        else:
            control.setCurrentIndex(self.rng.randrange(control.count()))
            control.activated.emit(control.currentIndex())

    def edit(self):
        rng, data = self.rng, self.window.bench.data
        cell = edits.SetCell(rng.choice(["y", "x", "years"]), rng.randint(2, ROWS + 1), rng.choice("01239 x"))
        others = (
            edits.FilterRows(rng.choice(["", "x > -1.5", "row() < 60", "x > 99"])),
            edits.ComputeColumn("z", "x * years"),
            edits.RemoveComputed("z"),
            edits.MergeLevels("site", ("north", "south"), "north"),
            edits.ChangeKind("years", rng.choice([Kind.NUMBER, Kind.NUMBER, Kind.CATEGORY])),
        )
        data.table.go_to(rng.randrange(ROWS), rng.randrange(4))
        acts = [partial(self.workspace.apply_edit, edit) for edit in (cell, cell, cell, *others)]
        acts += [data.commands.clear_cells, data.commands.leave_out_rows]
        rng.choice([*acts, partial(data.model.sort_by, "x", rng.random() < 0.5)])()

    def reshape(self):
        """Most reshapings take away the model's columns, so those are often undone."""
        sites = Column("site", Kind.CATEGORY, np.arange(2.0), ("north", "south"))
        areas = Dataset("sites.csv", (sites, Column("area", Kind.COUNT, np.array([4.0, 9]))), np.arange(2, 4))
        keeping = (
            GroupRows(("site", "x"), "month", "month", ("y", "years")),
            BringColumns(("site",), Lookup(areas)),
            edits.cut_into_bands("x", "-1, 1"),
        )
        losing = (GroupRows(("site",), "month", "quarter"), StackColumns(("x", "years")))
        self.workspace.apply_edit(edit := self.rng.choice(keeping + losing))
        if edit in losing:
            self.pause()
            self.workspace.undo()

    def renew(self):
        newer = self.survey.with_name("newer.csv")
        table = pd.read_csv(self.survey)
        table.loc[self.rng.randrange(ROWS), "x"] = self.rng.random()
        table.sample(ROWS, random_state=self.rng.randrange(9)).to_csv(newer, index=False)
        dialog = RenewDialog(self.workspace, self.window, newer)
        dialog.append.setChecked(self.rng.random() < 0.3)
        dialog.show()
        self.qtbot.waitUntil(lambda: not {READ_JOB, TRIAL_JOB} & set(self.workspace.jobs.keys))
        self.answer_dialogs()

    def take_an_offer(self):
        page = self.results.page
        offers = [block for block in page.contents if isinstance(block, Offer)]
        offers += [
            own for block in page.contents if isinstance(block, TableText) for own in block.offers.values()
        ]
        for offer in self.pick([offer for offer in offers if offer.command != "predict_file"]):
            page.offered.emit(offer)
        for button in self.pick(list(self.results.banner.buttons.values()) * bool(self.results.banner.text)):
            button.click()

    def look(self):
        page, tabs = self.results.page, self.results.tabs
        for view in self.pick([view for view in page.views if isinstance(view, FigureBlock | TableBlock)]):
            page.ensureWidgetVisible(view)
            view.canvas.zoom_by(2) if isinstance(view, FigureBlock) else view.copy()
        tabs.buttons[self.rng.choice(list(tabs.titles))].click()

    def export(self):
        kind = self.rng.choice(["pdf", "docx", "html", "csv", "xlsx"])
        path = self.survey.with_name(f"exported.{kind}")
        if kind in ("csv", "xlsx"):
            self.answer("file_to_save", path)
            self.window.menu_actions["export_data"].trigger()
        elif self.window.menu_actions["export_report"].isEnabled() and self.is_quick:
            export_report(
                self.workspace, path, kind, "a4", [self.rng.choice(self.workspace.runner.run.reported)]
            )

    def save(self):
        self.workspace.files.save(self.project)

    def reopen(self):
        self.window.commands.open(self.project if self.project.exists() else self.survey)

    def compare(self):
        if len(self.workspace.state.studies) > 1:
            dialog = CompareDialog(self.workspace, self.window)
            dialog.show()
            self.pause()
            dialog.reject()
            dialog.deleteLater()

    @property
    def is_quick(self):
        spec = self.workspace.spec
        return getattr(spec, "bootstrap", 0) <= MOST_REPLICATES and len(getattr(spec, "learners", ())) < 2

    def assert_nothing_stale_passes_for_fresh(self):
        runner = self.workspace.runner
        if not (runner.working or runner.fresh):
            assert self.results.banner.text

    def assert_the_page_is_what_a_fresh_start_gives(self, settle):
        workspace, runner = self.workspace, self.workspace.runner
        if not self.is_quick:
            cheap = {"bootstrap": MOST_REPLICATES, "learners": ("tree",)}
            spec = workspace.spec
            workspace.set_spec(replace(spec, **{name: cheap[name] for name in cheap if hasattr(spec, name)}))
        runner.set_automatic(True)
        settle(self.window)
        if not runner.ready:
            return
        runner.start()
        settle(self.window)
        if isinstance(runner.error, Question):
            assert runner.error.text in self.results.banner.text
            return
        if runner.error:
            with pytest.raises(InputError):
                run_analysis(workspace.dataset, workspace.spec, Progress())
            assert str(runner.error) in self.results.banner.text
            return
        key = "scores" if isinstance(workspace.spec, ValidationSpec) else "compare"
        for shown in ("summary", key):
            self.results.tabs.buttons[shown].click()
        settle(self.window)
        data = apply_edits(workspace.state.source, workspace.edits)
        blocks = build_section(run_analysis(data, workspace.spec, Progress()), key, Progress()).blocks
        expected = [table_text(block).grid.rows for block in blocks if isinstance(block, Table)]
        seen = [view.view.text.grid.rows for view in self.results.page.views if isinstance(view, TableBlock)]
        assert _texts(seen) == _texts(expected)
        assert not self.results.veil.isVisible()


def _texts(tables):
    """In any order of rows, since models that tie may be listed either way round."""
    return [sorted([cell.text for cell in row.cells] for row in rows) for rows in tables]


def test_a_random_walk_has_no_crash_hang_stale_result_or_leaked_thread(window, survey, answer, settle, qtbot):
    answer("save_first", False)
    answer("choose", None)
    answer("text", "A & <i>B</i>")
    answer("whole_number", 30)
    window.commands.open(survey)
    settle(window)
    walker = Walker(window, random.Random(ACTIONS), survey, answer, qtbot)
    for number in range(ACTIONS):
        walker.answer_dialogs()
        if number % BETWEEN_CHECKS == 0:
            window.workspace.set_spec(SPECS[2 * number // BETWEEN_CHECKS % len(SPECS)])
        walker.step()
        walker.assert_nothing_stale_passes_for_fresh()
        if (number + 1) % BETWEEN_CHECKS == 0:
            walker.assert_the_page_is_what_a_fresh_start_gives(settle)
        for error in window.crashed:
            raise error
    window.workspace.set_spec(RegressionSpec(formula="y ~ x | x", bootstrap=9_999))
    window.workspace.runner.start()
    answer("choose", 0)  # Quit, even if a file is still being written.
    window.close()
    qtbot.waitUntil(window.isHidden)
