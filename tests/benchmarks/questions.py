"""How often a clean study is asked a question, and how often a doubtful one is."""

import argparse
import time

import numpy as np

from engine.analyses.questions.asking import open_questions
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.progress import Progress


def table(**columns):
    made = []
    for name, values in columns.items():
        values = np.asarray(values)
        if values.dtype.kind == "U":
            levels, codes = np.unique(values, return_inverse=True)
            made.append(Column(name, Kind.CATEGORY, codes.astype(float), tuple(levels.tolist())))
        else:
            kind = {"i": Kind.COUNT, "M": Kind.DATE}.get(values.dtype.kind, Kind.NUMBER)
            made.append(Column(name, kind, values.astype(float)))
    return Dataset("study.csv", tuple(made), np.arange(len(made[0].values)) + 2)


def counts(rng, log_mean, alpha=0.5):
    return rng.poisson(np.exp(log_mean) * rng.gamma(1 / alpha, alpha, len(log_mean)))


def size(rng):
    return int(rng.choice([40, 150, 400, 2_000]))


def whole_slope(rng):
    n = size(rng)
    x = rng.integers(1, rng.integers(4, 11), n) if rng.random() < 0.5 else rng.poisson(1.5, n)
    y = counts(rng, rng.uniform(-2, 2) + rng.choice([0, 0.05, 0.3]) * x, rng.uniform(0.05, 2))
    return table(y=y * (rng.random(n) > rng.choice([0, 0.4])), x=x), {"formula": "y ~ x"}


def dose_by_tank(rng):
    tanks = 4 * rng.integers(2, 8)
    tank = np.repeat(np.arange(tanks), 25)
    y = counts(rng, 1 + rng.normal(0, 0.5, tanks)[tank], 0.1)
    return table(y=y, dose=tank % 4 + 1, tank=tank), {"formula": "y ~ dose"}


def wide_counts(rng):
    """Drawn again until some count is 99."""
    while True:
        n, mean, alpha = size(rng), np.exp(rng.uniform(2, 5)), rng.uniform(0.2, 3)
        if 99 in (y := counts(rng, np.full(n, np.log(mean)), alpha)):
            return table(y=y), {"formula": "y ~ 1"}


def ordinary_columns(rng):
    n = size(rng)
    data = table(
        y=counts(rng, np.full(n, rng.uniform(-1, 3)), rng.uniform(0.1, 3)),
        age=rng.normal(65, 14, n).clip(18, 99).astype(int),
        temperature=rng.normal(rng.uniform(0, 15), 5, n).round().astype(int),
        visits=counts(rng, np.full(n, rng.uniform(-1, 3)), 2),
    )
    return data, {"formula": "y ~ age + temperature + visits"}


def exposed(rng):
    """The counts need not be quite in proportion, and rows may come in units that share their exposure."""
    n, each = size(rng), rng.choice([1, 1, 10])
    logs = rng.normal(rng.choice([1, 3, 10]), rng.uniform(0.2, 1.2), n // each).repeat(each)
    shared = rng.normal(0, 0.4, n // each).repeat(each)
    return counts(rng, 1 + rng.uniform(0.7, 1.1) * (logs - logs.mean()) + shared), logs


def log_offset(rng):
    y, logs = exposed(rng)
    return table(y=y, e=logs.round(rng.choice([2, 6]))), {"formula": "y ~ 1", "offset": "e"}


def plain_exposure(rng):
    y, logs = exposed(rng)
    return table(y=y, e=np.exp(logs).round(2) + 0.01), {"formula": "y ~ 1", "exposure": "e"}


def frequency_table(rng):
    n = int(rng.choice([200, 5_000, 200_000]))
    group, sex = rng.integers(4, size=n), rng.integers(2, size=n)
    y = counts(rng, 0.2 * group).clip(max=rng.choice([4, 1_000]))
    cells, tally = np.unique([y, group, sex], axis=1, return_counts=True)
    data = table(y=cells[0], group=cells[1].astype(str), sex=cells[2].astype(str), weight=tally)
    return data, {"formula": "y ~ group", "weights": "weight"}


def working_days(rng):
    days = np.arange("2022-01-03", "2023-01-01", dtype="datetime64[D]")
    days = days[np.is_busday(days) & (rng.random(len(days)) > rng.choice([0, 0.04, 0.3]))]
    y = counts(rng, np.full(len(days), rng.uniform(-0.5, 3)), rng.uniform(0.01, 0.5))
    return table(y=y, day=days), {"formula": "y ~ 1", "time": "day"}


def coded_category(rng):
    x = rng.integers(4, size=400)
    return table(y=counts(rng, np.array([0.7, 1.4, 0.6, 1.1])[x]), x=x + 1), {"formula": "y ~ x"}


def missing_code(rng):
    n = size(rng)
    age = rng.integers(18, 81, n)
    age[: max(n // 20, 3)] = rng.choice([-99, -9, -1, 99, 999, 9999])
    return table(y=counts(rng, np.ones(n)), age=age), {"formula": "y ~ age"}


def unlogged_offset(rng):
    e = rng.uniform(0.5, 4, 200)
    return table(y=counts(rng, np.log(1.5 * e)), e=e), {"formula": "y ~ 1", "offset": "e"}


def logged_exposure(rng):
    e = rng.uniform(6, 9, 200)
    return table(y=counts(rng, e - 6), e=e), {"formula": "y ~ 1", "exposure": "e"}


def survey_weights(rng):
    n = size(rng)
    weights = rng.lognormal(6, 0.6, n).astype(int)
    data = table(y=counts(rng, np.ones(n)), sex=rng.choice(["f", "m"], n), w=weights)
    return data, {"formula": "y ~ sex", "weights": "w"}


def absent_zeros(rng):
    days = np.arange("2022-01-01", "2023-01-01", dtype="datetime64[D]")
    y = counts(rng, np.full(len(days), rng.uniform(-2, 1)))
    return table(y=y[y > 0], day=days[y > 0]), {"formula": "y ~ 1", "time": "day"}


CLEAN = (
    *(whole_slope, dose_by_tank, wide_counts, ordinary_columns),
    *(log_offset, plain_exposure, frequency_table, working_days),
)
DOUBTFUL = (coded_category, missing_code, unlogged_offset, logged_exposure, survey_weights, absent_zeros)


def asked(design, seed):
    data, options = design(np.random.default_rng(seed))
    return open_questions(data, RegressionSpec(**options), Progress())


def seconds_on_a_million_rows():
    rng, n = np.random.default_rng(0), 1_000_000
    columns = {f"x{j}": rng.normal(size=n) for j in range(8)}
    columns |= {"grade": rng.integers(1, 6, n), "age": rng.integers(18, 100, n), "e": rng.uniform(0.5, 4, n)}
    data = table(y=counts(rng, np.log(columns["e"]) + 0.1 * columns["grade"]), **columns)
    spec = RegressionSpec(formula="y ~ " + " + ".join(list(columns)[:-1]), exposure="e")
    began = time.process_time()
    open_questions(data, spec, Progress())
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000, help="data sets for each design")
    count = parser.parse_args().count
    for design in (*CLEAN, *DOUBTFUL):
        times = sum(bool(asked(design, seed)) for seed in range(count))
        print(f"{design.__name__:20}{'clean' if design in CLEAN else 'doubtful':10}{times:5} of {count}")
    print(f"A million rows take {seconds_on_a_million_rows():.3f} s of CPU time")


if __name__ == "__main__":
    main()
