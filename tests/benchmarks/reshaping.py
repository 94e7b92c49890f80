"""python tasks.py bench reshaping: CPU time of each reshaping on a million rows, against plain pandas."""

import time

import numpy as np
import pandas as pd

from engine.analyses.questions.zero_times import zero_rows_of
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import cut_into_bands
from engine.data.editing.grouping import GroupRows
from engine.data.editing.joining import bring_columns
from engine.data.editing.stacking import StackColumns
from engine.progress import Progress

ROWS = 1_000_000
MOST = 1.5
BIRDS = ("wren", "jay", "owl", "tit")


def dataset_of(frame):
    def column(name, series):
        if series.dtype == "category":
            return Column(name, Kind.CATEGORY, series.cat.codes.to_numpy(float), tuple(series.cat.categories))
        if series.dtype.kind == "M":
            return Column(name, Kind.DATE, series.to_numpy("datetime64[D]").astype(float))
        return Column(name, Kind.COUNT if series.dtype.kind == "i" else Kind.NUMBER, series.to_numpy(float))

    return Dataset("table", tuple(column(*item) for item in frame.items()), np.arange(2, len(frame) + 2))


def cases():
    rng = np.random.default_rng(0)
    names, days = [f"w{number}" for number in range(300)], pd.date_range("2015-01-01", periods=3700)
    frame = pd.DataFrame(
        {
            "ward": pd.Categorical.from_codes(rng.integers(300, size=ROWS), names),
            "date": days[rng.integers(len(days), size=ROWS)],
            "year": rng.integers(2015, 2025, ROWS),
            "age": rng.uniform(0, 90, ROWS),
            **{bird: rng.poisson(2, ROWS) for bird in BIRDS},
        }
    )
    beds = frame[["ward", "year"]].drop_duplicates().assign(beds=5)
    grid = pd.MultiIndex.from_product([pd.CategoricalIndex(names), days], names=["ward", "date"])
    gaps = grid.to_frame(index=False).iloc[np.sort(rng.choice(len(grid), ROWS, replace=False))].assign(y=1)
    data, other, series = map(dataset_of, (frame, beds, gaps))

    def by_month():
        return frame.groupby(["ward", frame.date.dt.to_period("M")], observed=False)

    def edited(edit):
        return lambda: apply_edits(data, [edit])

    def filled():
        return apply_edits(series, [zero_rows_of(series, "y", "date", "ward", RegressionSpec(), Progress())])

    keys = [("ward", "ward"), ("year", "year")]
    return {
        "Count by ward and month": (
            edited(GroupRows(("ward",), "date")),
            lambda: by_month().size().reset_index(),
        ),
        "Add up two columns": (
            edited(GroupRows(("ward",), "date", sums=("wren", "age"))),
            lambda: by_month()[["wren", "age"]].sum().reset_index(),
        ),
        "Fill 110,000 absent days": (
            filled,
            lambda: gaps.set_index("date").groupby("ward").y.resample("D").sum().reset_index(),
        ),
        "Stack four columns": (
            edited(StackColumns(BIRDS)),
            lambda: frame.melt(["ward", "date", "year", "age"]),
        ),
        "Bring in by two keys": (
            edited(bring_columns(data, other, keys, ["beds"])),
            lambda: frame.merge(beds, how="left", validate="many_to_one"),
        ),
        "Cut into bands": (
            edited(cut_into_bands("age", "18, 40, 65")),
            lambda: pd.cut(frame.age, [-np.inf, 18, 40, 65, np.inf], right=False),
        ),
    }


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    print(f"{'':26}{'Countwise':>10}{'pandas':>10}{'Ratio':>7}")
    for name, pair in cases().items():
        ours, theirs = np.min([list(map(seconds, pair)) for _ in range(5)], axis=0)
        verdict = "" if ours <= MOST * theirs else f"  over {MOST}"
        print(f"{name:26}{ours:9.3f}s{theirs:9.3f}s{ours / theirs:7.2f}{verdict}")
