"""Every family, simplest first."""

from engine.families.base import Family
from engine.families.beta_binomial import BetaBinomial
from engine.families.binomial import BINOMIAL
from engine.families.cmp import ComPoisson
from engine.families.genpois import GeneralisedPoisson
from engine.families.negative_binomial import NB1, NB2
from engine.families.poisson import POISSON

FAMILIES: tuple[Family, ...] = (POISSON, NB2(), NB1(), GeneralisedPoisson(), ComPoisson())
FAMILIES_WITH_TOTAL: tuple[Family, ...] = (BINOMIAL, BetaBinomial())
