"""Every family, in the order that breaks a tie between equally promising ones."""

from redproof.diagnose.families import chance, code
from redproof.diagnose.families.base import Family

FAMILIES: tuple[Family, ...] = (code, chance)
