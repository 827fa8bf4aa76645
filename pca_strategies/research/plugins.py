"""Finds strategy and analyzer classes by name."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from ..errors import ConfigError, Key, suggest

Kind = Literal["strategies", "analyzers"]


@cache
def _installed() -> dict[Kind, dict[str, EntryPoint]]:
    every = entry_points()
    kinds: tuple[Kind, ...] = ("strategies", "analyzers")
    return {kind: {point.name: point for point in every.select(group=f"pca_strategies.{kind}")} for kind in kinds}


def load_plugin(kind: Kind, name: str, key: Key) -> Any:
    """The class that an installed package, ours included, offers under `name`. `key` is blamed if none does."""
    points = _installed()[kind]
    if name not in points:
        raise ConfigError(f"'{name}' is not one of the installed {kind}. {suggest(name, points)}", key)
    return points[name].load()
