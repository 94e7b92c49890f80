"""Other programs' fits of the benchmark model: seconds for the fit with its errors, and the log-likelihood.

glum is timed if it is installed, and R's packages if Rscript is on the PATH and has them.
"""

import importlib.util
import shutil
import subprocess
import time
import warnings
from pathlib import Path

import pandas as pd
import statsmodels.api as sm
from scipy import stats

from tests.benchmarks.tables import NUMBERS


def _matrices(path):
    table = pd.read_csv(path)
    slopes = pd.get_dummies(table[[*NUMBERS, "g"]], drop_first=True, dtype=float).to_numpy()
    return table.y.to_numpy(), slopes, sm.add_constant(slopes[:, :2])


def statsmodels_fit(path, model):
    y, slopes, zero = _matrices(path)
    count = sm.add_constant(slopes)
    plain = {"poisson": sm.Poisson, "nb2": sm.NegativeBinomial}
    inflated = {"zi-poisson": sm.ZeroInflatedPoisson, "zi-nb2": sm.ZeroInflatedNegativeBinomialP}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        began = time.perf_counter()
        built = plain[model](y, count) if model in plain else inflated[model](y, count, exog_infl=zero)
        fit = built.fit(maxiter=500, disp=False)
    return time.perf_counter() - began, fit.llf


def glum_fit(path, model):
    if not importlib.util.find_spec("glum"):
        return None
    from glum import GeneralizedLinearRegressor

    y, slopes, _ = _matrices(path)
    began = time.perf_counter()
    fit = GeneralizedLinearRegressor(family=model, alpha=0, gradient_tol=1e-7).fit(slopes, y)
    fit.covariance_matrix(slopes, y, robust=False, dispersion=1)
    return time.perf_counter() - began, stats.poisson.logpmf(y, fit.predict(slopes)).sum()


def r_fit(package, path, model, *call):
    if not (rscript := shutil.which("Rscript")):
        return None
    script = Path(__file__).with_suffix(".R")
    done = subprocess.run(
        [rscript, script, path, package, model, *call], capture_output=True, encoding="utf-8"
    )
    return tuple(map(float, done.stdout.split())) if done.returncode == 0 else None


def peer_fit(peer, path, model):
    """None if the peer is not installed."""
    if peer in ("statsmodels", "glum"):
        return (statsmodels_fit if peer == "statsmodels" else glum_fit)(path, model)
    return r_fit(peer, path, model)
