"""The two thresholds: those of a `massu.config.yaml`, else redproof's settings, else the defaults.

`config.load_settings` takes longer to import than the edit hook may run, so this reads the two
values by itself.
"""

import os
import re

from redproof.agents import places
from redproof.agents.scoring import DEFAULT_THRESHOLDS, Thresholds
from redproof.text import decode, one_line

_MAX_BYTES = 256 << 10
_MAX_YAML_CHARACTERS = 48_000
_MASSU_KEYS = ("autoLearning", "classificationThresholds")
# Massu's own hook reads these. They are points, and its defaults stand for ours.
_MASSU_POINT_KEYS = ("autoLearning", "failureClassification", "thresholds")
_KNOWN_POINTS, _SIMILAR_POINTS = 5, 3
_MASSU_BLOCK = re.compile(r"^autoLearning\s*:.*(?:\n(?:[ \t#].*)?)*", re.MULTILINE)


def read_thresholds(root: str) -> tuple[Thresholds, list[str]]:
    """The thresholds, and what was wrong with the settings that had to be passed over."""
    values, problems = list(DEFAULT_THRESHOLDS), []
    sources = (
        ("pyproject.toml", _pyproject_table, "_threshold"),
        ("redproof.toml", _own_table, "_threshold"),
        (places.MASSU, _massu_table, ""),
    )
    for name, table_of, suffix in sources:
        try:
            text = decode(places.read_file(os.path.join(root, name), _MAX_BYTES))
            table = table_of(text.replace("\r\n", "\n").replace("\r", "\n"))
            values = _overlaid(values, table, suffix)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, RecursionError, ImportError) as error:
            problems.append(f"The hooks ignore the thresholds in {name}: {one_line(str(error))}.")
    known, similar = values
    if max(known, similar) > 1:
        problems.append(
            f"A threshold in {places.MASSU} is above 1, which no score reaches. "
            "Use 0 to 1, or at most 7 points."
        )
    if similar > known:
        problems.append(
            f"The similar threshold ({similar}) is above the known one ({known}), "
            "so no fix is ever SIMILAR."
        )
    return (known, similar), problems


def _overlaid(values: list[float], table: dict[str, object], suffix: str) -> list[float]:
    found, highest = [], 1 if suffix else 1000  # another tool's file is honoured as it stands
    for name, default in zip(("known", "similar"), values, strict=True):
        value = table.get(name + suffix, default)
        if type(value) is bool or not isinstance(value, int | float) or not 0 <= value <= highest:
            raise ValueError(f"{name}{suffix} is not a number from 0 to 1")
        found.append(float(value))
    return found


def _own_table(text: str) -> dict[str, object]:
    return _toml_table(text, ("hooks",))


def _pyproject_table(text: str) -> dict[str, object]:
    return _toml_table(text, ("tool", "redproof", "hooks"))


def _toml_table(text: str, keys: tuple[str, ...]) -> dict[str, object]:
    if "known_threshold" not in text and "similar_threshold" not in text:
        return {}
    import tomllib

    return _within(tomllib.loads(text), keys)


def _massu_table(text: str) -> dict[str, object]:
    if _MASSU_KEYS[1] not in text and _MASSU_POINT_KEYS[1] not in text:
        return {}
    import yaml

    if len(text) > _MAX_YAML_CHARACTERS and (block := _MASSU_BLOCK.search(text)):
        text = block[0]
    if len(text) > _MAX_YAML_CHARACTERS:
        raise ValueError(f"autoLearning is longer than {_MAX_YAML_CHARACTERS} characters")
    try:
        loaded = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML ({error})") from None
    if not (table := _within(loaded, _MASSU_KEYS)):
        return _as_scores(_within(loaded, _MASSU_POINT_KEYS))
    if table.keys().isdisjoint(("known", "similar")):
        raise ValueError(f"{'.'.join(_MASSU_KEYS)} has neither `known` nor `similar`")
    known, similar = table.get("known"), table.get("similar")
    in_points = type(known) is int and type(similar) is int and 1 < similar < known
    return _as_scores(table) if in_points else table


def _as_scores(table: dict[str, object]) -> dict[str, object]:
    """Points on a scale that runs through 0 and both defaults."""
    known, similar = DEFAULT_THRESHOLDS
    step = (known - similar) / (_KNOWN_POINTS - _SIMILAR_POINTS)

    def score(points: object) -> object:
        if isinstance(points, bool) or not isinstance(points, int | float) or points > 1000:
            return points
        if points < _SIMILAR_POINTS:
            return round(similar * points / _SIMILAR_POINTS, 3)
        return round(similar + step * (points - _SIMILAR_POINTS), 3)

    return {name: score(points) for name, points in table.items()}


def _within(table: object, keys: tuple[str, ...]) -> dict[str, object]:
    for key in keys:
        table = table.get(key, {}) if isinstance(table, dict) else table
    if not isinstance(table, dict):
        raise ValueError(f"{'.'.join(keys)} is not a table")
    return table
