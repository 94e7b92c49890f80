"""Mixed models, against integrals on a dense grid and against glmmTMB."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from engine.errors import Cancelled, InputError
from engine.fitting.fitter import fit_model
from engine.fitting.independent import search
from engine.fitting.marginal import blocks, likelihood, quadrature
from engine.formula.sample import Frame
from engine.inference.covariance.scores import group_scores
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.prediction import predict
from engine.progress import Progress
from engine.structures.catalogue import MODELS

GROUPS, SIZE = 24, 8
GRID = np.linspace(-9, 9, 721)
WEIGHTS = stats.norm.pdf(GRID) * (GRID[1] - GRID[0])


def simulated():
    rng, n = np.random.default_rng(4), GROUPS * SIZE
    site, wave, x = np.arange(n) // SIZE, np.arange(n) % SIZE, rng.normal(size=n)
    eta = 1 + 0.4 * x + rng.normal(0, 0.8, GROUPS)[site]
    mu, sloped = np.exp(eta), np.exp(eta + rng.normal(0, 0.4, GROUPS)[site] * x)
    nb2 = rng.negative_binomial(3, 3 / (3 + mu))
    return {
        "x": x,
        "site": site,
        "wave": wave,
        "half": wave // 4,
        "poisson": rng.poisson(mu),
        "nb2": nb2,
        "zip": rng.poisson(3 * mu) * (rng.logistic(size=n) > rng.normal(-1, 1.2, GROUPS)[site]),
        "sloped": rng.poisson(sloped),
        "crossed": rng.poisson(sloped * np.exp(rng.normal(0, 0.5, SIZE)[wave])),
        "nested": rng.poisson(mu * np.exp(rng.normal(0, 0.5, 2 * GROUPS)[np.arange(n) // 4])),
    }


DATA = simulated()
X = DATA["x"]


@pytest.fixture(scope="module")
def fit(regress):
    def one(formula, model="poisson", data=DATA, **options):
        return regress(data, formula, models=(model,), se="model", **options).fits[0]

    return one


def integrated(log_p, weights=WEIGHTS):
    """Each group's log-likelihood, from nodes × rows."""
    return special.logsumexp(
        log_p.reshape(len(weights), GROUPS, SIZE).sum(axis=2), axis=0, b=weights[:, None]
    )


def poisson(p, y=DATA["poisson"]):
    return integrated(stats.poisson.logpmf(y, np.exp(p[0] + p[1] * X + p[2] * GRID[:, None])))


def nb2(p):
    mu, r = np.exp(p[0] + p[1] * X + p[3] * GRID[:, None]), np.exp(-p[2])
    return integrated(stats.nbinom.logpmf(DATA["nb2"], r, r / (r + mu)))


def zip_(p):
    y, share = DATA["zip"], special.expit(p[2])
    chance = (1 - share) * stats.poisson.pmf(y, np.exp(p[0] + p[1] * X + p[3] * GRID[:, None]))
    return integrated(np.log(chance + share * (y == 0) + 1e-300))


def hurdle(p):
    y, mu = DATA["zip"], np.exp(p[0] + p[1] * X + p[4] * GRID[:, None])
    odds = p[2] + p[3] * X + p[5] * GRID[:, None]
    positive = np.where(y > 0, stats.poisson.logpmf(y, mu) - np.log(-np.expm1(-mu)), 0)
    return integrated(positive) + integrated(special.log_expit(np.where(y == 0, odds, -odds)))


def sloped(p):
    u, v = (each.reshape(-1, 1) for each in np.meshgrid(np.linspace(-5, 5, 91), np.linspace(-6, 6, 41)))
    weights = np.exp(-(u * u + v * v) / 2).ravel()
    eta, y = p[0] + p[2] * u + (p[1] + p[3] * u + p[4] * v) * X, DATA["sloped"]
    return integrated(y * eta - np.exp(eta) - special.gammaln(y + 1), weights / weights.sum())


def with_textbook_root(found):
    """The parameters, with each L as the Cholesky factor of the effects' covariance."""
    fixed = [found.coefficients(part) for part in found.limit.all_parts]
    roots = [np.linalg.cholesky(own.root @ own.root.T) for own in found.random]
    return np.concatenate([*fixed, *(root[np.tril_indices(len(root))] for root in roots)])


