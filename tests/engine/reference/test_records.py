"""The JSON of each command holds every value that R worked out for it."""

import pytest

IDENTITY = ("name", "models", "part", "term", "group", "column", "level", "base")
LIKELIHOODS = ("loglik", "aic", "bic")


def identity(entry):
    return {key: entry[key] for key in IDENTITY if key in entry} if isinstance(entry, dict) else {}


def assert_holds(ours, theirs, path=("record",)):
    """Ours may have more fields and more named entries, in any order."""
    if isinstance(theirs, dict):
        for key, value in theirs.items():
            assert_holds(ours[key], value, (*path, key))
    elif isinstance(theirs, list) and identity(theirs[0]):
        for entry in theirs:
            matches = [own for own in ours if identity(entry).items() <= identity(own).items()]
            assert len(matches) == 1, (*path, identity(entry))
            assert_holds(matches[0], entry, (*path, identity(entry)))
    elif isinstance(theirs, list):
        for own, entry in zip(ours, theirs, strict=True):
            assert_holds(own, entry, path)
    elif isinstance(theirs, str):
        assert ours == theirs, path
    elif path[-1] in LIKELIHOODS:
        assert ours == pytest.approx(theirs, abs=1e-5), path
    elif path[-1] in ("p", "difference_p"):  # far in a tail, p magnifies the error of its statistic
        assert ours == pytest.approx(theirs, rel=2e-4 if theirs > 1e-3 else 2e-2, abs=1e-14), path
    else:
        assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-5), path


def test_fit(countwise, case):
    assert_holds(countwise("fit", *case["arguments"]).record, case["record"])


def test_validate(countwise, reference):
    models = "poisson,nb2,zi-poisson,zi-nb2"
    found = countwise("validate", "y ~ x + g | z", "--models", models, "--holdout-last", "40")
    assert_holds(found.record["scores"], reference["validation"])


def test_distributions(countwise, reference):
    assert_holds(countwise("distributions", "length", "--by", "g").record, reference["distributions"])


def test_a_lag_is_the_log_of_the_last_count_and_whether_it_was_zero(countwise, reference):
    found = countwise("fit", "series ~ x", "--models", "nb2", "--time", "step", "--lags", "1")
    assert_holds(found.record, {"n": 239, "models": [{"loglik": reference["series"]["lagged_loglik"]}]})


def test_the_bootstrap_p_is_within_chance_of_rs(countwise, reference):
    options = ("--models", "poisson,zki-poisson", "--k", "8", "--bootstrap", "499")
    tests, theirs = countwise("fit", "mild ~ x + g | 1", *options).record["tests"], reference["bootstrap"]
    (ours,) = (test for test in tests if test["null"] == "bootstrap")
    se = (theirs["p"] * (1 - theirs["p"]) * (1 / 499 + 1 / 2000)) ** 0.5
    assert 0.1 < theirs["p"] < 0.9  # or a wrong null distribution would give the same p
    assert ours["statistic"] == pytest.approx(theirs["statistic"], abs=1e-4)
    assert ours["p"] == pytest.approx(theirs["p"], abs=3 * se)
