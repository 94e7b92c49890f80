"""How soon the window appears, how long it ever stalls, and how soon Cancel acts. Prints Markdown tables.

It needs a display; QT_QPA_PLATFORM=offscreen stands in for one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from tests.benchmarks.watch import ms, watched_window

ROOT = Path(__file__).parents[2]
CANCEL_AFTER_SECONDS = (0.15, 0.4, 0.9)
_FIRST_PAINT = """
import os, sys
from PySide6.QtCore import QSettings, QStandardPaths
from PySide6.QtWidgets import QApplication, QMainWindow
QStandardPaths.setTestModeEnabled(True)
QSettings.setDefaultFormat(QSettings.Format.IniFormat)
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, sys.argv[1])
{}
app.processEvents()
while not window.windowHandle().isExposed():
    app.processEvents()
window.repaint()
print(flush=True)
os._exit(0)
"""
BARE = _FIRST_PAINT.format("app = QApplication(); window = QMainWindow(); window.showMaximized()")
OURS = _FIRST_PAINT.format(
    "import main; main.prepare_process()\n"
    "from gui.app import Application, start; app = Application(); window = start(app)"
)
_TABLES = """
import sys
import numpy as np, pandas as pd
from tests.benchmarks.tables import FORMULA, simulate
rows, rng = int(sys.argv[1]), np.random.default_rng(0)
simulate(rows).to_csv(f"{sys.argv[2]}/long.csv", index=False)
tables = {"wide": pd.DataFrame(rng.poisson(3, (500, 1500))).add_prefix("v")}
wards, days = [f"w{number}" for number in range(300)], pd.date_range("2015-01-01", periods=rows // 270)
grid = pd.MultiIndex.from_product([wards, days], names=["ward", "date"]).to_frame(index=False)
tables["wards"] = grid.sample(rows, random_state=0).sort_index().assign(
    falls=1 + rng.poisson(2, rows), slips=rng.poisson(2, rows), age=rng.uniform(0, 90, rows).round(1),
    id=[f"P{number:07}" for number in rng.permutation(rows)],
)
tables["beds"] = pd.DataFrame({"ward": wards, "beds": rng.integers(10, 40, len(wards))})
for name, table in tables.items():
    table.to_csv(f"{sys.argv[2]}/{name}.csv", index=False)
print(FORMULA)
"""


def first_window(code, folder):
    # An installed app has its bytecode, whatever this shell says about writing it.
    cached = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
    command, began = [sys.executable, "-c", code, folder], time.perf_counter()
    with subprocess.Popen(command, cwd=ROOT, env=cached, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline()
        return time.perf_counter() - began


def step(watch, title, act=lambda: None):
    seconds, stall = watch.do(act)
    print(f"| {title} | {seconds:.2f} s | {ms(stall)} |", flush=True)


def cancel(watch, title, act):
    """The worst of several moments."""
    free, ended = zip(*(watch.cancel(act, delay) for delay in CANCEL_AFTER_SECONDS), strict=True)
    print(f"| {title} | {ms(max(free))} | {ms(max(ended))} |", flush=True)


def respec(workspace, **values):
    workspace.set_spec(replace(workspace.spec, **values))


def stalls(watch, folder, formula):
    window, workspace = watch.window, watch.window.workspace
    print("\n| Work | Takes | Longest stall (target 100 ms) |\n|---|---|---|")
    step(watch, "Loading the engine")
    step(watch, "Opening 1,500 columns", partial(workspace.files.open, folder / "wide.csv"))
    step(watch, "Opening the long file", partial(workspace.files.open, folder / "long.csv"))
    step(watch, "Four fits and the summary", partial(respec, workspace, formula=formula))
    for key, title in workspace.runner.run.outline[1:]:
        seconds, stall = watch.open_tab(key)
        print(f"| The {title} tab | {seconds:.2f} s | {ms(stall)} |")
    step(watch, "Sorting", partial(window.bench.data.model.sort_by, "x1", False))
    step(watch, "Saving the project", partial(workspace.files.save, folder / "long.countwise"))
    from gui.exports import export_report, export_table

    for kind in ("pdf", "docx"):
        report = partial(export_report, workspace, folder / f"report.{kind}", kind, "a4")
        step(watch, f"Exporting the report as {kind}", report)
    for kind in ("csv", "xlsx"):
        step(
            watch,
            f"Exporting the data as {kind}",
            partial(export_table, workspace, folder / f"exported.{kind}"),
        )


def reshapings(watch, folder):
    """Each from opening its dialog, through the preview, to the new table. It is then undone."""
    from gui.panels.data import dialogs, reshaping

    def pick(combo, name):
        combo.setCurrentIndex(combo.findText(name))

    def add_up(dialog):
        dialog.by.choose(["ward"])
        dialog.action.setCurrentIndex(1)
        dialog.sums.choose(["falls", "slips"])

    def fill(dialog):
        pick(dialog.count, "falls")
        pick(dialog.series, "ward")

    def cut(dialog):
        pick(dialog.number, "age")
        dialog.cuts.setText("18, 40, 65")

    def of_identifiers(kind):
        return lambda workspace, window: kind(workspace, window, workspace.dataset.column("id"))

    def choose_level(dialog):
        dialog.search.setText("P0999999")
        dialog.levels.setCurrentIndex(dialog.levels.model().index(5))

    def rename_level(dialog):
        choose_level(dialog)
        dialog.name.setText("first")

    workspace = watch.window.workspace
    print("\n| Reshaping | Takes | Longest stall (target 100 ms) |\n|---|---|---|")
    step(watch, "Opening a file with identifiers", partial(workspace.files.open, folder / "wards.csv"))
    step(watch, "Saving it as a project", partial(workspace.files.save, folder / "wards.countwise"))
    step(watch, "Opening that project", partial(workspace.files.open, folder / "wards.countwise"))
    for title, kind, fill_in in (
        ("Counting rows", reshaping.GroupDialog, lambda dialog: dialog.by.choose(["ward"])),
        ("Adding up", reshaping.GroupDialog, add_up),
        ("Filling absent days", reshaping.ZerosDialog, fill),
        ("Stacking", reshaping.StackDialog, lambda dialog: dialog.columns.choose(["falls", "slips"])),
        ("Bringing in a column", reshaping.JoinDialog, lambda dialog: dialog.file.load(folder / "beds.csv")),
        ("Cutting into bands", reshaping.BandsDialog, cut),
        ("Choosing a reference among identifiers", of_identifiers(dialogs.ReferenceDialog), choose_level),
        ("Renaming an identifier", of_identifiers(dialogs.MergeDialog), rename_level),
        ("Reordering identifiers", of_identifiers(dialogs.OrderDialog), lambda dialog: dialog.down.click()),
    ):
        made = []
        acts = (
            lambda made=made, kind=kind: made.append(kind(workspace, watch.window)) or made[0].open(),
            lambda made=made, fill_in=fill_in: fill_in(made[0]),
            lambda made=made: made[0].accept(),
        )
        times, stalls = zip(*(watch.until(watch.idle, act, linger=0.3) for act in acts), strict=True)
        assert len(workspace.edits) == 1, title
        print(f"| {title} | {sum(times):.2f} s | {ms(max(stalls))} |", flush=True)
        watch.do(workspace.undo)


def cancels(watch, folder, formula):
    from gui.exports import export_report, export_table

    workspace = watch.window.workspace
    print(
        "\n| Cancel while | The window is free after (target 250 ms) | The work ends after |\n|---|---|---|"
    )
    cancel(watch, "Exporting the PDF", partial(export_report, workspace, folder / "report.pdf", "pdf", "a4"))
    for kind in ("csv", "xlsx"):
        cancel(
            watch,
            f"Exporting the data as {kind}",
            partial(export_table, workspace, folder / f"exported.{kind}"),
        )
    others = iter(formula.replace(f" + x{number}", "", 1) for number in range(3, 9))
    cancel(watch, "Fitting", lambda: respec(workspace, formula=next(others)))
    cancel(watch, "Opening", partial(workspace.files.open, folder / "long.csv"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--launches", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pairs = [(first_window(OURS, name), first_window(BARE, name)) for _ in range(1 + options.launches)]
        ours, bare = map(median, zip(*pairs[1:], strict=True))
        print("| First window | A bare PySide6 window | Ratio (target 2×) |\n|---|---|---|")
        print(f"| {ours:.2f} s | {bare:.2f} s | {ours / bare:.1f}× |")
        # Made elsewhere, so that this process loads its libraries when the app would.
        make = [sys.executable, "-c", _TABLES, str(options.rows), folder]
        formula = subprocess.check_output(make, cwd=ROOT, text=True).strip()
        with watched_window() as (watch, _):
            stalls(watch, folder, formula)
            cancels(watch, folder, formula)
            reshapings(watch, folder)


if __name__ == "__main__":
    main()