@pytest.mark.parametrize(
    ("formula", "model", "logliks"),
    [
        ("poisson ~ x + (1 | site)", "poisson", poisson),
        ("nb2 ~ x + (1 | site)", "nb2", nb2),
        ("zip ~ x + (1 | site)", "zi-poisson", zip_),
        ("zip ~ x + (1 | site)", "hurdle-poisson", hurdle),
        ("sloped ~ x + (x | site)", "poisson", sloped),
    ],
)
def test_quadrature_finds_the_maximum_of_the_true_integral(fit, formula, model, logliks):
    found = fit(formula, model)
    p = with_textbook_root(found)
    assert (found.status, found.integration, found.n_params) == ("ok", "quadrature", len(p))
    assert np.bincount(DATA["site"], found.logliks(Progress())) == pytest.approx(logliks(p), abs=1e-3)
    assert found.loglik == pytest.approx(logliks(p).sum(), abs=1e-3)
    se = np.sqrt(np.diag(np.linalg.inv(-approx_hess(p, lambda p: logliks(p).sum()))))
    assert np.abs(approx_fprime(p, logliks, centered=True).sum(axis=0) * se).max() < 0.01
    assert [own.se for own in found.estimates] == pytest.approx(se[: len(found.estimates)], rel=5e-3)


# From glmmTMB 1.1.5 on `DATA`: the log-likelihood, the slope of x and its error, and the SDs.
@pytest.mark.parametrize(
    ("formula", "model", "expected"),
    [
        ("nb2 ~ x + (1 | site)", "nb2", [-433.0494, 0.3533, 0.0696, 0.7627]),
        ("nb2 ~ x + (1 | site)", "nb1", [-440.7759, 0.2677, 0.0632, 0.6387]),
        ("zip ~ x + (1 | site) | (1 | site)", "zi-poisson", [-451.5898, 0.3513, 0.0310, 0.9245, 1.1081]),
        (
            "crossed ~ x + (x | site) + (1 | wave)",
            "poisson",
            [-404.4639, 0.4193, 0.0929, 0.8616, 0.3566, 0.4363],
        ),
        ("nested ~ x + (1 | site/half)", "poisson", [-419.8415, 0.3536, 0.0389, 0.8933, 0.3385]),
        (
            "crossed ~ x + (1 | site) + (1 | wave) + (0 + x | site)",
            "poisson",
            [-404.5377, 0.4111, 0.0902, 0.8570, 0.4358, 0.3553],
        ),
        (
            "crossed ~ x + (1 | site:half) + (x | site) + (1 | wave)",
            "poisson",
            [-404.4622, 0.4194, 0.0930, 0.0299, 0.8614, 0.3567, 0.4363],
        ),
    ],
)
def test_laplace_agrees_with_glmmtmb(fit, formula, model, expected):
    found = fit(formula, model, integration="laplace")
    sds = [own.sd(j) for own in found.random for j in range(len(own.names))]
    slope = found.estimates[1]
    assert [found.loglik, slope.estimate, slope.se, *sds] == pytest.approx(expected, abs=3e-4)


def test_a_group_of_zeros_far_from_the_rest_has_both_peaks_counted(fit):
    rng = np.random.default_rng(1)
    y = rng.poisson(np.exp(4 + 0.3 * X + rng.normal(0, 0.8, GROUPS)[DATA["site"]])) * (
        rng.random(len(X)) > 0.05
    )
    y[:SIZE] = 0
    found = fit("zip ~ x + (1 | site)", "zi-poisson", {**DATA, "zip": y})
    grid = np.linspace(-12, 8, 4001)
    b0, b1, odds, sd = with_textbook_root(found)
    chance = special.expit(-odds) * stats.poisson.pmf(y, np.exp(b0 + b1 * X + sd * grid[:, None]))
    truth = integrated(np.log(chance + special.expit(odds) * (y == 0) + 1e-300), stats.norm.pdf(grid) / 200)
    assert found.loglik == pytest.approx(truth.sum(), abs=0.005)


