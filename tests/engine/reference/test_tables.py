"""The numbers in the report's tables, plots and sentences are R's too."""

import numpy as np
import pytest
from scipy.stats import norm

from engine.plots.chart import Band, Bars

USUAL = ("poisson", "nb2", "zi-poisson", "zi-nb2")
INFLATED = ("y ~ x + g | z", "--models", ",".join(USUAL), "--focus", "zi-nb2", "--sections", "all")
SERIES = ("series ~ x", "--models", "nb2", "--time", "step", "--sections", "time")


def close(values):
    return pytest.approx(np.array(values, float), rel=2e-4, abs=2e-5)


def numbers(row):
    return [cell for cell in row if isinstance(cell, int | float)]


def assert_rows(table, expected):
    for row, values in zip(table, expected, strict=True):
        assert numbers(row) == close(values), row


def assert_among(table, expected):
    assert expected
    for values in expected:
        assert any(len(row) == len(values) and row == close(values) for row in map(numbers, table)), values


def wald_cells(one):
    return [one["estimate"], one["se"], *one["interval"], one["p"]]


def named(entries, *names):
    return [entry for entry in entries if entry["name"] in names]


@pytest.fixture(scope="module")
def report(countwise, reference):
    """A case's whole report, and R's record of it."""

    def run(name, *more):
        case = reference["fit"][name]
        return countwise("fit", *case["arguments"], *more, "--sections", "all"), case["record"]

    return run


def test_the_outcome(report, rows):
    y, zeros = rows.mild, rows.mild == 0
    assert (
        f"runs from {y.min()} to {y.max()}, with a mean of {y.mean():.3g}, a variance of {y.var():#.3g} and "
        f"{zeros.sum()} zeros ({zeros.mean():.1%})"
    ) in report("plain")[0].prose


def test_the_comparison(report):
    ours, theirs = report("constant inflation")
    aic, bic = (min(model[criterion] for model in theirs["models"]) for criterion in ("aic", "bic"))
    expected = [
        [m["n_params"], m["loglik"], m["aic"], m["aic"] - aic, m["bic"], m["bic"] - bic, m["pseudo_r2"]]
        for m in theirs["models"]
    ]
    assert_rows(ours.table("Fit of the models"), expected)


def test_the_tests(report):
    ours, theirs = report("constant inflation")
    tests = theirs["tests"]
    for caption, name in (("of nested", "lrt"), ("against the same", "lrt-null")):
        expected = [[t["statistic"], t["df"], t["p"]] for t in named(tests, name)]
        assert_among(ours.table(f"Likelihood-ratio tests {caption}"), expected)
    vuong = [[t["statistic"], t["p"]] for t in named(tests, "vuong", "vuong-aic", "vuong-bic")]
    assert_rows(ours.table("Vuong tests"), np.reshape(vuong, (3, 6)))


def test_the_tests_of_dispersion_zeros_and_terms(report, reference):
    ours, theirs = report("plain")
    tests, checks = theirs["tests"], reference["checks"]
    spread = named(tests, "cameron-trivedi-nb2", "cameron-trivedi-nb1", "wald-dispersion")
    estimates = checks["auxiliary_slopes"] + [m["dispersion"]["estimate"] for m in theirs["models"][1:]]
    expected = [[e, t["statistic"], t["p"]] for e, t in zip(estimates, spread, strict=True)]
    assert_rows(ours.table("Tests of dispersion"), expected)
    zeros = zip(checks["expected_zeros"], named(tests, "score-zero"), strict=True)
    expected = [[theirs["outcome"]["zeros"], count, t["statistic"], t["p"]] for count, t in zeros]
    assert_rows(ours.table("Score tests"), expected)
    expected = [[t["statistic"], t["df"], t["p"]] for t in named(tests, "lrt-term")]
    assert_rows(ours.table("Joint test"), expected)


