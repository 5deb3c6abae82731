"""Every family, in the order that breaks a tie between equally promising ones."""

from importlib import import_module
from importlib.util import find_spec
from typing import cast

from redproof.diagnose.families.base import Family

_NAMES = ("fixer", "code", "dependency", "order", "environment", "chance")
_MODULES = [f"redproof.diagnose.families.{name}" for name in _NAMES]

FAMILIES = tuple(cast(Family, import_module(name)) for name in _MODULES if find_spec(name))
