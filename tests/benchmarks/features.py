"""Each feature through the command line and the window, on few rows and on many. Prints a Markdown table.

It needs a display; QT_QPA_PLATFORM=offscreen stands in for one.
"""

import argparse
import time
from functools import partial

from engine.analyses.regression.spec import RegressionSpec
from tests.benchmarks.watch import ms, watched_window

STUDIES = {
    "rates": ("Rates, with an interaction", "y ~ x + arm * kind", {"exposure": "t", "interest": "arm"}),
    "spline": ("A spline", "y ~ spline(x) + arm", {}),
    "total": ("Out of a total", "some ~ x + arm", {"out_of": "total"}),
    "top-coded": ("Top-coded", "y ~ x + arm", {"top_coded": 6}),
    "dispersion": ("Predictors of the dispersion", "y ~ x + arm", {"dispersion": "arm"}),
    "random": ("A random intercept, with a ranking", "y ~ x + arm + (1 | unit)", {"rank": "unit"}),
    "fixed": ("Fixed effects", "y ~ x + fe(unit)", {}),
    "clustered": ("Clustered errors", "y ~ x + arm", {"cluster": "unit"}),
    "series": (
        "Series with a lag and an intervention",
        "y ~ x",
        {"time": "step", "series": "unit", "lags": (1,), "intervention": "16"},
    ),
}
TOGETHER = "together"
FORMULAS_TOGETHER = ("y ~ arm", "y ~ x + arm", "y ~ x + arm + kind")


class Checkpoints:
    """Notes every wait between two checks for Cancel. The longest is the worst moment to press it."""

    def __init__(self, jobs):
        self.waits = []
        self._start, jobs.start = jobs.start, self.start

    def start(self, key, work, *callbacks, **options):
        def watched(task):
            last, check = time.perf_counter(), task.check

            def timed_check():
                nonlocal last
                earlier, last = last, time.perf_counter()
                self.waits.append(last - earlier)
                check()

            task.check = timed_check
            result = work(task)
            task.check()
            return result

        self._start(key, watched if options.get("label") else work, *callbacks, **options)


def command(folder, *arguments):
    from tests.benchmarks.shared import MAIN, run_python  # loads NumPy, which the window must do first

    return run_python(folder, MAIN, *arguments)[0]


def flags(options):
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}"
        yield ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def one_analysis(watch, path, formula, options):
    """The seconds of the command, the Summary and the other tabs; the longest stall; and Cancel."""
    workspace = watch.workspace
    fit = partial(workspace.set_spec, RegressionSpec(formula=formula, **options))
    whole = command(path.parent, "fit", path, formula, *flags(options))
    summary, stall = watch.do(fit)
    assert workspace.runner.fresh, workspace.runner.error
    tabs, stalls = zip(*(watch.open_tab(key) for key, _ in workspace.runner.run.outline), strict=True)
    watch.do(workspace.add_analysis)
    return whole, summary, sum(tabs), max(stall, *stalls), watch.cancel(fit, summary / 3)[0]


def several_analyses(watch, path):
    """Likewise for a project whose analyses are not yet fitted. Its one tab is their table."""
    from gui.dialogs.compare import CompareDialog

    workspace, project, dialogs = watch.workspace, path.with_suffix(".countwise"), []

    def compare():
        dialogs.append(CompareDialog(workspace, watch.window))
        dialogs[-1].show()

    workspace.runner.set_automatic(False)
    for place, formula in enumerate(FORMULAS_TOGETHER):
        if place:
            workspace.add_analysis()
        workspace.set_spec(RegressionSpec(formula=formula))
    watch.do(partial(workspace.files.save, project))
    whole = command(path.parent, "run", project, "--sections", TOGETHER)
    table, stall = watch.do(compare)
    assert all(map(workspace.runner.run_of, workspace.state.studies))
    dialogs[-1].reject()
    watch.do(partial(workspace.files.open, project))
    free = watch.cancel(compare, table / 3)[0]
    dialogs[-1].reject()
    workspace.runner.automatic = True
    return whole, table, None, stall, free


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=[*STUDIES, TOGETHER], default=[*STUDIES, TOGETHER])
    options = parser.parse_args()
    print(
        "| Feature | Rows | The command | To the Summary | The other tabs | Longest stall (target 100 ms) "
        f"| Cancel frees the window (target 250 ms) | The work ends within |\n{'|---' * 8}|"
    )
    with watched_window() as (watch, folder):
        watch.do()
        from tests.benchmarks.tables import study

        checkpoints, path = Checkpoints(watch.workspace.jobs), folder / "study.csv"
        study(300).to_csv(path, index=False)
        command(folder, "fit", path, "y ~ x")  # compiles the code
        for rows in options.rows:
            study(rows).to_csv(path, index=False)
            for key in options.only:
                watch.do(partial(watch.workspace.files.open, path))
                checkpoints.waits.clear()
                if key == TOGETHER:
                    title, times = "Three analyses in one table", several_analyses(watch, path)
                else:
                    title, times = STUDIES[key][0], one_analysis(watch, path, *STUDIES[key][1:])
                long = ["" if seconds is None else f"{seconds:.1f} s" for seconds in times[:3]]
                short = map(ms, (*times[3:], max(checkpoints.waits)))
                print(f"| {title} | {rows:,} | {' | '.join([*long, *short])} |", flush=True)


if __name__ == "__main__":
    main()
