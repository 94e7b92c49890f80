"""Whether intervals for interventions, predictions and rankings cover the truth, with the default errors."""

import argparse

import numpy as np
from scipy.signal import lfilter

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.inference.effects.prediction import predict
from engine.inference.ranking import rank_units
from engine.progress import Progress
from tests.benchmarks.shared import dataset_of

TIMES, START = 96, 60
STEP, RAMP = np.arange(TIMES) >= START, (np.arange(TIMES) - START).clip(0)
NOISE = 0.15


def noisy(rng, effect, correlation):
    """Counts near 50 with AR(1) noise on the log scale, and the true change of their total."""
    shocks = rng.normal(size=TIMES + 100) * NOISE * np.sqrt(1 - correlation**2)
    base = 50 * np.exp(-0.002 * np.arange(TIMES) + 0.2 * np.sin(np.arange(TIMES) * np.pi / 6))
    mean = base * np.exp(effect * (STEP + RAMP / 36))
    noise = lfilter([1], [1, -correlation], shocks)[100:] - NOISE**2 / 2
    return rng.poisson(mean * np.exp(noise)), np.sum(mean - base)


def lagged(rng, effect, memory):
    """Counts near 20 that follow the last, and the true change of their total from the same past."""

    def paths(y, size, steps):
        for step in steps:
            y = rng.poisson(20 ** (1 - memory) * np.maximum(y, 1) ** memory * np.exp(size * STEP[step]))
            yield y

    y = np.array(list(paths(20, effect, range(TIMES))))
    with_it, without = (
        sum(paths(np.full(2_000, y[START - 1]), size, range(START, TIMES))) for size in (effect, 0)
    )
    return y, with_it.mean() - without.mean()


WAVES, LAG = {"waves": 1, "period": 12}, {"lags": (1,)}
SERIES = {
    **{f"Noise with correlation {r}": (noisy, r, WAVES) for r in (0, 0.5, 0.8)},
    **{f"A lag of {memory}, fitted": (lagged, memory, LAG) for memory in (0.5, 0.8)},
    **{f"Noise with correlation {r}, fitted with a lag": (noisy, r, WAVES | LAG) for r in (0.5, 0.8)},
}


def holds(interval, truth):
    return bool(interval and interval[0] <= truth <= interval[1])


def interventions(count):
    print(
        "| Series | False alarms: level | Slope | Total | Total, with model errors | Total covered | Power |"
    )
    print("|---" * 7 + "|")
    rng = np.random.default_rng(1)
    for name, (draw, strength, options) in SERIES.items():

        def impact(y, se="auto", options=options):
            spec = RegressionSpec(formula="y ~ 1", models=("nb2",), time="t", intervention=str(START), se=se)
            result = run_regression(dataset_of(t=np.arange(TIMES), y=y), spec.changed(**options), Progress())
            return result.preparation.series.impact(result.focus, 0, Progress())

        found = []
        for _ in range(count):
            y, (changed, truth) = draw(rng, 0, strength)[0], draw(rng, -0.2, strength)
            null, real = impact(y), impact(changed).counterfactual
            tests = (
                null.level,
                null.slope,
                null.counterfactual.ratio,
                impact(y, "model").counterfactual.ratio,
            )
            found.append(
                [*(own.p < 0.05 for own in tests), holds(real.change_interval, truth), real.ratio.p < 0.05]
            )
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in np.mean(found, axis=0))} |", flush=True)


def lags(count):
    """A lasting change of the mean by a factor of 0.6. Its ratio is counted where one is given."""
    print("| Series | Lag covered | Long-run ratio given | Covered |\n|---|---|---|---|")
    rng, settled = np.random.default_rng(4), np.log(0.6)
    spec = RegressionSpec(formula="y ~ 1", models=("nb2",), time="t", intervention=str(START), lags=(1,))
    for memory in (0.5, 0.8):
        found = []
        for _ in range(count):
            y = lagged(rng, settled * (1 - memory), memory)[0]
            result = run_regression(dataset_of(t=np.arange(TIMES), y=y), spec, Progress())
            lag = next(own for own in result.focus.estimates if own.term == "log y (lag 1)")
            level = result.preparation.series.impact(result.focus, 0, Progress()).long_run_level
            found.append((holds(lag.interval, memory), bool(level), holds(level and level.interval, settled)))
        lag, given, covered = np.mean(found, axis=0)
        print(f"| A lag of {memory} | {lag:.1%} | {given:.1%} | {covered / given:.1%} |", flush=True)


def predictions(count):
    """Each of the last 12 counts, one step ahead."""
    print("| Series | Count covered | Width over the mean |\n|---|---|---|")
    rng = np.random.default_rng(3)
    spec = RegressionSpec(
        formula="y ~ 1", models=("nb2",), time="t", intervention=str(START), holdout_last=12
    )
    for name, (draw, strength, options) in SERIES.items():
        found = []
        for _ in range(count):
            data = dataset_of(t=np.arange(TIMES), y=draw(rng, 0, strength)[0])
            result = run_regression(data, spec.changed(**options), Progress())
            rows = result.preparation.holdout.scored
            own = predict(result.focus, rows.frame, Progress())
            covered = (own.count_low <= rows.y) & (rows.y <= own.count_high)
            found.append((covered.mean(), np.nanmean((own.count_high - own.count_low) / own.mean)))
        covered, width = np.nanmean(found, axis=0)
        print(f"| {name} | {covered:.1%} | {width:.2f} |", flush=True)


def rankings(count):
    print("| Model | Typical total | Excess covered | In the first ten |\n|---|---|---|---|")
    rng, site = np.random.default_rng(2), np.arange(100).repeat(3)
    for formula in ("y ~ x", "y ~ x + (1 | site)"):
        for size in (1, 30):
            found = []
            for _ in range(count // 4):
                x = rng.normal(size=100)
                own = np.exp(rng.normal(-0.18, 0.6, 100)) if "|" in formula else rng.gamma(2.5, 0.4, 100)
                mean = size * np.exp(0.4 * x)
                data = dataset_of(site=site, x=x[site], y=rng.poisson((mean * own)[site]))
                spec = RegressionSpec(
                    formula=formula, models=("poisson" if "|" in formula else "nb2",), cluster="site"
                )
                units = rank_units(run_regression(data, spec, Progress()).focus, "site", Progress())
                covered = (units.low <= (truth := 3 * mean * (own - 1))) & (truth <= units.high)
                found.append((covered.mean(), covered[units.order[:10]].mean()))
            print(
                f"| {formula} | {3 * size} | {' | '.join(f'{s:.1%}' for s in np.mean(found, axis=0))} |",
                flush=True,
            )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (interventions, lags, predictions, rankings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--count", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.only:
        jobs[name](arguments.count)
