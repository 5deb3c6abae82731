"""Every family, in the order that breaks a tie between equally promising ones."""

from redproof.diagnose.causes.base import Family
from redproof.diagnose.causes.chance import family as chance
from redproof.diagnose.causes.code import family as code
from redproof.diagnose.causes.dependency import family as dependency
from redproof.diagnose.causes.dependency import floating, missing
from redproof.diagnose.causes.environment import family as environment
from redproof.diagnose.causes.environment import programs
from redproof.diagnose.causes.fixer import family as fixer
from redproof.diagnose.causes.job import family as job
from redproof.diagnose.causes.order import family as order
from redproof.diagnose.causes.toolchain import family as toolchain
from redproof.diagnose.causes.twin import family as twin

FAMILIES: tuple[Family, ...] = (
    twin,
    fixer,
    missing,
    programs,
    job,
    code,
    dependency,
    floating,
    toolchain,
    order,
    environment,
    chance,
)
