"""Whether a version lies in one of npm's ranges."""

_MAX_LENGTH = 1000


def satisfies(version: str, wanted: str) -> bool:
    """False for what only npm can judge: tags, aliases and addresses."""
    from nodesemver import satisfies as is_within  # type: ignore[import-untyped]

    try:
        return len(version + wanted) <= _MAX_LENGTH and bool(is_within(version, wanted))
    except ValueError:
        return False