@pytest.mark.parametrize("integration", ["auto", "laplace"])
def test_each_group_has_its_own_score_and_information(fit, integration):
    found = fit("poisson ~ x + (1 | site)", integration=integration)
    scores = group_scores(found, DATA["site"], Progress())
    informations = found.group_informations(DATA["site"], np.unique(DATA["site"]), Progress())
    some = np.array([3, 0])
    assert found.group_informations(DATA["site"], some, Progress()) == pytest.approx(
        informations[some], abs=1e-5
    )
    to_parameters, tolerance = found.coordinates.to_parameters, 5e-3 if integration == "auto" else 0.1
    true_scores = approx_fprime(found.parameters, poisson, centered=True) @ to_parameters
    first = -to_parameters.T @ approx_hess(found.parameters, lambda p: poisson(p)[0]) @ to_parameters
    assert scores == pytest.approx(true_scores, abs=tolerance)
    assert informations[0] == pytest.approx(first, abs=tolerance)
    root = found.coordinates.root
    assert root.T @ informations.sum(axis=0) @ root == pytest.approx(np.eye(3), abs=2e-3)


def test_the_limits_of_an_sd_are_where_the_plain_and_the_adjusted_profile_fall_by_1_92(fit):
    found = fit("poisson ~ x + (1 | site)")

    def profile(sd, adjusted):
        def loss(b):
            return -poisson([*b, sd]).sum()

        best = optimize.minimize(loss, found.parameters[:2])
        return -best.fun - (np.linalg.slogdet(approx_hess(best.x, loss))[1] / 2 if adjusted else 0)

    low, high = found.sd_interval(found.random[0], 0, Progress())
    peak = optimize.minimize_scalar(
        lambda sd: -profile(sd, True), bounds=(low, high), options={"xatol": 0.005}
    )
    assert found.loglik - profile(low, False) == pytest.approx(1.9207, abs=0.01)
    assert -peak.fun - profile(high, True) == pytest.approx(1.9207, abs=0.01)


@pytest.mark.parametrize("integration", ["auto", "laplace"])
@pytest.mark.parametrize("predictors", [1, 3])
def test_with_large_counts_an_sds_upper_limit_is_remls(fit, predictors, integration):
    """The groups' log means are then known, and it is that of a linear model's residual variance."""
    rng, groups = np.random.default_rng(0), 7
    design, logs = np.c_[np.ones(groups), rng.normal(size=(groups, predictors))], rng.normal(8, 0.5, groups)
    site, names = np.arange(groups).repeat(4), list("abc"[:predictors])
    data = {
        "y": np.round(np.exp(logs))[site],
        "site": site,
        **dict(zip(names, design[site, 1:].T, strict=True)),
    }
    found = fit(f"y ~ {' + '.join(names)} + (1 | site)", data=data, integration=integration)
    df, (squares,) = groups - 1 - predictors, np.linalg.lstsq(design, logs)[1]
    ratio = optimize.brentq(lambda r: df * (np.log(r) + 1 / r - 1) - stats.chi2.isf(0.05, 1), 1, 100)
    high = found.sd_interval(found.random[0], 0, Progress())[1]
    assert high == pytest.approx(np.sqrt(ratio * squares / df), rel=0.01)


def test_the_limits_of_a_correlation_are_too(fit):
    found = fit("sloped ~ x + (x | site)")
    for r in found.correlation_interval(found.random[0], 1, Progress()):

        def loss(p, r=r):
            return -sloped([*p[:3], r * p[3], np.sqrt(1 - r * r) * p[3]]).sum()

        best = optimize.minimize(loss, [*found.parameters[:2], 0.8, 0.4], tol=0.01)
        assert found.loglik + best.fun == pytest.approx(1.9207, abs=0.01)


