"""The test runners of Python."""

from collections.abc import Callable, Mapping

from redproof.ecosystems.site import Site


def injecting(module: str) -> Callable[[Site, Mapping[str, str]], Mapping[str, str]]:
    """Attaches a reporter that our start-up module imports."""
    return lambda site, env: {"REDPROOF_INJECT": f"{env.get('REDPROOF_INJECT', '')} {module}"}
