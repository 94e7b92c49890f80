"""What the tables of tests share."""

from collections.abc import Sequence
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.spec import RegressionSpec
from engine.fitting.fit import Fit
from engine.inference.hypotheses.result import Test
from engine.report.document import Cell, Format, Heading, Offer, Row, Table
from engine.structures.catalogue import Model

REPLICATES = 499
MOST_ROWS = 14
P_VALUE = Heading("p", Format.P)
READING = Heading("At the 5% level")


def bootstrap_offer(spec: RegressionSpec, label: str = "Bootstrap") -> Offer:
    hint = f"Finds p by simulating {REPLICATES} data sets from the simpler model and refitting both."
    return Offer(label, replace(spec, bootstrap=REPLICATES), hint)


def tests_named(result: RegressionResult, *names: str) -> list[Test[Model]]:
    return [test for test in result.tests if test.name in names]


def with_design_effects(table: Table, tests: Sequence[Test[Model]]) -> Table:
    """A column before the last p, or before the reading where there are several, if any test needs it."""
    if all(round(test.design_effect, 2) == 1 for test in tests):
        return table
    place = -2 if table.headings[-2] is P_VALUE else -1
    heading = Heading("Design effect", Format.FIXED, "How many times too large χ² is in this study.")
    rows = (
        replace(row, cells=(*row.cells[:place], test.design_effect, *row.cells[place:]))
        for row, test in zip(table.rows, tests, strict=True)
    )
    return replace(
        table, headings=(*table.headings[:place], heading, *table.headings[place:]), rows=tuple(rows)
    )


def joint_cells(test: Test[Model]) -> tuple[Cell, ...]:
    return "Wald" if test.name.startswith("wald") else "Likelihood ratio", test.statistic, test.df, test.p


def joint_test_note(fit: Fit) -> str:
    if fit.covariance.kind == "auto":
        return "p allows for the study’s design as the standard errors do, by Rao and Scott’s F."
    if fit.covariance.is_robust:
        return "Wald tests use the robust covariance, which likelihood ratios would ignore."
    return ""


def model_row(test: Test[Model], if_rejects: str, otherwise: str, is_strong: bool = False) -> Row:
    reading = "Cannot be tested" if test.p is None else if_rejects if test.rejects else otherwise
    cells = (test.models[0].short_label, test.statistic, test.df, test.p, reading)
    return Row(cells, "strong" if is_strong else "plain")
