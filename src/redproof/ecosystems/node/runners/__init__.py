"""The test runners of JavaScript and TypeScript."""

from collections.abc import Mapping

from redproof.ecosystems.site import Site
from redproof.loop.injection import with_preload


def attach(site: Site, env: Mapping[str, str]) -> Mapping[str, str]:
    """One script records Jest, Mocha and Vitest."""
    if not site.has("package.json", ".js", ".cjs", ".mjs", ".ts"):
        return {}
    return {"NODE_OPTIONS": with_preload(env.get("NODE_OPTIONS", ""), "redproof_events.cjs")}
