"""The same models in R and Stata."""

from collections.abc import Iterator

from engine.analyses.regression.code.r import RScript
from engine.analyses.regression.code.script import DATA_FILE
from engine.analyses.regression.code.stata import StataScript
from engine.analyses.regression.run import RegressionResult
from engine.progress import Progress
from engine.report.document import Block, Code, Notice, Paragraph


def script_blocks(result: RegressionResult, progress: Progress) -> Iterator[Block]:
    yield Paragraph(
        f"Save the data as {DATA_FILE} with File ▸ Export data (or --export), and run a script in the same "
        "folder. That file holds your edits and your filter, so the scripts use the same rows and values as "
        "this analysis. Column names are reduced to plain letters, digits and underscores."
    )
    if result.spec.time or result.spec.holdout_last:
        text = (
            "The file marks the fitted rows and holds any lags, trend and seasons, so export it while these "
            "results are up to date. The scripts fit the models; they do not predict or forecast."
        )
        if result.spec.se == "newey-west":
            text += " They print model-based standard errors, not Newey–West ones."
        yield Notice(text)
    if any(fit.integration == "quadrature" for fit in result.fits):
        yield Notice(
            "R’s glmmTMB approximates the likelihood by Laplace’s method, so its estimates differ a little "
            "from these, and more where groups have few events. To see its numbers here, set Integration to "
            "Laplace."
        )
    if result.spec.se == "auto":
        yield Notice(
            "The scripts fit the same models, with textbook standard errors, since R and Stata lack the "
            "automatic ones. Under Standard errors, choose another kind to see matching numbers here."
        )
    yield Code("R", RScript(result, progress).text())
    yield Code(
        "Stata (not tested in Stata: check the log-likelihoods in its comments)",
        StataScript(result, progress).text(),
    )