@pytest.mark.parametrize(
    ("name", "focus"),
    [("plain", "nb2"), ("plain", "genpois"), ("plain", "cmp"), ("zi", "zi-nb2"), ("clustered", "hurdle-nb1")],
)
def test_the_estimates_ratios_and_dispersion(report, name, focus):
    ours, theirs = report(name, "--focus", focus)
    (model,) = named(theirs["models"], focus)
    expected = [wald_cells(one) for one in model["coefficients"]]
    for cells, one in zip(expected, model["coefficients"], strict=True):
        ratio = np.exp([one["estimate"], *one["interval"]]).tolist()
        if one["term"] != "Intercept" and name == "plain":
            assert_among([row[-4:] for row in ours.table("Crude and adjusted")], [[*ratio, one["p"]]])
        elif one["term"] != "Intercept":
            cells += ratio
    estimate, se = model["dispersion"]["estimate"], model["dispersion"]["se"]
    shift = 1 if focus == "genpois" else 0  # its interval is formed on log(1 + α)
    ends = (estimate + shift) * np.exp(norm.ppf([0.025, 0.975]) * se / (estimate + shift)) - shift
    assert_rows(ours.table(r"Estimates of the .* model$"), [*expected, [estimate, se, *ends]])


def test_the_models_side_by_side(report):
    ours, theirs = report("constant inflation")
    models = theirs["models"]
    slopes = [model["coefficients"][1][key] for model in models for key in ("estimate", "se")]
    totals = [[model[key] for model in models] for key in ("loglik", "aic", "bic")]
    assert_among(ours.table("Estimates of the models side by side"), [slopes, *totals, [240] * 4])


def test_effects_means_contrasts_and_predictions(report):
    ours, theirs = report("zi")
    (model,) = named(theirs["models"], "zi-nb2")
    (category,), (case,) = model["categories"], theirs["predictions"]
    assert_rows(ours.table("Average marginal effects in"), [wald_cells(one) for one in model["effects"]])
    means = [[one["estimate"], one["se"], *one["interval"]] for one in category["means"]]
    assert_rows(ours.table("Adjusted means"), means)
    columns = ("difference", "difference_interval", "difference_p", "ratio", "ratio_interval", "p")
    contrasts = [np.hstack([one[key] for key in columns]) for one in category["contrasts"]]
    assert_rows(ours.table("Contrasts"), contrasts)
    (predicted,) = ours.table("Predictions of y")
    columns = ("mean", "mean_low", "mean_high", "p_zero", "p_zero_low", "p_zero_high")
    assert numbers(predicted)[:6] == close([case[key] for key in columns])
    assert ours.table("Predicted probability")[0] == ["0", pytest.approx(case["p_zero"], rel=1e-4)]


def test_ratios_in_words(report):
    ours, theirs = report("zi")
    (model,) = named(theirs["models"], "zi-nb2")
    slope, odds = (np.exp([one["estimate"], *one["interval"]]) for one in model["coefficients"][1::4])
    assert (
        f"{slope[0] - 1:.0%} higher" + " (ratio {:.2f}, 95% CI {:.2f} to {:.2f})".format(*slope) in ours.prose
    )
    assert "{:.2f} times as high (95% CI {:.2f} to {:.2f})".format(*odds) in ours.prose


def test_expected_frequencies(countwise, reference, rows):
    *table, misplaced, _ = countwise("fit", *INFLATED).table("Observed frequencies")
    starts = [int(row[0].replace("–", " ").split()[0]) for row in table]
    columns = [np.bincount(rows.y), *(reference["checks"]["expected"][name] for name in USUAL)]
    binned = np.array([np.add.reduceat(column, starts) for column in columns]).T
    binned[-1] += 240 - binned.sum(axis=0)
    assert_rows(table, binned)
    assert_rows([misplaced], [np.abs(binned[:, 1:] - binned[:, :1]).sum(axis=0) / 2 / 240])


def test_pearson_dispersion(countwise, reference):
    found, checks = countwise("fit", *INFLATED), reference["checks"]
    observed = [numbers(row)[0] for row in found.table("Simulation checks")]
    chi_squared = checks["pearson_chi_squared"]
    assert observed[:2] == close(
        [chi_squared["zi-nb2"] / (240 - 6), 100]
    )  # here α costs no degree of freedom
    assert f"among the positive counts is {checks['pearson_of_positives']:.2f}," in found.prose
    plain = countwise("fit", "y ~ x + g", "--models", "nb2", "--sections", "summary")
    assert f"Pearson dispersion is {chi_squared['nb2'] / (240 - 5):.2f}," in plain.prose


def test_influence_and_variance_inflation(countwise, reference):
    found = countwise("fit", "mild ~ x + z + t", "--models", "poisson", "--sections", "checks")
    checks = reference["checks"]
    # The header is the file's first row.
    leaders = [[int(row[0]) - 1, *row[1:4]] for row in found.table("The most influential rows")]
    assert_rows(leaders, checks["leaders"])
    assert_rows(found.table("Variance inflation"), [[1, vif, vif**0.5] for vif in checks["vif"].values()])


