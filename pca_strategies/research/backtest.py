"""One universe through one Cerebro."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import backtrader as bt
import pandas as pd

from ..config.run import Plugin
from ..config.settings import ExecutionSettings
from ..data.prices import Prices
from ..data.universe import LoadedUniverse, read_universe
from ..engine.attach import account_of
from ..engine.feeds import build_feeds
from ..engine.panel import build_panel
from ..errors import StrategyError
from ..results import UniverseResult, strict_json
from ..strategies.base import too_few_bars
from ..strategies.shared_work import SharedWork
from .blame import blaming_user_code
from .plan import TIMEFRAMES, Plan
from .plugins import load_plugin
from .quality import quality_table
from .summary import summarise

OnBar = Callable[[bt.Strategy], None]


@dataclass(frozen=True)
class Backtest:
    """A plan and the prices of one of its universes, cut to the bars that will be read. They must be enough for it."""

    plan: Plan
    universe: str
    data: LoadedUniverse

    @classmethod
    def load(cls, plan: Plan, universe: str) -> "Backtest":
        """Read the prices."""
        config, lookback = plan.config, plan.model.lookback
        source = read_universe(config.universes[universe], config.start, config.end, lookback, not plan.trades_weights)
        return cls(plan, universe, source.bars_for(lookback))

    def __post_init__(self) -> None:
        if self.plan.trades_weights and len(self.prices.dates) < self.plan.model.lookback:
            raise too_few_bars(len(self.prices.dates), self.plan.model.lookback)
        if self.execution.fill == "next_open":
            self.prices.require_opens()

    @property
    def prices(self) -> Prices:
        """The bars that will be read."""
        return self.data.prices

    @property
    def execution(self) -> ExecutionSettings:
        """This universe's costs and rules."""
        return self.plan.config.execution_for(self.universe)

    def run(self, on_bar: OnBar | None = None) -> UniverseResult:
        """Run it with its analyzers. `on_bar` is given the strategy after each bar."""
        plugins = [Plugin(name="pnl"), *self.plan.analyzers]
        strategy = self.play(plugins, on_bar)
        tables: dict[str, pd.DataFrame] = {}
        figures = {}
        for plugin, analyzer in zip(plugins, strategy.analyzers, strict=False):
            title = plugin.name.rpartition(":")[2]
            with blaming_user_code():
                analysis = analyzer.get_analysis()
            if rest := _take_tables(analysis, title, tables):
                figures[title] = rest
        if self.data.benchmark_returns is not None:
            tables["daily"]["benchmark_return"] = self.data.benchmark_returns[: len(tables["daily"])]
        tables["quality"] = quality_table(self.prices, tables)
        del tables["by_symbol"]
        summary = summarise(self.plan, self.universe, self.data, tables, strategy)
        return UniverseResult(strict_json(summary | {"analyzers": figures}), tables)

    def play(
        self, analyzers: list[Plugin], on_bar: OnBar | None = None, shared: SharedWork | None = None
    ) -> bt.Strategy:
        """Run the event loop, and return the strategy as it ended. `shared` must come from these same bars."""
        plan, execution = self.plan, self.execution
        if execution.engine == "panel":
            cerebro = build_panel(self.prices, execution, plan.model.max_move, shared.recording if shared else None)
        else:
            cerebro = build_feeds(self.prices, execution, plan.model.max_move, plan.trades_weights)
            cerebro.broker.opens_on = plan.config.start or cerebro.broker.opens_on
        cerebro.shared_work = shared
        strategy = load_plugin("strategies", plan.strategy.name)
        cerebro.addstrategy(strategy, **_accepted(strategy, plan.strategy.params))
        inherited = plan.model.model_dump() | {"periods_per_year": plan.config.periods_per_year}
        watches_broker = not plan.trades_weights
        for plugin in analyzers:
            analyzer, params = load_plugin("analyzers", plugin.name), plugin.params
            if isinstance(params.get("timeframe"), str):
                params["timeframe"] = TIMEFRAMES[params["timeframe"].lower()]
            common = _accepted(analyzer, inherited) if hasattr(analyzer, "settings") else {}
            cerebro.addanalyzer(analyzer, **common | params)
            watches_broker |= not hasattr(analyzer, "settings")
        if watches_broker:  # Backtrader's AnnualReturn, and many scripts, read `stats.broker`
            cerebro.addobserver(bt.observers.Broker)
        if on_bar:
            cerebro.addanalyzer(_Ticker, on_bar=on_bar)

        def today() -> object:
            running = cerebro.runningstrats
            return running[0].datetime.date() if running and len(running[0]) else None

        with blaming_user_code(today):
            return cerebro.run()[0]


def _accepted(plugin: Any, params: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in params.items() if key in plugin.params._getkeys()}


def _take_tables(analysis: Any, title: str, tables: dict[str, pd.DataFrame]) -> Any:
    """Move the DataFrames of an analyzer's `analysis` into `tables`, and return what is left of it."""
    if isinstance(analysis, pd.DataFrame | pd.Series):
        analysis = {title: analysis}
    if not isinstance(analysis, Mapping):
        return analysis
    frames = {str(name): table for name, table in analysis.items() if isinstance(table, pd.DataFrame | pd.Series)}
    for name, table in frames.items():
        if not re.fullmatch(r"\w{1,80}", name) or name.lower() in (*map(str.lower, tables), "quality", "variance"):
            raise StrategyError(f"{title} has a table '{name}'. Give it a name of its own, in letters, digits and _.")
        if not isinstance(table, pd.DataFrame) or not isinstance(table.index, pd.RangeIndex):
            table = table.reset_index()
        tables[name] = table if all(isinstance(one, str) for one in table) else table.rename(columns=str)
    return {name: value for name, value in analysis.items() if str(name) not in frames}


class _Ticker(bt.Analyzer):  # type: ignore[misc]
    params = (("on_bar", None),)

    def start(self) -> None:
        self._account = account_of(self.strategy)

    def next(self) -> None:
        self._account.sync()
        self.p.on_bar(self.strategy)
