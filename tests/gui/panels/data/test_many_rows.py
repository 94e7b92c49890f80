"""Commands on a table long enough that its first rows do not tell the whole story."""

import numpy as np
import pytest

from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from gui.panels.data.dialogs import OrderDialog, ReferenceDialog
from gui.panels.model.groups import GROUPS
from gui.session.state import Origin, State

ROWS = 100_000


@pytest.fixture
def long(window, settle):
    rows = np.arange(ROWS, dtype=float)
    columns = (
        Column("y", Kind.COUNT, rows % 5),
        Column("site", Kind.COUNT, rows // 100),
        Column("size", Kind.NUMBER, rows // 100),
        Column("late", Kind.NUMBER, (rows == ROWS - 1).astype(float)),
        Column("id", Kind.CATEGORY, rows, tuple(f"P{row}" for row in range(ROWS))),
    )
    window.workspace.runner.set_automatic(False)
    window.workspace.begin(State.starting(Dataset("long", columns, np.arange(ROWS) + 2), Origin()))
    settle(window)
    return window


def test_a_predictor_that_varies_only_in_the_last_group_can_have_a_slope(long):
    spec = RegressionSpec(formula="y ~ size + late + (1 | site)")
    choices = GROUPS.choices(spec, long.workspace.dataset, GROUPS.terms(spec))
    assert [title for title in choices if "effect of" in title] == ["Let the effect of late vary"]


def test_a_level_for_every_row_can_be_reordered(long, settle):
    dialog = OrderDialog(long.workspace, long, long.workspace.dataset.column("id"))
    dialog.down.click()
    dialog.accept()
    settle(long)
    assert long.workspace.dataset.column("id").levels == ("P1", "P0", *(f"P{row}" for row in range(2, ROWS)))


def test_a_search_reaches_a_level_beyond_those_listed(long, settle):
    dialog = ReferenceDialog(long.workspace, long, long.workspace.dataset.column("id"))
    shown = dialog.levels.model()
    listed = shown.rowCount()
    for text in ("p98765", "P7", "P98765", "none"):
        dialog.search.setText(text)
        settle(long)
    assert shown.rowCount() == listed + 1 < ROWS
    dialog.levels.setCurrentIndex(shown.index(listed))
    dialog.accept()
    settle(long)
    column = long.workspace.dataset.column("id")
    assert (column.levels[0], column.text(98_765), column.text(3)) == ("P98765", "P98765", "P3")
