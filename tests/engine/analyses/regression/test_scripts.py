import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.regression.code.r import RScript
from engine.analyses.regression.code.script import DATA_FILE
from engine.analyses.regression.code.stata import StataScript, stata_text
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.run import result_columns
from engine.data.dataset import Column, Dataset, Kind
from engine.data.export import export_data
from engine.progress import Progress

LEVELS = ('=1+1"); quit(status = 9) #', "$HOME `x' \\", "NA", "Zürich 北 🙂")
FORMULA = "`no. of visits` ~ `if` * größe + log(dose) + seen + C(ward) | `if`"
AWKWARD = RegressionSpec(
    formula=FORMULA, se="model", exposure="v1", references=(("if", LEVELS[0]), ("ward", "10"))
)
# .ci/install-packages installs R, so on Linux a run with CI=true fails without it.
_R_IS_REQUIRED = os.environ.get("CI") == "true" and sys.platform == "linux"
needs_r = pytest.mark.skipif(not (_R_IS_REQUIRED or shutil.which("Rscript")), reason="R is not on the path")


@pytest.fixture(scope="module")
def dataset():
    """Filtered, with gaps, and with names and levels that would break a careless script."""
    rng, n = np.random.default_rng(3), 260
    group, size = rng.integers(4, size=n), rng.normal(size=n)
    exposure, dose = rng.uniform(1, 3, n), rng.uniform(0.5, 4, n)
    mu = exposure * np.exp(0.8 + 0.3 * size + 0.2 * group) * dose**0.3
    y = rng.negative_binomial(3, 3 / (3 + mu)) * (rng.random(n) > 0.3)
    size[:7] = np.nan
    columns = (
        Column("no. of visits", Kind.COUNT, y.astype(float)),
        Column("if", Kind.CATEGORY, group.astype(float), LEVELS),
        Column("größe", Kind.NUMBER, size),
        Column("dose", Kind.NUMBER, dose),
        Column("seen", Kind.DATE, rng.integers(-8, 8, n) / 2),
        Column("ward", Kind.COUNT, rng.choice([2.0, 10.0, 11.0], n)),
        Column("v1", Kind.NUMBER, exposure),
        Column("times", Kind.COUNT, rng.integers(3, size=n).astype(float)),
        Column("home\nquit()", Kind.COUNT, rng.integers(40, size=n).astype(float)),
    )
    return Dataset("messy.xlsx", columns, np.arange(n) + 2, included=np.arange(n) % 9 > 0)


def from_r(result, folder):
    """For each model: its log-likelihood, and its coefficients' absolute values and errors."""
    export_data(result.dataset, result_columns(result, Progress()), folder / DATA_FILE, Progress())
    report = """
for (name in ls(pattern = "^fit_")) {
  fit <- get(name)
  table <- coef(summary(fit))
  if (is.list(table)) table <- do.call(rbind, table)
  table <- table[rownames(table) != "Log(theta)", , drop = FALSE]
  se <- if (exists(paste0("se_", name))) get(paste0("se_", name))[seq_len(nrow(table))] else table[, 2]
  cat("\\nRESULT", name, sprintf("%.10g", c(logLik(fit), abs(table[, 1]), se)), "\\n")
}"""
    (folder / "script.R").write_text(RScript(result).text() + report, encoding="ascii")
    run = subprocess.run(
        ["Rscript", "script.R"],
        cwd=folder,
        capture_output=True,
        env=os.environ | {"LC_ALL": "C"},
        check=False,
    )
    assert run.returncode == 0, run.stderr.decode(errors="replace")
    lines = re.findall(r"^RESULT fit_(\S+) (.*)", run.stdout.decode(errors="replace"), re.MULTILINE)
    return {name.replace("_", "-"): np.array(numbers.split(), float) for name, numbers in lines}


