"""Example data, each with an analysis that is ready to run.

The first window lists these, so nothing heavy is imported until one is opened.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.validation.spec import ValidationSpec
from engine.labels import Label
from engine.options import Spec
from engine.report.presentation import Presentation

if TYPE_CHECKING:
    from engine.data.dataset import Dataset


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    credit: str
    spec: Spec
    function: str
    """The one in `example_data` that gives the columns."""
    units: tuple[tuple[str, str], ...] = ()

    @property
    def presentation(self) -> Presentation:
        return Presentation(columns=tuple((name, Label(unit=unit)) for name, unit in self.units))

    def load(self) -> Dataset:
        import numpy as np

        from engine.analyses import example_data
        from engine.data.dataset import Dataset

        columns = getattr(example_data, self.function)()
        return Dataset(self.title, columns, np.arange(len(columns[0].values)) + 2, notes=(self.credit,))


EXAMPLES = (
    Example(
        "Doctor visits",
        "Do people see a doctor less when they pay more? 20,190 person-years with many zeros.",
        "The data are from the RAND Health Insurance Experiment, as used by Cameron and Trivedi (2005) "
        "and shipped with statsmodels. They are in the public domain.",
        RegressionSpec(formula="visits ~ coinsurance + deductible + health + diseases + limitation"),
        "doctor_visits",
    ),
    Example(
        "Bees in meadows",
        "Repeated sites: do flower strips bring more bees? Eight simulated surveys in each of 24 meadows.",
        "The data are simulated from a negative binomial model with a random intercept for each meadow "
        "(standard deviation 0.6). A flower strip multiplies the rate by 1.8.",
        RegressionSpec(formula="bees ~ margin + temperature + wind + (1 | meadow)", exposure="minutes"),
        "bees",
        (("temperature", "°C"),),
    ),
    Example(
        "Bicycles on a bridge",
        "Would machine learning predict better? 1,500 simulated counts with rush hours.",
        "These data are simulated. Air pressure has no effect in them.",
        ValidationSpec(
            formula="bicycles ~ hour + day + weather + temperature + pressure", exposure="minutes"
        ),
        "bicycles",
        (("temperature", "°C"), ("pressure", "hPa")),
    ),
    Example(
        "Asthma admissions",
        "Counts over time: six simulated years of weeks, with a lag, a seasonal wave and a forecast.",
        "The data are simulated from a negative binomial model with one lag, and describe no real hospital. "
        "The last 13 weeks have a usual temperature and no count, for the forecast.",
        RegressionSpec(
            formula="admissions ~ temperature",
            models=("poisson", "nb2"),
            time="week",
            lags=(1,),
            waves=1,
            holdout_last=26,
            forecast=13,
        ),
        "asthma_admissions",
        (("temperature", "°C"),),
    ),
    Example(
        "Reading times",
        "Which distribution suits the time spent on a page? Simulated visits to 40 articles.",
        "These data are simulated: from a Weibull for every fifth article, and a lognormal for the others.",
        DistributionSpec(column="seconds", by="article"),
        "reading_times",
    ),
)
