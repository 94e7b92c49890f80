"""Which estimator a formula calls for."""

from engine.fitting.absorbed.estimator import AbsorbedEffects
from engine.fitting.fit import Estimator
from engine.fitting.independent.estimator import IndependentRows
from engine.formula.design import Designs
from engine.formula.sample import Sample
from engine.spec import LinkName


def estimator_for(sample: Sample, designs: Designs, link: LinkName) -> Estimator:
    return (AbsorbedEffects if designs.fixed else IndependentRows)(sample, designs, link)