def test_modes_and_the_prediction_for_a_fitted_group(fit):
    found = fit("poisson ~ x + (1 | site)")
    (b0, b1, sd), y, x = found.parameters, DATA["poisson"][:SIZE], X[:SIZE]

    def mode(p):
        return optimize.brentq(lambda b: np.sum(y - np.exp(p[0] + p[1] * x + b)) - b / p[2] ** 2, -9, 9)

    effect, modes = mode(found.parameters), found.modes(found.random[0])
    variance = 1 / (np.exp(b0 + b1 * x + effect).sum() + sd**-2)
    assert (modes.values[0, 0], modes.se[0, 0]) == pytest.approx((effect, np.sqrt(variance)), abs=1e-5)
    assert found.predictive().mean()[:SIZE] == pytest.approx(np.exp(b0 + b1 * x + effect), rel=1e-5)

    made = predict(found, Frame(2, {"x": np.ones(2), "site": np.array([0.0, 99])}), Progress())
    seen = approx_fprime(found.parameters, lambda p: p[0] + p[1] + mode(p), centered=True)
    errors = found.errors(np.array([seen, [1, 1, sd]])).se  # Booth and Hobert (1998), and the lognormal mean
    assert made.mean == pytest.approx(np.exp(b0 + b1 + np.array([effect, sd**2 / 2])), rel=1e-5)
    assert made.se / made.mean == pytest.approx(np.sqrt(errors**2 + [variance, 0]), rel=1e-4)


def test_an_unseen_group_has_the_population_s_distribution(fit):
    found = fit("zip ~ x + (1 | site) | (1 | site)", "zi-poisson")
    b0, b1, odds, sd, zero_sd = found.parameters
    rows, counts = found.predictive(Frame(1, {"x": np.array([2.0])})), np.arange(4000.0)
    share = WEIGHTS @ special.expit(odds + zero_sd * GRID)
    pmf = (1 - share) * WEIGHTS @ stats.poisson.pmf(counts, np.exp(b0 + 2 * b1 + sd * GRID[:, None]))
    pmf[0] += share
    some = [0, 1, 7, 150]
    assert [rows.pmf(float(y))[0] for y in some] == pytest.approx(pmf[some], rel=1e-4)
    assert [rows.cdf(float(y))[0] for y in some] == pytest.approx(np.cumsum(pmf)[some], abs=1e-6)
    mean = pmf @ counts
    assert (rows.mean()[0], rows.variance()[0]) == pytest.approx((mean, pmf @ (counts - mean) ** 2), rel=1e-3)
    assert rows.quantile(0.9)[0] == np.searchsorted(np.cumsum(pmf), 0.9)


def test_an_effect_is_averaged_over_the_groups_slopes(fit):
    found = fit("sloped ~ x + (x | site)")

    def effect(p):
        loadings = p[2:].reshape(2, 2) @ [np.ones(len(X)), X]
        mean = np.exp(p[0] + p[1] * X + np.sum(loadings**2, axis=0) / 2)
        return np.mean(mean * (p[1] + p[[3, 5]] @ loadings))

    (own,), gradient = (
        marginal_effects(found, Progress()),
        approx_fprime(found.parameters, effect, centered=True),
    )
    assert (own.estimate, own.se) == pytest.approx(
        (effect(found.parameters), float(found.errors(gradient).se)), rel=1e-4
    )


def test_a_simulation_draws_one_effect_for_each_group(fit):
    found, rng = fit("poisson ~ x + (1 | site)"), np.random.default_rng(0)
    frame = Frame(3, {"x": np.zeros(3), "site": np.array([0.0, 0, 1])})
    draw, (b0, _, sd) = found.simulator(frame), found.parameters
    drawn, mean = np.array([draw(rng) for _ in range(6000)]), np.exp(b0 + sd**2 / 2)
    shared = mean * np.expm1(sd**2) / (1 + mean * np.expm1(sd**2))
    assert drawn.mean() == pytest.approx(mean, rel=0.04)
    assert np.corrcoef(drawn.T)[0, 1:] == pytest.approx([shared, 0], abs=0.04)


def test_groups_that_do_not_differ_give_the_plain_fit(regress):
    data = {**DATA, "x": np.tile(X[:SIZE], GROUPS), "y": np.tile(DATA["poisson"][:SIZE], GROUPS)}
    plain, result = (
        regress(data, f, models=("poisson",), se="model") for f in ("y ~ x", "y ~ x + (1 | site)")
    )
    (found,), test = result.fits, result.test("lrt-random", "poisson")
    assert (found.status, found.random[0].sd(0), test.statistic, test.p) == ("boundary", 0, 0, 1)
    assert "“site”" in found.notes[0]
    assert found.loglik == pytest.approx(plain.fits[0].loglik)
    assert found.estimates[1].se == pytest.approx(plain.fits[0].estimates[1].se, rel=1e-3)
    low, high = found.sd_interval(found.random[0], 0, Progress())
    assert low == 0 < high < 0.2


