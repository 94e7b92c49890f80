"""Whatever the formula, the scripts' terms make the model that was fitted."""

import os
import re
import subprocess

import numpy as np
import pytest
import statsmodels.api as sm

from engine.analyses.regression.code.r import RScript
from engine.analyses.regression.code.script import DATA_FILE
from engine.analyses.regression.code.stata import StataScript
from engine.analyses.run import result_columns
from engine.data.export import export_data
from engine.progress import Progress
from tests.engine.analyses.regression.test_scripts import from_r, needs_r

FACTORS = ["g", "h", "C(k)", "x", "log(w)", "spline(z)"]
KNOWN = [
    "g:x + g:h",
    "0 + g:h",
    "g:h",
    "0 + x:g + h",
    "g * C(k)",
    "spline(z):g",
    "x:only + g",
    "0 + spline(z, 5)",
]


@pytest.fixture(scope="module")
def data():
    """One cell of g by k is empty."""
    rng, n = np.random.default_rng(5), 900
    g, k = rng.choice(["a", "b", "c"], n), rng.choice([2, 10, 11], n)
    table = {"g": g, "h": rng.choice(["u", "v"], n), "k": np.where((g == "c") & (k == 11), 2, k)}
    table |= {"x": rng.normal(size=n), "w": rng.uniform(1, 9, n), "z": rng.gamma(3, size=n) - 1}
    mean = np.exp(1.5 + 0.3 * table["x"] + 0.3 * (g == "b") * (table["h"] == "v") + 0.3 * np.sin(table["z"]))
    return table | {"y": rng.poisson(mean), "only": np.full(n, "one")}


def random_formulas(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        terms = [
            rng.choice([":", "*"], p=[0.75, 0.25]).join(
                rng.choice(FACTORS, rng.integers(1, 4), replace=False)
            )
            for _ in range(rng.integers(1, 5))
        ]
        yield " + ".join(terms) + rng.choice(["", " - 1"], p=[0.6, 0.4])


@needs_r
def test_r_fits_our_model_for_random_formulas(regress, data, tmp_path):
    formulas = [*KNOWN, *random_formulas(80)]
    results = [regress(data, f"y ~ {terms}", models=("poisson",), rivals=False) for terms in formulas]
    export_data(results[0].dataset, result_columns(results[0], Progress()), tmp_path / DATA_FILE, Progress())
    report = 'cat("\\nRESULT", sprintf("%.10g", logLik(fit_poisson)), length(coef(fit_poisson)), "\\n")\n'
    (tmp_path / "all.R").write_text(
        "".join(RScript(one).text() + report for one in results), encoding="ascii"
    )
    run = subprocess.run(
        ["Rscript", "all.R"], cwd=tmp_path, capture_output=True, env=os.environ | {"LC_ALL": "C"}, check=False
    )
    assert run.returncode == 0, run.stderr.decode(errors="replace")
    lines = re.findall(r"^RESULT (\S+) (\S+)", run.stdout.decode(errors="replace"), re.MULTILINE)
    theirs = {
        terms: (float(loglik), int(width)) for terms, (loglik, width) in zip(formulas, lines, strict=True)
    }
    for terms, result in zip(formulas, results, strict=True):
        fit = result.fits[0]
        assert theirs[terms][0] == pytest.approx(fit.loglik, abs=1e-4), terms
        if "spline" not in terms:
            assert theirs[terms][1] == fit.n_params, terms


@pytest.mark.parametrize("terms", ["g + h + x + g:h + g:x", "0 + g + h", "g:x", "0 + g:h", "g + g:h"])
def test_r_gets_the_formula_as_written_where_it_reads_it_as_we_do(regress, data, terms):
    assert f"glm(y ~ {terms}," in RScript(regress(data, f"y ~ {terms}", models=("poisson",))).text()


@pytest.mark.parametrize(
    ("terms", "command"),
    [
        ("0 + g:h", "poisson y ibn.g#ibn.h, noconstant"),
        ("g:x + g:h", "poisson y ibn.g#c.x ibn.g#ibn.h"),
        ("g * h", "poisson y i.g i.h i.g#i.h"),
        ("spline(z, 2) * h", "poisson y cw_s1_z cw_s2_z i.h c.(cw_s1_z cw_s2_z)#i.h"),
    ],
)
def test_stata_keeps_the_levels_that_we_keep(regress, data, terms, command):
    assert command in StataScript(regress(data, f"y ~ {terms}", models=("poisson",))).text().splitlines()


def stata_spline(result, z):
    """The variables that the do-file generates."""
    expressions = re.findall(r"generate double cw_s\d_z = (.*)", StataScript(result).text())
    return np.column_stack([eval(own.replace("^", "**"), {"max": np.maximum, "z": z}) for own in expressions])


def test_without_an_intercept_a_spline_starts_from_its_lowest_value_as_in_r(regress, data):
    result = regress(data, "y ~ 0 + spline(z, 5)", models=("poisson",))
    columns = stata_spline(result, data["z"])
    assert columns[data["z"].argmin()] == pytest.approx(0, abs=1e-12)
    theirs = sm.GLM(data["y"], columns, sm.families.Poisson()).fit()
    assert theirs.llf == pytest.approx(result.fits[0].loglik, abs=1e-5)


@needs_r
def test_both_scripts_give_our_coefficients_beside_a_spline(regress, data, tmp_path):
    result = regress(data, "y ~ spline(z) * h", models=("poisson",))
    ours = [own.estimate for own in result.fits[0].estimates if "spline" not in own.term]
    assert from_r(result, tmp_path)["poisson"][[1, 5]] == pytest.approx(np.abs(ours), abs=1e-6)
    curve, level = stata_spline(result, data["z"]), (data["h"] == "v")[:, None]
    columns = np.hstack([np.ones_like(level), level, curve, curve * level])
    assert sm.GLM(data["y"], columns, sm.families.Poisson()).fit().params[:2] == pytest.approx(ours)


@needs_r
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ spline(z) + g:x + g:h | spline(x)", {"models": ("nb2", "hurdle-poisson")}),
        ("y ~ spline(z) + g * C(k) | 0 + g:h", {"models": ("hurdle-poisson",), "link": "probit"}),
        ("y ~ spline(z) + (1 | k)", {"models": ("poisson",), "integration": "laplace"}),
        ("y ~ spline(z)", {"models": ("nb2",), "dispersion": "spline(x) + g:h"}),
    ],
    ids=["glmmTMB", "pscl", "mixed", "dispersion"],
)
def test_r_s_packages_read_the_terms_alike(regress, data, formula, options, tmp_path):
    spread = np.random.default_rng(1).geometric(0.4, len(data["y"])) - 1
    result = regress(data | {"y": data["y"] * spread}, formula, rivals=False, **options)
    theirs = {name: numbers[0] for name, numbers in from_r(result, tmp_path).items()}
    assert theirs == pytest.approx({fit.name: fit.loglik for fit in result.fits}, abs=2e-3)
