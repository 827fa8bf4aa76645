"""A config with every default filled in and every name looked up, before any prices are read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import backtrader as bt
import pandas as pd

from ..config.document import Document
from ..config.run import Plugin, RunConfig, check_params
from ..config.settings import ModelSettings, PortfolioSettings
from ..data.frequency import Frequency
from ..engine.panel import PER_SYMBOL_ANALYZERS, needs_feeds
from ..engine.rules import Rules
from ..errors import ConfigError, Key, suggest
from ..paths import anchor
from ..results import is_plain, strict_json
from ..strategies.base import PortfolioStrategy, RankingStrategy
from .plugins import load_plugin, plugin_file
from .stock_analyzers import TIMEFRAMES
from .strategy_kinds import PlacesOrders, SetsWeights, StrategyKind

# Left alone, Backtrader's Sharpe ratio uses yearly returns and a 1% rate, and is often None.
_DAILY_SHARPE = {"timeframe": "days", "annualize": True, "riskfreerate": 0.0}
_FACTOR_ANALYZERS = ("eigen_stability", "implied_shocks", "attribution", "factor_risk")
_SCORE_ANALYZERS = ("signal_quality", "scores")


@dataclass(frozen=True)
class Plan:
    """What to run. It holds names, not classes, so that it can be sent to another process.

    Attributes:
        config: with absolute paths.
        model: the settings of the factor model, which an ordinary strategy leaves to the analyzers.
        strategy: with a value for each of its params.
        kind: whether it sets weights or places orders.
    """

    config: RunConfig
    model: ModelSettings
    strategy: Plugin
    analyzers: list[Plugin]
    kind: StrategyKind

    def with_defaults_for(self, frequencies: Collection[Frequency]) -> "Plan":
        """With the defaults that follow the dates filled in, if all the universes have the same `frequencies`."""
        if len(set(frequencies)) != 1:
            return self
        frequency = next(iter(frequencies))
        rules = Rules.of(self.kind.execution(self.config.execution), frequency, self.config.periods_per_year)
        execution = self.config.execution.model_copy(update={"fill": rules.fill, "delist_after": rules.delist_after})
        config = self.config.model_copy(update={"execution": execution, "periods_per_year": rules.periods_per_year})
        gap = {"max_gap": frequency.max_gap} if self.strategy.params.get("max_gap", 0) is None else {}
        return replace(self, config=config, strategy=self.strategy.model_copy(update=gap))

    def resolved_config(self) -> dict[str, Any]:
        """Plain values that give the same run from any folder, even if a default changes."""
        resolved = self.config.model_dump(mode="json", exclude_none=True, include={"name", "start", "end"})
        resolved["periods_per_year"] = self.config.periods_per_year
        resolved["universes"] = {}
        for name, universe in self.config.universes.items():
            own = universe.model_dump(exclude_none=True) | {
                "execution": universe.execution.model_dump(exclude_unset=True)
            }
            kept = {key: value for key, value in own.items() if value not in ({}, [])}
            resolved["universes"][name] = {"source": universe.source, **kept}
        strategy = plain(dict(self.strategy))
        rules = [key for key in PortfolioSettings.model_fields if key in strategy and key != "top_n"]
        portfolio = {key: strategy.pop(key) for key in rules if isinstance(self.kind, SetsWeights)}
        resolved |= {"strategy": strategy, "portfolio": portfolio, "execution": self.config.execution.model_dump()}
        return resolved | {"analyzers": [plain(dict(plugin)) for plugin in self.analyzers]}


def plain(values: dict[str, Any]) -> dict[str, Any]:
    """`values` in the types that YAML has."""
    return {key: _plain(value) for key, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value if is_plain(value) else strict_json(value)


def make_plan(document: Document, config: RunConfig | None = None) -> Plan:
    """Check everything that can be checked without prices. `config` is the document's, if that is known already."""
    config = config or document.run_config()
    universes = {name: universe.anchored(document.folder) for name, universe in config.universes.items()}
    config = config.model_copy(update={"universes": universes})
    with document.locating():
        name = anchored_plugin(config.strategy.name, document.folder)
        strategy = load_plugin("strategies", name, ("strategy", "name"))
        plan = plan_strategy(config, name, strategy)
        has_scores = issubclass(strategy, RankingStrategy)
        return replace(plan, analyzers=_analyzers(config, plan.model, document.folder, has_scores))


