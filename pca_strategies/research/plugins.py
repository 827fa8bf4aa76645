"""Finds strategy and analyzer classes: ours, Backtrader's, another package's, or those in a user's file."""

import hashlib
import importlib
import importlib.util
import linecache
import sys
import types
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from importlib.metadata import EntryPoint, distribution, entry_points
from pathlib import Path
from typing import Any, Literal

import backtrader as bt

from ..config.run import GIVEN_CLASSES
from ..errors import ConfigError, Key, suggest
from .blame import blaming_user_code
from .neighbours import make_importable

Kind = Literal["strategies", "analyzers"]

_BASES = {"strategies": bt.Strategy, "analyzers": bt.Analyzer}

PINNED_SOURCES: ContextVar[Mapping[str, bytes]] = ContextVar("pinned_sources")
"""Code to run in place of the file at each path, which may since have been edited, or be on another machine."""


@cache
def _entry_points(kind: Kind, only_ours: bool) -> dict[str, EntryPoint]:
    """Ours are found without a search of every installed package."""
    points = distribution("pca-strategies").entry_points if only_ours else entry_points()
    return {point.name: point for point in points.select(group=f"pca_strategies.{kind}")}


def plugin_file(name: str) -> str | None:
    """The file in a name of the form file.py:Class."""
    place = name.rpartition(":")[0]
    return place if place.endswith(".py") else None


def load_plugin(kind: Kind, name: str, key: Key = ()) -> Any:
    """The class that `name` means. `key` is blamed if there is none.

    A file is run afresh each time, so that no run inherits another's module-level state.
    """
    with blaming_user_code():
        plugin = GIVEN_CLASSES.get(name) or (_from_module(kind, name, key) if ":" in name else _named(kind, name, key))
    if not (isinstance(plugin, type) and issubclass(plugin, _BASES[kind])):
        raise ConfigError(f"{name} is not a subclass of bt.{_BASES[kind].__name__}. Name one that is.", key)
    return plugin


def _subclasses(module: object, kind: Kind) -> dict[str, type]:
    members = vars(module).items()
    return {name: one for name, one in members if isinstance(one, type) and issubclass(one, _BASES[kind])}


def _named(kind: Kind, name: str, key: Key) -> Any:
    for only_ours in (True, False):
        if name in (points := _entry_points(kind, only_ours)):
            return points[name].load()
    stock = _subclasses(getattr(bt, kind), kind)
    for stock_name, plugin in stock.items():
        if stock_name.lower().replace("_", "") == name.rpartition(".")[2].lower().replace("_", ""):
            return plugin
    remedy = f"Write {name}:ClassName." if name.endswith(".py") else suggest(name, [*points, *stock])
    remedy += "" if name.endswith(".py") else " For one of your own, write file.py:ClassName."
    raise ConfigError(f"'{name}' is not one of the installed {kind}. {remedy}", key)


def _from_module(kind: Kind, name: str, key: Key) -> Any:
    place, _, class_name = name.rpartition(":")
    try:
        module = _run_file(Path(place), key) if plugin_file(name) else importlib.import_module(place)
    except (ModuleNotFoundError, ValueError, TypeError):
        if plugin_file(name):
            raise
        raise ConfigError(f"there is no module '{place}'. For a file, write file.py:ClassName.", key) from None
    if not hasattr(module, class_name):
        raise ConfigError(f"{place} has no class '{class_name}'. {suggest(class_name, _subclasses(module, kind))}", key)
    return getattr(module, class_name)


def _run_file(path: Path, key: Key) -> types.ModuleType:
    pinned = PINNED_SOURCES.get({}).get(str(path))
    try:
        source = pinned or path.read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}. It is looked for beside the config.", key) from None
    module = types.ModuleType(f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    names_before = set(vars(bt.metabase)) if module.__name__ in sys.modules else None
    sys.modules[module.__name__] = module  # Backtrader's metaclasses look the module up there
    code = compile(source, path, "exec", dont_inherit=True)
    if not pinned:
        make_importable(path)
    lines = importlib.util.decode_source(source).splitlines(keepends=True)
    linecache.cache[str(path)] = len(source), None, lines, str(path)  # so that an error quotes the code that ran
    exec(code, vars(module))
    # Backtrader files each class's params under a new, ever longer name, and would slow down with every rerun.
    for name in vars(bt.metabase).keys() - names_before if names_before else ():
        delattr(bt.metabase, name)
    return module