def test_ljung_box(countwise, reference):
    found, series = countwise("fit", *SERIES), reference["series"]
    assert_rows(found.table("Ljung–Box"), [series["residuals"]])
    assert_rows(found.table("Tests of white noise"), [series["counts"], series["differences"]])
    assert_rows(countwise("fit", *SERIES, "--lags", "1").table("Ljung–Box"), [series["lagged"]])


def test_correlograms(countwise, reference):
    panels = countwise("fit", *SERIES).panels("Autocorrelation")
    for panel, name in zip(panels, ("acf", "pacf"), strict=True):
        bars = np.hstack([[one.position, one.length] for one in panel.layers if isinstance(one, Bars)])
        assert bars[1, bars[0].argsort()] == close(reference["series"][name])
        (band,) = (one for one in panel.layers if isinstance(one, Band))
        assert band.high == pytest.approx(norm.ppf(0.975) / 240**0.5)


def test_the_seasonal_pattern(countwise, reference):
    panels = countwise("fit", *SERIES, "--period", "12").panels("Seasonal decomposition")
    (bars,) = (one for panel in panels for one in panel.layers if isinstance(one, Bars))
    assert bars.length == close(reference["series"]["seasons"])


def test_scores_on_held_out_rows(report, countwise, reference, rows):
    ours, theirs = report("held out")
    expected = [list(model["holdout"].values()) for model in theirs["models"]]
    fitted, tested = rows.y[:200], rows.y[200:]
    miss, spread = tested - fitted.mean(), tested - tested.mean()
    guess = [
        (miss**2).mean() ** 0.5,
        miss.abs().sum() / spread.abs().sum(),
        1 - miss @ miss / (spread @ spread),
    ]
    assert_among(ours.table("Scores on 40"), [*expected, guess])
    found = countwise("validate", *INFLATED[:3], "--holdout-last", "40", "--sections", "all")
    columns, entries = ("rmse", "mase", "r2", "log_score"), reference["validation"]
    assert_rows(
        found.table("Scores on the test rows"), sorted([one[key] for key in columns] for one in entries)
    )
    assert_among(
        found.table("Scores on the training"), [[one["train"][key] for key in columns] for one in entries]
    )


def test_distributions(countwise, reference):
    found, theirs = (
        countwise("distributions", "length", "--by", "g", "--sections", "all"),
        reference["distributions"],
    )
    columns = [f"{kind}_{by}_rank" for by in ("aic", "bic", "ks") for kind in ("mean", "median")]
    assert_among(found.table("Ranks over"), [[one[key] for key in columns] for one in theirs["ranking"]])
    every, gammas = [], []
    for group in theirs["groups"]:
        lowest = min(fit["aic"] for fit in group["fits"])
        every += [
            [f["n_params"], f["loglik"], f["aic"], f["aic"] - lowest, f["bic"], f["ks"]]
            for f in group["fits"]
        ]
        (gamma,) = named(group["fits"], "gamma")
        parameters = [value for one in gamma["parameters"] for value in one.values()]
        gammas.append([group["n"], *parameters, gamma["aic"] - lowest, gamma["ks"]])
    assert_among(found.table("Fit of every distribution"), every)
    assert_rows(found.table("The gamma distribution in each group"), gammas)


def test_distributions_estimates_and_tests(countwise, reference):
    found = countwise("distributions", "length", "--by", "g", "--group", "b", "--sections", "all")
    groups = reference["distributions"]["groups"]
    parameters = [[one for fit in group["fits"] for one in fit["parameters"]] for group in groups]
    assert_among(found.table("Maximum-likelihood"), [list(one.values()) for one in parameters[1]])
    quartiles = np.quantile([[one["estimate"] for one in own] for own in parameters], [0.5, 0.25, 0.75], 0)
    assert_among(found.table("Estimates over 3"), [[3, *own] for own in quartiles.T])
    tests = groups[1]["tests"]
    ratios = [[t["statistic"], t["df"], t["p"]] for t in named(tests, "lrt")]
    assert_among(found.table("Likelihood-ratio"), ratios)
    assert_among(found.table("Vuong"), [[t["statistic"], t["p"]] for t in named(tests, "vuong-aic")])