def plan_strategy(config: RunConfig, name: str, strategy: Any) -> Plan:
    """A plan with no analyzers for the class `strategy`, which `name` stands for."""
    own = dict(strategy.params._getpairs())
    kind: StrategyKind
    if issubclass(strategy, PortfolioStrategy):
        kind = SetsWeights()
        del own["fill"]  # a config has that under execution
        params = config.strategy_params(own)
        for group in strategy.settings:
            params |= vars(group.pick(params, ("strategy",)))
        if issubclass(strategy, RankingStrategy):
            PortfolioSettings.pick(params).check()
        model = ModelSettings.pick(params)
    else:
        kind = PlacesOrders()
        _require_feeds(config, f"{strategy.__name__}, an ordinary bt.Strategy,", ("strategy", "name"))
        if any(config.execution_for(universe).fill == "same_close" for universe in config.universes):
            raise ConfigError(
                "an ordinary strategy's orders fill as their own type says. Remove it.", ("execution", "fill")
            )
        params = config.strategy_params(ModelSettings.defaults() | own)
        model = ModelSettings.pick({key: params[key] for key in params if key not in own}, ("strategy",))
    params = {key: value for key, value in params.items() if is_plain(value) or key in config.strategy.params}
    return Plan(config, model, Plugin.model_validate({**params, "name": name}), [], kind)


def anchored_plugin(name: str, folder: Path) -> str:
    """A plugin's `name`, with the path of its file made absolute."""
    file = plugin_file(name)
    return anchor(file, folder) + name[len(file) :] if file else name


def _require_feeds(config: RunConfig, what: str, key: Key) -> None:
    if any(config.execution_for(name).engine == "panel" for name in config.universes):
        raise ConfigError(str(needs_feeds(what)), key)


def _expanded(plugins: list[Plugin], has_scores: bool) -> list[tuple[int, Plugin]]:
    """Each analyzer with its place in the config. `all` stands for those of ours that are not named."""
    named, expanded = {plugin.name for plugin in plugins}, []
    for at, plugin in enumerate(plugins):
        if plugin.name in ("all", "pnl") and plugin.params:
            raise ConfigError(
                f"{plugin.name} takes no settings. Give them to an analyzer by its name.", ("analyzers", at)
            )
        every = [Plugin(name=name) for name in _FACTOR_ANALYZERS + _SCORE_ANALYZERS * has_scores if name not in named]
        expanded += [(at, one) for one in (every if plugin.name == "all" else [plugin])]
    return expanded


def _analyzers(config: RunConfig, model: ModelSettings, folder: Path, has_scores: bool) -> list[Plugin]:
    """The analyzers asked for. `pnl` is left out, because it always runs."""
    plugins: dict[str, Plugin] = {}
    for at, plugin in _expanded(config.analyzers, has_scores):
        key, name, params = ("analyzers", at), anchored_plugin(plugin.name, folder), plugin.params
        analyzer = load_plugin("analyzers", name, key)
        check_params(params, analyzer.params._getpairs(), key)
        for group in getattr(analyzer, "settings", ()):
            group.pick(model.model_dump() | params, key)
        if issubclass(analyzer, PER_SYMBOL_ANALYZERS):
            _require_feeds(config, analyzer.__name__, key)
        if issubclass(analyzer, bt.analyzers.SharpeRatio):
            params = _DAILY_SHARPE | params
        if isinstance(period := params.get("timeframe"), str) and period.lower() not in TIMEFRAMES:
            raise ConfigError(f"there is no timeframe '{period}'. {suggest(period, TIMEFRAMES)}", (*key, "timeframe"))
        if name in plugins:
            raise ConfigError(f"{plugin.name} is listed twice. Keep one of the two.", key)
        plugins[name] = Plugin.model_validate({**params, "name": name})
    return [plugin for name, plugin in plugins.items() if name != "pnl"]