def test_a_perfect_correlation_is_an_edge(fit):
    y = np.round(np.exp(3 + np.linspace(-1, 1, GROUPS)[DATA["site"]] * (1 - 0.3 * X)))
    found = fit("y ~ x + (x | site)", data={**DATA, "y": y})
    assert (found.status, found.random[0].correlation(1)) == ("boundary", pytest.approx(-1))
    assert "correlation of −1" in found.notes[0]


def test_a_hurdle_without_zeros_has_no_sd_in_its_zero_part(fit):
    found = fit("y ~ x + (1 | site)", "hurdle-poisson", {**DATA, "y": DATA["poisson"] + 1})
    count, zero = found.random
    assert (zero.sd(0), found.sd_interval(zero, 0, Progress())) == (None, None)
    assert count.sd(0) > 0.3


def test_groups_that_are_all_zeros_or_none_have_no_finite_sd(fit):
    found = fit(
        "y ~ x + (1 | site)", "hurdle-poisson", {**DATA, "y": (DATA["poisson"] + 1) * (DATA["site"] % 2)}
    )
    assert (found.status, [own.sd(0) is None for own in found.random]) == ("boundary", [False, True])
    assert "“site” are close to all or nothing" in " ".join(found.notes)
    low, high = found.sd_interval(found.random[0], 0, Progress())
    assert low < found.random[0].sd(0) < high < 2  # the other part's has its interval all the same


def test_nested_models_and_separation_are_edges_as_without_groups(regress, fit):
    result = regress(
        {**DATA, "y": np.round(np.exp(2 + 0.3 * X + DATA["site"] / 20))}, "y ~ x + (1 | site)", se="model"
    )
    assert {own.limit.name for own in result.fits if own.name in ("nb2", "zi-poisson", "zi-nb2")} == {
        "poisson"
    }
    data = {
        **DATA,
        "y": DATA["poisson"] * (DATA["wave"] > 0),
        "first": 1.0 * (DATA["wave"] == 0),
        "twice": 2 * X,
    }
    rest = {name: values[DATA["wave"] > 0] for name, values in data.items()}
    for integration in ("auto", "laplace"):
        found = fit("y ~ x + first + twice + (1 | site)", data=data, integration=integration)
        without = fit("y ~ x + (1 | site)", data=rest, integration=integration)
        assert [own.state for own in found.estimates] == ["regular", "regular", "edge", "collinear"]
        assert found.loglik == pytest.approx(without.loglik, abs=1e-3)
        assert found.estimates[1].se == pytest.approx(without.estimates[1].se, rel=1e-3)


@pytest.mark.parametrize("terms", ["(x | site)", "(1 | site) + (1 | wave)"])
def test_frequency_weights_are_repeated_rows(fit, terms):
    times = 1 + np.arange(len(X)) % 3
    weighted = fit(f"crossed ~ x + {terms}", "nb2", {**DATA, "times": times}, weights="times")
    repeated = fit(
        f"crossed ~ x + {terms}", "nb2", {name: values.repeat(times) for name, values in DATA.items()}
    )
    assert weighted.loglik == pytest.approx(repeated.loglik, abs=1e-4)
    assert weighted.estimates[1].se == pytest.approx(repeated.estimates[1].se, rel=1e-3)


@pytest.mark.parametrize(("terms", "rows"), [("(1 | site)", 100), ("(1 | site/half)", 1500)])
def test_blocks_and_a_start_from_a_subsample_change_nothing(fit, monkeypatch, terms, rows):
    whole = fit(f"nested ~ x + {terms}", "nb2")
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", rows)
    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", 60)
    monkeypatch.setattr(likelihood, "BLOCK_ROWS", 60)  # so the first step is by the coarsest rule
    pieces = fit(f"nested ~ x + {terms}", "nb2")
    assert pieces.loglik == pytest.approx(whole.loglik, abs=1e-3)
    assert pieces.predictive().mean() == pytest.approx(whole.predictive().mean(), rel=1e-3)


