"""Every family, simplest first."""

from engine.families.base import Family
from engine.families.cmp import ComPoisson
from engine.families.genpois import GeneralisedPoisson
from engine.families.nb1 import NB1
from engine.families.nb2 import NB2
from engine.families.poisson import POISSON

FAMILIES: tuple[Family, ...] = (POISSON, NB2(), NB1(), GeneralisedPoisson(), ComPoisson())
