"""C and C++."""

from redproof.ecosystems.base import Build, Ecosystem

_SOURCES = (".c", ".cc", ".cpp", ".cxx")

ECOSYSTEM = Ecosystem(
    suffixes=_SOURCES,
    outputs=(r".*\.(o|a|d|lo|la|gcda|gcno)", r"cmake-build-.*", "CMakeFiles"),
    output_marks=("CMakeCache.txt", "build.ninja"),
    checks=("make (lint|typecheck)",),
    builders=(r"cmake|cc|c\+\+|gcc|g\+\+|clang(\+\+)?",),
    builds=(
        Build(
            file=r"CMakeLists\.txt",
            mark="CMakeCache.txt",
            follows=(*_SOURCES, ".h", ".hh", ".hpp"),
            durable=(r".*\.dir", "_deps", r"\.ninja_.*"),
            results=("Testing",),
            programs=("**/*",),
        ),
        # A Makefile seldom lists the headers, and never a source that another includes.
        Build(
            file="GNUmakefile|[Mm]akefile",
            suffixes=(".o", ".d"),
            follows=_SOURCES,
            unless=r'#[[:space:]]*include[[:space:]]*["<][^">]*\.(c|cc|cpp|cxx)[">]',
        ),
    ),
    toolchain="packages:CMake",
    runners=("runners.ctest", "runners.googletest"),
    wrapper="wrappers:WRAPPER",
    carrier="carrying:CARRIER",
)
