"""One universe through one Cerebro."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ..arrays import Days
from ..data.calendar import period, trading_days
from ..data.prices import Prices
from ..data.sources import load_prices
from ..engine.panel import panel_cerebro
from ..errors import DataError
from .plan import Plan
from .plugins import load_plugin
from .results import UniverseResult, strict_json
from .statistics import backtest_statistics
from .verdict import verdict_for, warnings_for


@dataclass(frozen=True)
class Backtest:
    """A plan and the prices of one of its universes, cut to the bars that will be read."""

    plan: Plan
    universe: str
    prices: Prices
    dropped_dates: Days

    @classmethod
    def load(cls, plan: Plan, universe: str) -> "Backtest":
        """Read the prices, and check that they are enough for the plan."""
        config = plan.config
        prices, dropped = trading_days(load_prices(config.universes[universe]))
        prices = period(prices, config.start, config.end, plan.model.lookback)
        if config.execution_for(universe).fill == "next_open":
            _require_opens(prices)
        last_day = np.datetime64(config.end or "9999-12-31")
        return cls(plan, universe, prices, dropped[(dropped > prices.dates[0]) & (dropped <= last_day)])

    def run(self, on_bar: Callable[[], None]) -> UniverseResult:
        """Run it. `on_bar` is called after each bar."""
        plan = self.plan
        cerebro = panel_cerebro(self.prices, plan.config.execution_for(self.universe), plan.model.max_move)
        cerebro.addstrategy(load_plugin("strategies", plan.strategy.name, ()), **plan.strategy.params)
        cerebro.addanalyzer(load_plugin("analyzers", "pnl", ()))
        for plugin in plan.analyzers:
            analyzer = load_plugin("analyzers", plugin.name, ())
            annualised = "periods_per_year" in analyzer.params._getkeys()
            inherited = {"periods_per_year": plan.config.periods_per_year} if annualised else {}
            cerebro.addanalyzer(analyzer, **inherited | plugin.params)
        cerebro.addanalyzer(_Ticker, on_bar=on_bar)
        (strategy,) = cerebro.run()

        tables: dict[str, pd.DataFrame] = {}
        for analyzer in strategy.analyzers:
            tables |= analyzer.get_analysis()
        return UniverseResult(strict_json(self._summary(tables)), tables)

    def _summary(self, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
        config, daily = self.plan.config, tables["daily"]
        first_decision = self.plan.model.lookback - 1
        ruined = self.prices.dates[daily["equity"].to_numpy() <= 0]
        summary = {
            "simulated": config.universes[self.universe].source == "simulated",
            "symbols": len(self.prices.symbols),
            "bars": len(daily),
            "first_decision": self.prices.dates[first_decision],
            "last_date": self.prices.dates[-1],
            "starting_equity": config.execution_for(self.universe).cash,
            **backtest_statistics(daily, first_decision, config.periods_per_year),
            "ruined": len(ruined) > 0,
            "ruined_on": ruined[0] if len(ruined) else None,
            "dropped_dates": self.dropped_dates,
            "events": tables["events"]["event"].value_counts().sort_index().to_dict(),
        }
        warnings = warnings_for(summary, tables, self.prices, config.start)
        return summary | {"verdict": verdict_for(summary), "warnings": warnings}


def _require_opens(prices: Prices) -> None:
    """Without opens every order would be cancelled, and the run would look like a flat line."""
    priced = ~np.isnan(prices.closes).all(axis=0)
    lacking = prices.symbols if prices.opens is None else prices.symbols[priced & np.isnan(prices.opens).all(axis=0)]
    if len(lacking):
        raise DataError(
            f"fill is next_open, but {len(lacking)} symbols, such as {lacking[0]}, have no opens. Give an open "
            "column beside the close (the quoted close, if there is an adjusted one), or use fill: next_close."
        )


class _Ticker(bt.Analyzer):  # type: ignore[misc]
    params = (("on_bar", None),)

    def next(self) -> None:
        self.p.on_bar()