@needs_r
@pytest.mark.parametrize(
    "changes",
    [
        {"models": ("poisson", "nb2", "nb1", "genpois", "zi-poisson", "zi-nb2", "hurdle-nb2", "hurdle-nb1")},
        {"models": ("poisson", "zi-nb2"), "weights": "times", "se": "robust"},
        {"models": ("poisson", "hurdle-nb2"), "weights": "times", "cluster": "home\nquit()"},
        {"models": ("poisson", "zi-nb2"), "weights": "times", "weight_kind": "sampling", "se": "robust"},
        {"models": ("zi-nb2", "hurdle-poisson"), "link": "probit"},
        {"models": ("poisson", "nb1", "zi-nb2"), "dispersion": "log(dose)"},
        {"models": ("zi-poisson", "hurdle-poisson"), "link": "probit", "cluster": "home\nquit()"},
    ],
    ids=["families", "robust", "clustered", "sampling", "probit", "dispersion", "probit-clustered"],
)
def test_r_gives_our_numbers(dataset, changes, tmp_path):
    result = run_regression(dataset, replace(AWKWARD, **changes), Progress())
    theirs = from_r(result, tmp_path)
    assert set(theirs) == set(changes["models"])
    for fit in result.fits:
        loglik, (sizes, errors) = theirs[fit.name][0], np.split(theirs[fit.name][1:], 2)
        assert loglik == pytest.approx(fit.loglik, abs=1e-4), fit.name
        # R orders levels by its locale, so the coefficients are matched by size.
        assert sorted(sizes) == pytest.approx(sorted(abs(e.estimate) for e in fit.estimates), abs=1e-3), (
            fit.name
        )
        assert sorted(errors) == pytest.approx(sorted(e.se for e in fit.estimates), rel=2e-3), fit.name


@needs_r
def test_r_fits_truncated_and_com_poisson_models_around_a_collinear_term(regress, study, tmp_path):
    data = {"y": study["under"][:80] + 1, "x": study["x"][:80], "twice": 2 * study["x"][:80]}
    result = regress(data, "y ~ x + twice", models=("cmp", "zt-poisson", "zt-cmp"))
    logliks = {name: numbers[0] for name, numbers in from_r(result, tmp_path).items()}
    assert set(logliks) == {"cmp", "zt-poisson", "zt-cmp"}
    assert logliks == pytest.approx({fit.name: fit.loglik for fit in result.fits}, abs=1e-4)


