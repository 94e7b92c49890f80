import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def trial(window, settle, tmp_path):
    rng, arm = np.random.default_rng(3), np.resize(["a", "b"], 200)
    y = rng.poisson(6, 200) * (rng.random(200) > np.where(arm == "b", 0.55, 0.2))
    pd.DataFrame({"arm": arm, "y": y}).to_csv(tmp_path / "trial.csv", index=False)
    window.commands.open(tmp_path / "trial.csv")
    settle(window)
    return window


def p_of_inflation(run):
    return run.result.test("lrt", "poisson", "zi-poisson").p


def test_the_suggestion_is_shown_and_then_the_bootstrap_fills_in_p(trial, respec, settle):
    runner, runs = trial.workspace.runner, []
    runner.changed.connect(lambda: runs.append(runner.run))
    respec(trial, formula="y ~ arm", models=("poisson", "zi-poisson"))
    settle(trial)
    first = next(run for run in runs if run and run.result.recommendation)
    assert not first.complete
    assert (p_of_inflation(first), p_of_inflation(runner.run)) == (None, 1 / 200)


def test_stopping_the_bootstrap_keeps_the_fits(trial, respec, settle):
    runner = trial.workspace.runner

    def stop_once():
        if runner.working and runner.run and runner.run.result.recommendation:
            runner.changed.disconnect(stop_once)
            runner.stop()

    runner.changed.connect(stop_once)
    respec(trial, formula="y ~ arm", models=("poisson", "zi-poisson"))
    settle(trial)
    assert runner.run.result.recommendation.fit.name == "zi-poisson"
    assert p_of_inflation(runner.run) is None
