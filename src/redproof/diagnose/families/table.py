"""Every family, in the order that breaks a tie between equally promising ones."""

from redproof.diagnose.families import chance, code, dependency, environment, fixer, order
from redproof.diagnose.families.base import Family

FAMILIES: tuple[Family, ...] = (fixer, code, dependency, order, environment, chance)