@needs_r
@pytest.mark.parametrize(
    "options",
    [
        {"lags": (1, 3), "predictor_lags": (("x", 2),), "holdout_last": 20, "se": "robust"},
        {"trend": True, "season": True, "period": 7, "exposure": "dose"},
        {"waves": 2, "period": 30, "holdout_last": 20},
        {"intervention": "Jan 2030", "lags": (1,)},
    ],
    ids=["lags", "seasons", "waves", "intervention"],
)
def test_r_gives_our_numbers_over_time(regress, study, options, tmp_path):
    times = np.random.default_rng(0).permutation(620)[:600]  # out of order, and with gaps
    if "intervention" in options:  # glmmTMB's Hessian is by differences, and is coarse for slopes per step
        times = (2000 + times // 12) * 100 + times % 12 + 1
    result = regress(
        study | {"t": times}, "zinb ~ x + group", models=("poisson", "zinb"), time="t", **options
    )
    theirs = from_r(result, tmp_path)
    assert set(theirs) == {"poisson", "zi-nb2"}
    for fit in result.fits:
        loglik, (_, errors) = theirs[fit.name][0], np.split(theirs[fit.name][1:], 2)
        assert loglik == pytest.approx(fit.loglik, abs=1e-4), fit.name
        assert sorted(errors) == pytest.approx(sorted(e.se for e in fit.estimates), rel=2e-3), fit.name


@pytest.fixture(scope="module")
def grouped():
    rng, n = np.random.default_rng(5), 480
    site, year, x = np.arange(n) // 12, rng.integers(8, size=n), rng.normal(size=n)
    plot = np.arange(n) % 3
    eta = 0.9 + rng.normal(0, 0.6, 40)[site] + (0.3 + rng.normal(0, 0.4, 40)[site]) * x
    eta += rng.normal(0, 0.4, 8)[year] + rng.normal(0, 0.5, 120)[3 * site + plot]
    y = rng.poisson(np.exp(eta) * rng.gamma(4, 1 / 4, n)) * (rng.random(n) > 0.2)
    return {"y": y, "x": x, "the site": site, "year": year, "plot": plot, "hours": rng.uniform(1, 2, n)}


@needs_r
@pytest.mark.parametrize(
    ("terms", "models"),
    [
        ("(1 | `the site`)", ("poisson", "zi-nb2", "hurdle-poisson")),
        ("(x | `the site`)", ("nb2",)),
        ("(1 | `the site`/plot) + (1 | year)", ("poisson",)),
    ],
)
def test_glmmtmb_prints_the_log_likelihood_that_the_script_promises(
    regress, grouped, terms, models, tmp_path
):
    result = regress(grouped, f"y ~ x + {terms}", models=models, exposure="hours")
    promised = re.findall(r"should be (-[\d.]+\d)", RScript(result).text())
    theirs = from_r(result, tmp_path)
    assert [theirs[name][0] for name in models] == pytest.approx(list(map(float, promised)), abs=2e-3)


@pytest.mark.parametrize(
    ("terms", "command"),
    [
        ("(1 | year)", "menbreg y x, offset(cw_offset) || year:, intpoints(25)"),
        ("(x | `the site`)", "|| the_site: x, covariance(unstructured) intpoints(25)"),
        ("(1 | `the site`/plot)", "|| the_site: || cw_the_site_plot:, intmethod(laplace)"),
        ("(1 | `the site`) + (1 | year)", "|| _all: R.year || the_site:, intmethod(laplace)"),
    ],
)
def test_stata_gets_an_equation_for_each_random_term(regress, grouped, terms, command):
    assert (
        command in StataScript(regress(grouped, f"y ~ x + {terms}", models=("nb2",), exposure="hours")).text()
    )


def test_users_text_never_enters_a_script_as_it_is(dataset):
    spec = replace(AWKWARD, models=("poisson",), cluster="home\nquit()", references=(("if", LEVELS[1]),))
    result = run_regression(dataset, spec, Progress())
    r, stata = RScript(result).text(), StataScript(result).text()
    assert (r + stata).isascii()
    assert "quit()" not in r + stata
    assert r'ref = "$HOME `x' + r"' \U{5c}" in r
    assert "$" not in stata
    assert re.findall("`.*?'", stata) == ["`r(min)'"] * 2


def test_stata_text_escapes_what_stata_would_expand():
    assert stata_text("Low (1-5)") == '"Low (1-5)"'
    assert stata_text('$a"🙂') == r'ustrunescape("\u0024a\u0022\U0001f642")'


def test_stata_commands_carry_every_option(dataset):
    spec = RegressionSpec(
        formula="`no. of visits` ~ C(ward):dose | größe",
        models=("nb1", "zinb", "hurdle-poisson", "cmp"),
        exposure="v1",
        weights="times",
        link="probit",
        se="robust",
    )
    lines = StataScript(run_regression(dataset, spec, Progress())).text().splitlines()
    terms, weights, options = (
        "no_of_visits ibn.ward#c.dose",
        "[fweight = times]",
        "offset(cw_offset) vce(robust)",
    )
    assert f"nbreg {terms} {weights}, dispersion(constant) {options}" in lines
    assert f"zinb {terms} {weights}, inflate(groe) probit {options}" in lines
    assert f"probit cw_zero groe cw_offset {weights}, vce(robust)" in lines
    assert f"tpoisson {terms} if no_of_visits > 0 {weights}, {options}" in lines
    assert {"generate double cw_offset = ln(x_v1)", 'keep if v10 == "1"'} <= set(lines)
    assert "* CMP has no built-in command." in lines
