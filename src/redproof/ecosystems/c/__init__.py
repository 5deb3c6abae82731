"""C and C++."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".c", ".cc", ".cpp", ".cxx"),
    outputs=(r".*\.(o|a|d|lo|la|gcda|gcno)", r"cmake-build-.*", "CMakeFiles"),
    output_marks=("CMakeCache.txt", "build.ninja"),
    checks=("make (lint|typecheck)",),
    runners=("runners.ctest", "runners.googletest"),
    wrapper="wrappers:WRAPPER",
    carrier="carrying:CARRIER",
)
