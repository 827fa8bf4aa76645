"""A config with every default filled in and every name looked up, before any prices are read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.document import Document
from ..config.run import Plugin, RunConfig, check_params
from ..config.settings import ModelSettings, PortfolioSettings
from ..config.universes import FilesUniverse
from ..errors import ConfigError
from .plugins import load_plugin


@dataclass(frozen=True)
class Plan:
    """What to run. It holds names, not classes, so that it can be sent to another process.

    Attributes:
        config: with absolute paths.
        strategy, analyzers: with a value for each of their params that has one.
    """

    config: RunConfig
    model: ModelSettings
    strategy: Plugin
    analyzers: list[Plugin]

    def resolved_config(self) -> dict[str, Any]:
        """Plain values that give the same run from any folder, even if a default changes."""
        resolved = self.config.model_dump(mode="python", exclude_none=True, exclude={"sweep"})
        for name, universe in self.config.universes.items():
            own = resolved["universes"][name]
            del own["execution"]
            resolved["universes"][name] = {"source": own.pop("source"), **own}
            if costs := universe.execution.model_dump(exclude_unset=True):
                resolved["universes"][name]["execution"] = costs
        strategy = self.strategy.model_dump()
        rules = [key for key in PortfolioSettings.model_fields if key in strategy and key != "top_n"]
        resolved["portfolio"] = {key: strategy.pop(key) for key in rules}
        return resolved | {"strategy": strategy, "analyzers": [plugin.model_dump() for plugin in self.analyzers]}


def make_plan(document: Document) -> Plan:
    """Check everything that can be checked without prices."""
    config = document.run_config()
    universes = {
        name: universe.model_copy(update={"path": _anchored(universe.path, document.folder)})
        if isinstance(universe, FilesUniverse)
        else universe
        for name, universe in config.universes.items()
    }
    config = config.model_copy(update={"universes": universes})
    with document.locating():
        strategy = load_plugin("strategies", config.strategy.name, ("strategy", "name"))
        params = config.strategy_params(strategy.params._getpairs())
        model = ModelSettings.pick(params, ("strategy",))
        params |= model.model_dump() | PortfolioSettings.pick(params, ("strategy",)).model_dump()
        return Plan(config, model, Plugin(name=config.strategy.name, **params), _analyzers(config))


def _anchored(path: str, folder: Path) -> str:
    return str((folder / Path(path).expanduser()).resolve())


def _analyzers(config: RunConfig) -> list[Plugin]:
    """The analyzers asked for. `pnl` is left out, because it always runs."""
    plugins: dict[str, Plugin] = {}
    for at, plugin in enumerate(config.analyzers):
        key = ("analyzers", at)
        analyzer = load_plugin("analyzers", plugin.name, key)
        check_params(plugin.params, analyzer.params._getpairs(), key)
        for settings in getattr(analyzer, "settings", ()):
            settings.pick(plugin.params, key)
        if plugins.setdefault(plugin.name, plugin) is not plugin:
            raise ConfigError(f"{plugin.name} is listed twice. Keep one of the two.", key)
    return [plugin for name, plugin in plugins.items() if name != "pnl"]
