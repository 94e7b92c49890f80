"""The fits on awkward shapes, and reading and writing, on few rows and on many. Prints Markdown tables."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.reports import build_document, chosen_sections
from engine.analyses.run import result_columns, run_analysis
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Kind
from engine.data.export import export_data
from engine.data.reading.load import read_file
from engine.data.reading.options import ReadOptions
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.project.storage import load_project, save_project
from engine.report.render.export import export_document
from tests.benchmarks.shared import dataset_of, nb2, timed

SHAPES = {
    "Six numbers": {},
    "Pure Poisson, so three fits end at an edge": {"alpha": 1e-12, "extra_zeros": 0},
    "Six categories of 3 to 40 levels": {"levels": (3, 5, 8, 12, 20, 40)},
    "Counts in the millions": {"log_mean": 14},
    "95% zeros": {"log_mean": -2, "extra_zeros": 0.6},
    "Weights and exposure": {"roles": {"weights": "w", "exposure": "t"}},
    "Six long-tailed numbers, whose logs would fit": {"is_skewed": True},
    "200 numbers": {"numbers": 200},
}


def simulate(
    rows, rng, numbers=6, levels=(), log_mean=1, alpha=0.5, extra_zeros=0.25, roles=None, is_skewed=False
):
    columns, eta = {}, np.full(rows, float(log_mean))
    for place, count in enumerate(levels):
        codes, names = rng.integers(count, size=rows), tuple(f"level {level}" for level in range(count))
        columns[f"x{place}"] = Column(f"x{place}", Kind.CATEGORY, codes.astype(float), names)
        eta += rng.normal(0, 0.2, count)[codes]
    for place in range(0 if levels else numbers):
        columns[f"x{place}"] = rng.normal(size=rows).round(4)
        eta += columns[f"x{place}"] / (2 * numbers**0.5)
    if is_skewed:
        columns = {name: np.exp(values) for name, values in columns.items()}
    spec = RegressionSpec(formula=f"y ~ {' + '.join(columns)} | x0 + x1", **(roles or {}))
    if roles:
        columns |= {"w": rng.integers(1, 5, rows), "t": rng.lognormal(size=rows)}
        eta += np.log(columns["t"])
    return dataset_of(y=nb2(rng, np.exp(eta), alpha) * (rng.random(rows) >= extra_zeros), **columns), spec


def report(result):
    return build_document(result, chosen_sections(result, (), brief=False), Progress())


def features(dataset, spec, folder):
    """Each feature's name, and its seconds with the size of any file that it writes."""

    def writing(name, write):
        return f"{timed(write, folder / name)[1]:.2f} s, {(folder / name).stat().st_size / 1e6:.2f} MB"

    def seconds(work, *arguments):
        return f"{timed(work, *arguments, Progress())[1]:.2f} s"

    result = run_analysis(dataset, spec, Progress())
    document, project = report(result), Project(dataset, (Analysis("Analysis", (), spec),))
    for kind in ("pdf", "docx", "html"):
        yield (
            f"Write the report as .{kind}",
            writing(f"r.{kind}", lambda p, k=kind: export_document(document, p, k)),
        )
    fitted = result_columns(result, Progress())[:1]
    for name in ("data.csv", "data.xlsx"):
        yield f"Export {name}", writing(name, lambda path: export_data(dataset, fitted, path, Progress()))
        yield f"Open {name}", seconds(read_file, folder / name, ReadOptions())
    yield "Save a project", writing("p.countwise", lambda path: save_project(project, path, Progress()))
    yield "Open a project", seconds(load_project, folder / "p.countwise")
    yield "Fit all 25 models that apply", seconds(run_analysis, dataset, replace(spec, models=("all",)))
    yield (
        "Cross-validate four models and four learners",
        seconds(run_analysis, dataset, ValidationSpec(formula=spec.formula)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 1_000_000])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    heading = (
        " | ".join(f"{rows:,} rows" for rows in options.rows)
        + " |\n"
        + "|---" * (len(options.rows) + 1)
        + "|"
    )

    print(f"| Four fits with their tests + every section of the report | {heading}")
    for name, shape in SHAPES.items():
        cells = []
        for rows in options.rows:
            result, fitting = timed(run_analysis, *simulate(rows, rng, **shape), Progress())
            cells.append(f"{fitting:.2f} + {timed(report, result)[1]:.2f} s")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print(f"\n| Six numbers | {heading}")
    with tempfile.TemporaryDirectory() as folder:
        columns = [dict(features(*simulate(rows, rng), Path(folder))) for rows in options.rows]
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
