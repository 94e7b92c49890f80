import argparse
from dataclasses import dataclass

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.spec import RegressionSpec
from engine.cli.flags import add_flags, given_values
from engine.formula.parser import parse_formula
from engine.options import Group, column_option, option


@dataclass(frozen=True, kw_only=True)
class Extended(RegressionSpec):
    panel: str | None = column_option(Group.MODEL, "Panel", "extra", flags=("--panel", "--unit"), help="")
    shape: str = option("auto", Group.MODEL, "Shape", "extra", choices={"auto": "Auto", "flat": "Flat"})
    as_typed: bool = option(False, Group.OUTPUT, "As typed", "extra")


def test_a_declared_option_gets_its_flag():
    parser = argparse.ArgumentParser()
    add_flags(parser, Extended)
    typed = parser.parse_args(["y ~ x", "--unit", "site", "--shape", "flat", "--as-typed", "--k", "0"])
    expected = Extended(formula="y ~ x", panel="site", shape="flat", as_typed=True, k=0)
    assert Extended(**given_values(typed, Extended)) == expected
    assert given_values(parser.parse_args(["y ~ x"]), Extended) == {"formula": "y ~ x"}


def test_columns_are_read_and_renamed_wherever_an_option_names_them():
    spec = Extended(formula="y ~ x", panel="p", predictor_lags=(("r", 1),), references=(("g", "a"),))
    assert parse_formula(spec.formula).columns(spec) == ("y", "x", "r", "p")
    assert spec.with_columns(str.upper) == Extended(
        formula="y ~ x", panel="P", predictor_lags=(("R", 1),), references=(("G", "a"),)
    )
    assert DistributionSpec(column="a", by="b").with_columns(str.upper).role_columns == ("A", "B")


def test_only_clustering_among_the_errors_changes_the_rows():
    spec = RegressionSpec()
    assert set(spec.values(Group.ERRORS)) == {"se", "cluster", "bandwidth"}
    assert spec.values(Group.ERRORS).keys() & spec.values(Group.ROWS | Group.MODEL).keys() == {"cluster"}
