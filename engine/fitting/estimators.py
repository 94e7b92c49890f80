"""Which estimator a formula calls for."""

from engine.fitting.absorbed.estimator import AbsorbedEffects
from engine.fitting.fit import Estimator
from engine.fitting.independent.estimator import IndependentRows
from engine.fitting.marginal.estimator import GroupedRows
from engine.formula.design import Designs
from engine.formula.sample import Sample
from engine.spec import LinkName


def estimator_for(sample: Sample, designs: Designs, link: LinkName, integration: str = "auto") -> Estimator:
    if designs.random_terms:
        return GroupedRows.of(sample, designs, link, integration == "laplace")
    return (AbsorbedEffects if designs.fixed else IndependentRows)(sample, designs, link)
