"""C and C++."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".c", ".cc", ".cpp", ".cxx"),
    carrier="carrying:CARRIER",
)