def test_the_tests_of_a_mixed_model(regress):
    result, plain = (
        regress(DATA, f"nb2 ~ x{terms}", models=("nb2", "nb1"), se="model") for terms in (" + (1 | site)", "")
    )
    test, ratio = result.test("lrt-random", "nb2"), 2 * (result.fits[0].loglik - plain.fits[0].loglik)
    assert (test.term, test.statistic, test.p) == (
        "site",
        pytest.approx(ratio),
        pytest.approx(stats.chi2.sf(ratio, 1) / 2),
    )
    gaps = np.bincount(DATA["site"], np.subtract(*(own.logliks(Progress()) for own in result.fits)))
    assert result.test("vuong", "nb2", "nb1").statistic == pytest.approx(
        gaps.mean() / gaps.std() * GROUPS**0.5
    )
    crossed = regress(DATA, "crossed ~ x + (1 | site) + (1 | wave)", models=("nb2", "nb1"), se="model")
    assert not crossed.test("vuong", "nb2", "nb1")


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("(1 | same)", "“same” has one value"),
        ("(level | site)", "“level” does not vary within any group"),
        ("(C(wave) | site)", r"use \(1 \| site/wave\)"),
        ("(1 | site) + (1 | level)", "mark out the same groups"),
        ("(x + twice | site)", "collinear"),
        ("(1 | site) + fe(wave)", "cannot be in one model"),
        ("(1 | site) + (1 | wave)", "8 groups of “wave” must be fitted together, and the limit is 5"),
    ],
)
def test_a_term_that_cannot_be_fitted_is_named(fit, monkeypatch, terms, cause):
    monkeypatch.setattr(blocks, "MOST_DENSE_GROUPS", 5)
    data = {**DATA, "same": 0 * X, "level": DATA["site"] / 2, "twice": 2 * X}
    with pytest.raises(InputError, match=cause):
        fit(f"poisson ~ x + {terms}", data=data)


def test_a_mixed_fit_can_be_cancelled(fit):
    estimator, progress = fit("nb2 ~ x + (1 | site)").estimator, Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        fit_model(estimator, MODELS["nb1"], progress)


def test_screening_the_starts_keeps_a_maximum_that_the_usual_start_misses(fit, monkeypatch):
    rng, site = np.random.default_rng(7), DATA["site"]
    x = rng.normal(size=len(site))
    y = rng.poisson(np.exp(0.5 + 0.3 * x + rng.normal(0, 0.5, GROUPS)[site]))
    data = {"site": site, "x": x, "y": y * (rng.logistic(size=len(x)) > 3 * np.abs(x) - 5)}  # at both ends

    def loglik():
        return fit("y ~ x + (1 | site) | x", "zi-poisson", data).loglik

    screened = loglik()
    monkeypatch.setattr(likelihood.Marginal, "shortlist", lambda self, starts, *_: starts)
    assert screened == pytest.approx(loglik(), abs=1e-3)
    monkeypatch.setattr(likelihood.Marginal, "shortlist", lambda *_: [])
    assert screened > loglik() + 1


def test_a_rule_that_passed_its_check_by_chance_is_refined_at_the_top(fit, monkeypatch):
    right = fit("poisson ~ x + (1 | site)")
    monkeypatch.setattr(quadrature.Quadrature, "_sufficient", lambda *_: (0,))
    misled = fit("poisson ~ x + (1 | site)")
    assert misled.likelihood.integrals[0]._levels > (0,)
    assert misled.parameters[:2] == pytest.approx(right.parameters[:2], abs=1e-3)


@pytest.mark.parametrize("terms", ["(1 | site)", "(1 | site) + (1 | wave)"])
def test_the_null_model_of_tallied_rows_is_that_of_all_rows(fit, terms):
    data = {**DATA, "w": 1 + DATA["wave"] % 3}
    whole = fit(f"nb2 ~ x + {terms}", "nb2", data, weights="w")
    null = fit_model(whole.estimator.null, whole.model, Progress())
    assert null.loglik == pytest.approx(fit(f"nb2 ~ 1 + {terms}", "nb2", data, weights="w").loglik, abs=1e-3)
