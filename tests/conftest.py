import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from engine.data.dataset import Column, Dataset, Kind

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if os.name == "nt":  # off the screen, Qt finds no font there, and lays out boxes
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(__file__).parents[1] / "resources" / "fonts"))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def acceptance():
    """The folder of reference cases, which lives beside the project and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "acceptance"
    if not folder.is_dir():
        pytest.skip("the reference cases are not beside the project")
    return folder


@pytest.fixture(scope="session")
def patients():
    """Five rows with every kind of column, missing values, a bad cell and a gap in the row numbers."""
    columns = (
        Column("visits", Kind.COUNT, np.array([0, 3, 1, 12, np.nan]), label="Visits in a year"),
        Column("age", Kind.NUMBER, np.array([34.0, 51, -99, 28, 62])),
        Column("dose", Kind.NUMBER, np.array([1.5, np.nan, 2, 0.5, 3]), bad_cells={1: "two"}),
        Column("home region", Kind.CATEGORY, np.array([1, 2, 1, np.nan, 0]), ("East", "North", "South")),
        Column("seen", Kind.DATE, np.array([19753, 19782, 19783, 20088, np.nan])),
    )
    return Dataset("clinic.csv", columns, np.array([2, 3, 4, 6, 7]))
